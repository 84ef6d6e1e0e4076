package chess

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/internal/gamefile"
)

const (
	// pollGap is how often a file is looked at. A save is read once it has stood from one look to the next.
	pollGap = 100 * time.Millisecond
	// A folder's round ends correctionTime after its last result, and sooner to make room for another.
	correctionTime = 10 * time.Minute
	// maxRounds is as many live plays as the host takes from a seat.
	maxRounds = 64
)

// A capture is one call of [Game.Capture].
type capture struct {
	games.CaptureConfig
	seat    games.Seat
	history *gamefile.History
	rounds  map[string]*round
	waiting []*round // for a place among maxRounds, oldest first
	// Either file is followed, or folder. Its watched entries are looked at beside those on the air.
	file    *file
	folder  *folder
	watched []*entry
	told    map[*file]bool
}

// Capture follows a PGN file as one round, or a folder of them. A round is whole if its last save is.
// If ctx ends with [node.ErrMayResume], one that has games in progress is left to be resumed.
func (Game) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) (err error) {
	if cfg.Follow == "" {
		return games.Refuse("chess is recorded from the PGN file that the boards' software saves, or from its folder: name that with --follow")
	}
	if cfg.Follow, err = filepath.Abs(cfg.Follow); err != nil {
		return err
	}
	include, err := gamefile.ParsePatterns(cfg.Files.Include)
	if err != nil {
		return games.Refuse("%w", err)
	}
	c := &capture{
		CaptureConfig: cfg, seat: seat, history: gamefile.LoadHistory(cfg.Memory), rounds: map[string]*round{},
		file: &file{path: cfg.Follow}, told: map[*file]bool{},
	}
	if _, err := os.Stat(cfg.Follow); errors.Is(err, fs.ErrNotExist) {
		cfg.Logger.Info("Waiting for the boards' software to save.", "path", cfg.Follow)
	}
	over := false
	for first := true; err == nil && !over && (first || task.Sleep(ctx, pollGap)); first = false {
		if c.folder == nil && len(c.rounds) == 0 {
			if info, err := os.Stat(cfg.Follow); err == nil && info.IsDir() {
				c.folder = &folder{root: cfg.Follow, include: include, entries: map[string]*entry{}}
				if first {
					c.folder.start = time.Now()
				}
			}
		}
		over, err = c.step(ctx, time.Now())
	}
	return c.stop(ctx, err)
}

// step reports whether a followed file's round is over.
func (c *capture) step(ctx context.Context, now time.Time) (over bool, err error) {
	if c.folder != nil {
		return false, c.stepFolder(ctx, now)
	}
	f, r := c.file, c.rounds[c.Follow]
	saved := c.poll(f, now)
	if d, damaged := errors.AsType[*damage](f.problem); f.good == nil && f.problem != nil && (damaged && d.foreign || errors.Is(f.problem, fs.ErrPermission)) {
		return true, games.Refuse("%s cannot be read as PGN: %w; name the file that the boards' software saves, or its folder", f.path, disk.Cause(f.problem))
	}
	if saved && r == nil {
		r = &round{source: c.Follow, files: []*file{f}}
		c.rounds[r.source] = r
		c.resume(ctx, r, now)
	}
	if saved {
		err = c.air(r, now)
	}
	switch {
	case err != nil || r == nil:
	case r.play == nil:
		return c.Files.Idle > 0, nil
	case c.isIdle(r, now):
		return true, nil
	case now.Sub(r.began) >= longest:
		c.endEarly(r, r.unfinished())
	}
	return false, err
}

func (c *capture) stepFolder(ctx context.Context, now time.Time) (err error) {
	d := c.folder
	searching := now.Sub(d.searchedAt) >= searchGap
	if searching {
		if c.watched, err = d.search(now); err != nil {
			return err
		}
	}
	var saved []*round
	poll := func(e *entry) {
		last := e.file
		if !c.poll(&e.file, now) || e.round == nil {
			return
		} else if e.good.follows(last.good) {
			e.leave(last)
		} else {
			saved = append(saved, e.round)
		}
	}
	for _, e := range c.watched {
		if (searching || !e.settled()) && (e.round == nil || e.round.play == nil) {
			poll(e)
		}
	}
	for _, r := range c.onAir() {
		for _, f := range r.files {
			if !f.kept {
				poll(d.entries[f.path])
			}
		}
	}
	if searching {
		for _, e := range d.sort(c.watched, c.rounds, now) {
			if r := e.round; len(r.files) > 0 && r.play == nil && r.files[0] == &e.file {
				c.resume(ctx, r, now)
			}
			if e.round.play != nil || e.isLive(now) {
				saved = append(saved, e.round)
			}
		}
	}
	if len(c.waiting) > 0 && c.makeRoom() {
		saved, c.waiting = slices.Insert(saved, 0, c.waiting[0]), c.waiting[1:]
	}
	for i, r := range saved {
		if slices.Index(saved, r) < i {
			continue
		} else if err := c.air(r, now); err != nil {
			return err
		}
	}
	for _, r := range c.onAir() {
		if c.isIdle(r, now) || now.Sub(r.began) >= longest || c.Files.Idle == 0 && r.last.over() && now.Sub(r.savedAt) >= correctionTime {
			c.endEarly(r, r.unfinished())
		}
	}
	return nil
}

// makeRoom reports whether another round can be recorded, for which it may end one that is over.
func (c *capture) makeRoom() bool {
	rounds := c.onAir()
	if len(rounds) < maxRounds {
		return true
	}
	i := slices.IndexFunc(rounds, func(r *round) bool { return r.last != nil && r.last.over() })
	if i >= 0 {
		c.endEarly(rounds[i], rounds[i].unfinished())
	}
	return i >= 0
}

// poll is [file.poll], and tells of a save that has stayed unfinished.
func (c *capture) poll(f *file, now time.Time) bool {
	saved := f.poll(now)
	if f.problem == nil {
		delete(c.told, f)
	} else if !c.told[f] && now.Sub(f.changedAt) >= patience {
		c.told[f] = true
		c.Logger.Warn("A file holds no whole save, so nothing of it airs until the next.", "file", f.path, "reason", disk.Cause(f.problem))
	}
	return saved
}

// onAir returns the rounds that have a play, those first that were saved longest ago.
func (c *capture) onAir() []*round {
	rounds := slices.DeleteFunc(slices.Collect(maps.Values(c.rounds)), func(r *round) bool { return r.play == nil })
	slices.SortFunc(rounds, func(a, b *round) int { return cmp.Or(a.savedAt.Compare(b.savedAt), cmp.Compare(a.source, b.source)) })
	return rounds
}

func (c *capture) isIdle(r *round, now time.Time) bool {
	return c.Files.Idle > 0 && !slices.ContainsFunc(r.files, func(f *file) bool {
		return now.Sub(f.changedAt) < c.Files.Idle || !f.settled() && now.Sub(f.changedAt) <= patience+2*busyTime
	})
}

func (c *capture) resume(ctx context.Context, r *round, now time.Time) {
	if err := r.resume(ctx, c.seat, now); err == nil {
		c.Logger.Info("The round that was interrupted is resumed.", "file", r.files[0].path)
	} else if !errors.Is(err, fs.ErrNotExist) {
		c.Logger.Warn("The interrupted round cannot be resumed.", "file", r.files[0].path, "reason", err)
	}
}

// air records what a round's files hold now, unless all of it has aired in a round that is over.
func (c *capture) air(r *round, now time.Time) error {
	version := r.version()
	if r.supplanted(version, now) {
		var reason error
		if !r.last.over() {
			reason = errors.New("its file was replaced before its games were over")
		}
		c.endEarly(r, reason)
	} else if play, ok := r.play.(voidable); ok && play.IsVoid() {
		c.endEarly(r, nil)
	}
	if r.play == nil {
		if c.history.Has(printOf(version)) {
			c.Logger.Info("The file has been recorded already, and has not changed since.", "file", r.files[0].path)
			return nil
		}
		if !c.makeRoom() {
			if !slices.Contains(c.waiting, r) {
				c.waiting = append(c.waiting, r)
				c.Logger.Warn(fmt.Sprintf("A round waits, since %d are being played. To air more, give some a folder and a seat of their own.", maxRounds), "file", r.files[0].path)
			}
			return nil
		}
		c.waiting = slices.DeleteFunc(c.waiting, func(other *round) bool { return other == r })
		c.Logger.Info("A round is being recorded.", "file", r.files[0].path, "games", len(version.games))
	}
	return r.write(c.seat, version, now)
}

// printOf covers every byte, since a version may differ from the last in one.
func printOf(version *save) gamefile.Print {
	sum := sha256.Sum256(version.data)
	return gamefile.Print{Size: int64(len(version.data)), Sum: binary.BigEndian.Uint64(sum[:])}
}

// end ends a round's play, and remembers what it was, so that a recorder which is started again does not air that twice.
func (c *capture) end(r *round, reason error) error {
	if reason == nil && r.last != nil {
		if err := c.history.Add(gamefile.Entry{Game: new(printOf(r.last).Recorded())}); err != nil {
			c.Logger.Warn("The list of rounds that have aired cannot be saved.", "error", disk.Cause(err))
		}
	}
	return r.end(reason)
}

// endEarly ends a round while the recorder goes on.
func (c *capture) endEarly(r *round, reason error) {
	if err := c.end(r, reason); err != nil {
		c.Logger.Warn(fmt.Sprint("A round has ended badly: ", err), "file", r.files[0].path)
	}
}

// stop takes the saves that are under way, unless there has been a failure, and ends every round.
func (c *capture) stop(ctx context.Context, failure error) error {
	mayResume := errors.Is(context.Cause(ctx), node.ErrMayResume)
	ctx = context.WithoutCancel(ctx)
	for start := time.Now(); failure == nil && time.Since(start) <= patience+2*busyTime && c.isBusy(time.Since(start), mayResume); {
		time.Sleep(pollGap)
		_, failure = c.step(ctx, time.Now())
	}
	var ended error
	for _, r := range c.onAir() {
		reason := cmp.Or(failure, r.unfinished())
		if failure == nil && mayResume && (reason != nil || !r.last.over()) {
			reason = node.ErrMayResume
		}
		ended = cmp.Or(ended, c.end(r, reason))
	}
	return cmp.Or(failure, ended)
}

// isBusy reports whether a recorder that has been stopping for so long should look again. A save
// that is cut short gets a moment to be finished, and one that is only in doubt its full time.
func (c *capture) isBusy(waited time.Duration, hurry bool) bool {
	if waited < 2*pollGap {
		return true
	}
	return slices.ContainsFunc(c.onAir(), func(r *round) bool {
		return slices.ContainsFunc(r.files, func(f *file) bool { return !f.settled() && !hurry || f.unfinished() != nil && waited < busyTime })
	})
}
