package mirror

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// A bracket is one call of [Folder.Follow] in a tournament. It has a mirror for each match.
type bracket struct {
	Config
	spectator *node.Spectator
	folder    *Folder

	fixtures map[string]*fixture // by the match's id
	ended    chan *fixture
	// running counts those that are, and old those of them that were closed when they started.
	running, old int
}

// A fixture is one match's part in a [bracket].
type fixture struct {
	node.MatchStatus
	// unlisted stops the wait for a match that has been deleted.
	unlisted context.CancelFunc
	err      error

	mu    sync.Mutex
	tally Tally
}

func (x *fixture) setTally(t Tally) {
	x.mu.Lock()
	defer x.mu.Unlock()
	x.tally = t
}

func (f *Folder) followTournament(ctx context.Context, spectator *node.Spectator, cfg Config) (Tally, error) {
	cfg.Match = cmp.Or(strings.TrimSpace(cfg.Match), f.ticket.Match())
	b := &bracket{Config: cfg, spectator: spectator, folder: f, fixtures: map[string]*fixture{}, ended: make(chan *fixture)}
	err := b.run(ctx)
	return b.sum(), err
}

func (b *bracket) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		for cancel(); b.running > 0; {
			_ = b.retire(<-b.ended) // it was cancelled
		}
	}()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for err == nil && ctx.Err() == nil {
		changed := b.spectator.Changed()
		last := b.poll(ctx)
		if withdrawn := b.spectator.Withdrawn(); b.running == 0 && (last || withdrawn != nil) {
			return withdrawn
		}
		for news := false; !news; {
			select {
			case x := <-b.ended:
				err, news = b.retire(x), true
			case <-changed:
				news = true
			case <-ctx.Done():
				return nil
			case <-ticker.C:
				if b.OnProgress != nil {
					b.OnProgress(b.sum())
				}
			}
		}
	}
	return err
}

// poll starts on the matches that need it and have a place, and reports whether no more will come.
func (b *bracket) poll(ctx context.Context) (last bool) {
	status, listed := b.spectator.Status(), map[string]bool{}
	last = status.Tournaments[0].Closed
	for _, match := range status.Matches {
		if listed[match.ID] = true; b.Match != "" && !names.Same(match.Name, b.Match) {
			continue
		}
		last = last || b.Match != "" && match.Closed
		switch {
		case b.fixtures[match.ID] != nil, b.Seat != "" && !slices.Contains(match.Seats, b.Seat):
		case match.Closed && b.old >= maxOldMatches:
		default:
			b.start(ctx, match)
		}
	}
	for id, x := range b.fixtures {
		if !listed[id] {
			x.unlisted()
		}
	}
	return last || b.Match != "" && len(b.fixtures) > 0
}

func (b *bracket) start(ctx context.Context, match node.MatchStatus) {
	x := &fixture{MatchStatus: node.MatchStatus{ID: match.ID, Name: match.Name, Closed: match.Closed}, unlisted: func() {}}
	b.fixtures[x.ID] = x
	if whole, ok := b.folder.hasMatch(b.noteOf(x)); ok {
		x.tally.Whole = whole
		return
	}
	joining, unlisted := context.WithCancel(ctx)
	x.unlisted = unlisted
	b.occupy(x, 1)
	go func() {
		defer unlisted()
		match, err := b.spectator.Match(joining, x.Name)
		if err == nil {
			x.err = b.write(ctx, x, match)
			_ = match.Close() // only the first spectator's can fail
		} else if joining.Err() == nil {
			b.Logger.Warn("A match cannot be watched.", "match", x.Name, "reason", err)
			x.setTally(Tally{Incomplete: 1})
		}
		b.ended <- x
	}()
}

func (b *bracket) occupy(x *fixture, by int) {
	if b.running += by; x.Closed {
		b.old += by
	}
}

func (b *bracket) retire(x *fixture) error {
	b.occupy(x, -1)
	return x.err
}

// write returns the errors of [Folder.Follow].
func (b *bracket) write(ctx context.Context, x *fixture, match *node.Spectator) error {
	folder, err := b.folder.folderOf(match.Ticket())
	if err != nil {
		return err
	}
	defer func() { _ = folder.Close() }()
	cfg := b.Config
	cfg.Logger, cfg.OnProgress = b.Logger.With("match", x.Name), x.setTally
	if b.OnEvent != nil {
		cfg.OnEvent = func(e Event) {
			e.Match = x.Name
			b.OnEvent(e)
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	fetched := make(chan error, 1)
	go func() { fetched <- match.FetchAssets(ctx, folder.pathOf("assets")) }()
	m := folder.newMirror(match, cfg)
	if err = m.run(ctx); err != nil || m.tally.Deleted {
		cancel()
	}
	if lacking := <-fetched; lacking != nil && ctx.Err() == nil {
		m.tally.Assets = fmt.Errorf("match %s: %w", x.Name, lacking)
	}
	if x.setTally(m.tally); ctx.Err() != nil || err != nil || m.tally.Incomplete > 0 || m.tally.Assets != nil {
		return err
	}
	return b.folder.noteMatch(b.noteOf(x), m.files(names.File(x.Name)))
}

// files returns the paths of the whole rounds, in a folder.
func (m *mirror) files(dir string) (paths []string) {
	for key, round := range m.rounds {
		if file, err := m.folder.root.ReadFile(m.folder.noteOf(key.seat, key.number)); err == nil && round.err == nil {
			paths = append(paths, path.Join(dir, string(file)))
		}
	}
	return paths
}

// matchNotes lets a later run pass over the matches that are written, without joining them.
const matchNotes = notes + "/matches"

func (b *bracket) noteOf(x *fixture) string {
	sum := sha256.Sum256([]byte(x.ID + b.Seat))
	return fmt.Sprintf("%s/%x", matchNotes, sum[:16])
}

// noteMatch ends the note with an empty line, which one that was cut short lacks.
func (f *Folder) noteMatch(note string, files []string) error {
	text := strings.Join(append(files, "", ""), "\n")
	return f.explain(errors.Join(f.root.MkdirAll(matchNotes, 0o777), f.root.WriteFile(note, []byte("\n"+text), 0o666)), notes)
}

// hasMatch reports whether an earlier run wrote all of a match, and its files are still there.
func (f *Folder) hasMatch(note string) (rounds int, ok bool) {
	text, err := f.root.ReadFile(note)
	for file := range strings.FieldsFuncSeq(string(text), func(r rune) bool { return r == '\n' }) {
		if info, err := f.root.Stat(file); err != nil || !info.Mode().IsRegular() {
			return 0, false
		}
		rounds++
	}
	return rounds, err == nil && strings.HasSuffix(string(text), "\n\n")
}

func (b *bracket) sum() Tally {
	own, _ := b.spectator.Changes(node.NoHistory)
	sum := Tally{Phases: map[node.Phase]int{}, Problem: own.Problem, Deleted: own.Deleted}
	for _, x := range b.fixtures {
		x.mu.Lock()
		t := x.tally
		x.mu.Unlock()
		sum.Whole, sum.Incomplete, sum.Interrupted = sum.Whole+t.Whole, sum.Incomplete+t.Incomplete, sum.Interrupted+t.Interrupted
		sum.Assets = errors.Join(sum.Assets, t.Assets)
		for phase, count := range t.Phases {
			sum.Phases[phase] += count
		}
	}
	return sum
}
