package chess

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"golang.org/x/text/collate"
	"golang.org/x/text/language"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/versions"
)

const (
	// joinedName is that of a round which has a file for each board.
	joinedName = "games.pgn"
	// breakTime is the least that lies between the last result of a round and the pairings of the next.
	breakTime = time.Minute
	// longest leaves a round time to end within a play's limit.
	longest = blocks.MaxPlayTime - 10*time.Minute
)

// A round is the files that air as one: a single file, or one for each board.
type round struct {
	// source names it from one run to the next.
	source string
	files  []*file

	// The rest is zero while it has no play.
	play           games.Play
	encoder        versions.Encoder
	last           *save
	began, savedAt time.Time
}

// A voidable is a play that knows when it has been struck out. The next save then starts its remake.
type voidable interface{ IsVoid() bool }

var _ voidable = (*node.Recorder)(nil)

// version returns what the files hold together. Those of several boards are joined in the order of their names.
func (r *round) version() *save {
	if len(r.files) == 1 {
		return r.files[0].good
	}
	joined := &save{}
	for _, f := range r.files {
		joined.data, joined.games = append(joined.data, f.good.text...), append(joined.games, f.good.games...)
		for range 2 - min(bytes.Count(f.good.tail, []byte("\n")), 2) {
			joined.data = append(joined.data, '\n')
		}
	}
	return joined
}

// add takes in a file that has a whole save. It stands in for any that has gone and had only its games.
func (r *round) add(f *file) {
	r.files = slices.DeleteFunc(r.files, func(old *file) bool { return old.gone && covers([]*file{f}, old.good) })
	order := collate.New(language.Und, collate.Numeric)
	at, _ := slices.BinarySearchFunc(r.files, f, func(a, b *file) int { return order.CompareString(a.path, b.path) })
	r.files = slices.Insert(r.files, at, f)
}

// covers reports whether some files have every game of a save.
func covers(files []*file, s *save) bool {
	ids := map[string]bool{}
	for _, f := range files {
		for _, g := range f.good.games {
			ids[g.id] = g.id != ""
		}
	}
	return !slices.ContainsFunc(s.games, func(g game) bool { return !ids[g.id] })
}

func (r *round) config() node.PlayConfig {
	if len(r.files) > 1 {
		return node.PlayConfig{Source: r.source, Name: joinedName}
	}
	return node.PlayConfig{Source: r.source, Name: filepath.Base(r.files[0].path)}
}

// resume goes on with the play that an earlier recorder left. Without one the error is [fs.ErrNotExist].
func (r *round) resume(ctx context.Context, seat games.Seat, now time.Time) error {
	var decoder versions.Decoder
	var played time.Duration
	play, err := seat.Resume(ctx, r.config(), func(record node.Record) error {
		played = record.Time
		return decoder.Apply(record)
	})
	if err != nil {
		return err
	}
	r.play, r.began = play, now.Add(-played)
	r.last, _ = parse(decoder.Version()) // there may be none yet
	return nil
}

// supplanted reports whether a version is of the next round, in the place of this one.
func (r *round) supplanted(version *save, now time.Time) bool {
	resumed := r.savedAt.IsZero()
	return r.last != nil && (resumed || r.last.over() && now.Sub(r.savedAt) >= breakTime) && !version.sharesGame(r.last)
}

// write records a version, in a new play if there is none.
func (r *round) write(seat games.Seat, version *save, now time.Time) (err error) {
	if len(version.data) > versions.MaxSize {
		return fmt.Errorf("the boards of one round have over %d MiB, which is the limit: give some of them a folder and a seat of their own", versions.MaxSize>>20)
	}
	if r.play == nil {
		if r.play, err = seat.Record(r.config()); err != nil {
			return err
		}
		r.began = now
	}
	if r.last == nil || !bytes.Equal(r.last.data, version.data) {
		err = r.play.WriteRecord(r.encoder.Encode(version.data, now))
	}
	r.last, r.savedAt = version, now
	return err
}

// unfinished returns why the round's last save is not whole, or nil.
func (r *round) unfinished() error {
	for _, f := range r.files {
		if err := f.unfinished(); err != nil {
			return fmt.Errorf("the last save of %s is not whole: %w", filepath.Base(f.path), disk.Cause(err))
		}
	}
	return nil
}

// end ends the play. With a reason, its error is [node.ErrIncomplete] at the least.
func (r *round) end(reason error) error {
	err := r.play.CloseWithError(reason)
	*r = round{source: r.source, files: r.files}
	if errors.Is(reason, node.ErrMayResume) {
		reason = errors.New("games are still being played, so the round is not whole yet: the same command resumes it")
	}
	if reason != nil {
		reason = fmt.Errorf("%w: %w", node.ErrIncomplete, reason)
	}
	return cmp.Or(err, reason)
}
