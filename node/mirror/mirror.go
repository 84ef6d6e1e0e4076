package mirror

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
)

// A mirror is one call of [Folder.Follow]. Only write runs outside that call's goroutine.
type mirror struct {
	Config
	spectator *node.Spectator
	folder    *Folder

	ended   chan *attempt
	running map[roundKey]*node.Viewer
	old     int                   // how many of those running were off the air when they started
	bySeat  map[string]int        // of those running
	rounds  map[roundKey]*attempt // those that are not running
	tally   Tally                 // of rounds

	listed map[roundKey]node.RoundState // as last seen; empty for a seat's next
	last   map[string]int               // each seat's highest listed number
	due    []roundKey                   // rounds that have changed, or wait for a place
	cursor uint64                       // for the spectator's changes
	closed bool
}

type roundKey struct {
	seat   string
	number int
}

// An attempt is one try at writing a round.
type attempt struct {
	roundKey
	listed node.RoundState
	err    error
}

func (m *attempt) isOld() bool { return m.listed == node.Whole || m.listed == node.Incomplete }

// Follow writes the rounds of the match that spectator has joined, which must be the folder's.
// It returns when the match is closed and all of it is written, or when ctx ends. Its error
// is a [WriteError], or that of [node.Spectator.Withdrawn]: a round that cannot be had is counted,
// and does not stop the others.
//
// In a tournament's folder it does so for each match until the tournament is closed, and copies
// a match's own assets to its folder "assets".
func (f *Folder) Follow(ctx context.Context, spectator *node.Spectator, cfg Config) (Tally, error) {
	if cfg.Logger = cmp.Or(cfg.Logger, slog.New(slog.DiscardHandler)); f.ticket.IsTournament() {
		return f.followTournament(ctx, spectator, cfg)
	}
	m := f.newMirror(spectator, cfg)
	err := m.run(ctx)
	return m.tally, err
}

func (f *Folder) newMirror(spectator *node.Spectator, cfg Config) *mirror {
	if f.ticket.SameGame() { // its rounds are of no seat
		cfg.Seat = ""
	}
	return &mirror{
		Config: cfg, spectator: spectator, folder: f, ended: make(chan *attempt),
		rounds: map[roundKey]*attempt{}, running: map[roundKey]*node.Viewer{}, bySeat: map[string]int{},
		listed: map[roundKey]node.RoundState{}, last: map[string]int{},
	}
}

func (m *mirror) run(ctx context.Context) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer func() {
		for cancel(); len(m.running) > 0; {
			_ = m.retire(<-m.ended) // it was cancelled
		}
	}()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for m.poll(); err == nil && ctx.Err() == nil; {
		m.due = slices.DeleteFunc(m.due, func(key roundKey) bool { return m.try(ctx, key) })
		if withdrawn := m.spectator.Withdrawn(); len(m.running) == 0 && (m.closed || withdrawn != nil) {
			return withdrawn
		}
		select {
		case round := <-m.ended:
			// The last word on whether the match was deleted, or the round is void.
			if err = m.retire(round); len(m.running) == 0 || errors.Is(round.err, node.ErrVoid) {
				m.poll()
			}
		case <-ticker.C:
			m.poll()
			m.tellProgress()
		case <-ctx.Done():
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return err
}

// poll queues the rounds that have changed, and each seat's next: that is listed only
// when it airs, which would be too late to have its first blocks in hand.
func (m *mirror) poll() {
	match, next := m.spectator.Changes(m.cursor)
	m.cursor = next
	m.closed, m.tally.Problem, m.tally.Deleted = match.Closed, match.Problem, match.Deleted
	for _, r := range match.Rounds {
		m.last[r.Seat] = max(m.last[r.Seat], r.Number)
		m.queue(roundKey{r.Seat, r.Number}, r.State)
	}
	if m.folder.ticket.SameGame() {
		match.Seats = []string{""}
	}
	for _, seat := range match.Seats {
		m.queue(roundKey{seat, m.last[seat] + 1}, "")
	}
}

func (m *mirror) queue(key roundKey, state node.RoundState) {
	if before, known := m.listed[key]; (!known || before != state) && (m.Seat == "" || key.seat == m.Seat) {
		m.listed[key] = state
		m.due = append(m.due, key)
	}
}

// try starts on a round if it needs that, and returns false if it must wait for a place.
func (m *mirror) try(ctx context.Context, key roundKey) bool {
	round, before := &attempt{roundKey: key, listed: m.listed[key]}, m.rounds[key]
	// A player that comes back makes an incomplete round whole.
	again := before != nil && before.err != nil &&
		(round.listed == node.Whole && before.listed != node.Whole || round.listed != "" && before.err == errNoRound)
	switch {
	case m.running[key] != nil:
	case round.listed == node.Void:
		m.strike(round)
	case before != nil && !again:
	case round.isOld() && m.old >= maxOldRounds, m.bySeat[key.seat] >= maxSeatRounds:
		return false
	case m.folder.has(key.seat, key.number):
		m.put(round)
	default:
		m.start(ctx, round)
	}
	return true
}

// strike takes a void round out of the tally, and its file out of the way of the real games.
func (m *mirror) strike(round *attempt) {
	round.err = node.ErrVoid
	m.put(round)
	if file, err := m.folder.strike(round.seat, round.number); err != nil {
		m.Logger.Warn("A void round's file cannot be renamed.", "seat", round.seat, "round", round.number, "reason", err)
	} else if file != "" {
		m.tell(Event{Kind: Void, Round: node.Progress{Seat: round.seat, Round: round.number}, Path: m.folder.pathOf(file)})
	}
}

func (m *mirror) start(ctx context.Context, round *attempt) {
	viewer, err := m.spectator.Watch(ctx, node.Pick{Seat: round.seat, Round: round.number, FromKeyframe: m.Game != nil && m.Game.About().Versioned})
	if round.err = err; err != nil {
		if round.listed == "" {
			round.err = errNoRound
		} else {
			m.Logger.Warn("A round cannot be watched.", "seat", round.seat, "round", round.number, "reason", err)
		}
		m.put(round)
		return
	}
	m.forget(round.roundKey)
	m.running[round.roundKey] = viewer
	m.occupy(round, 1)
	go func() {
		round.err = m.write(round, viewer)
		_ = viewer.Close() // it cannot fail
		m.ended <- round
	}()
}

func (m *mirror) write(round *attempt, viewer *node.Viewer) error {
	p := viewer.Progress()
	if err := m.folder.prepare(p.File); err != nil {
		return err
	}
	name := func() string { return replays.WithExtension(viewer.Progress().File, m.folder.ticket.Game()) }
	out := m.folder.file(p.Seat, p.Round, name, func(kind EventKind, path string) {
		m.tell(Event{Kind: kind, Round: viewer.Progress(), Path: path})
	})
	_, err := Copy(out, m.Game, viewer, false)
	err = out.finish(err)
	p = viewer.Progress()
	switch p.File = cmp.Or(out.path, p.File); {
	case err == nil:
		m.tell(Event{Kind: Whole, Round: p, Path: out.String(), Written: uint64(out.written)})
	case errors.Is(err, node.ErrVoid): // it is struck out once it is listed so
	case round.listed == "" && out.path == "" && (errors.Is(err, node.ErrIncomplete) || errors.Is(err, node.ErrInvalid) || errors.Is(err, context.Canceled)):
		return errNoRound // if it is listed after all, it is tried again
	case errors.Is(err, node.ErrIncomplete):
		m.tell(Event{Kind: Incomplete, Round: p, Path: out.String(), Err: err})
	}
	return err
}

func (m *mirror) occupy(round *attempt, by int) {
	if m.bySeat[round.seat] += by; round.isOld() {
		m.old += by
	}
}

// retire returns an error that no other round would escape.
func (m *mirror) retire(round *attempt) error {
	m.occupy(round, -1)
	delete(m.running, round.roundKey)
	m.due = append(m.due, round.roundKey) // it may have changed while it ran
	m.put(round)
	_, ours := errors.AsType[*WriteError](round.err)
	switch {
	case ours:
		return round.err
	case round.err == nil, round.err == errNoRound, errors.Is(round.err, node.ErrIncomplete):
	case !errors.Is(round.err, context.Canceled):
		m.Logger.Warn("A round cannot be written.", "seat", round.seat, "round", round.number, "reason", round.err)
	}
	return nil
}

var errNoRound = errors.New("there is no such round")

// put notes how a round has ended, in place of any earlier try.
func (m *mirror) put(round *attempt) {
	m.forget(round.roundKey)
	m.rounds[round.roundKey] = round
	m.tally.add(round.err, 1)
}

func (m *mirror) forget(key roundKey) {
	if before := m.rounds[key]; before != nil {
		delete(m.rounds, key)
		m.tally.add(before.err, -1)
	}
}

func (t *Tally) add(outcome error, n int) {
	switch {
	case outcome == errNoRound, errors.Is(outcome, node.ErrVoid):
	case outcome == nil:
		t.Whole += n
	case errors.Is(outcome, context.Canceled):
		t.Interrupted += n
	default:
		t.Incomplete += n
	}
}

func (m *mirror) tell(e Event) {
	if m.OnEvent != nil {
		m.OnEvent(e)
	}
}

func (m *mirror) tellProgress() {
	if m.OnProgress == nil {
		return
	}
	now := m.tally
	now.Phases = map[node.Phase]int{}
	for _, viewer := range m.running {
		now.Phases[viewer.Progress().Phase]++
	}
	m.OnProgress(now)
}
