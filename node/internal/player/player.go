package player

import (
	"bytes"
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Player is one seat's node. It records plays, delivers them to the host, spreads
// them and releases their keys. Its methods are safe for concurrent use.
type Player struct {
	cfg        config.Config
	ticket     ticket.Ticket
	logger     *slog.Logger
	node       *gossip.Node
	net        *gossip.Match
	matches    *matches
	tasks      *task.Group
	attendance *attendance
	journals   *journalFolder
	pending    *pendingJournals
	grants     *grants
	// changed is raised when a play has come a step further.
	changed task.Signal

	mu     sync.Mutex
	plays  []*Recorder
	closed bool
}

// New starts a seat's node. It does not wait for the host, which need not be
// reachable. In the background it delivers whatever earlier players on the same
// folder still owe that host.
func New(t ticket.Ticket, cfg config.Config) (*Player, error) {
	t = t.Whole()
	if err := t.Require(ticket.Player, "record"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	p := &Player{
		cfg: cfg, ticket: t, logger: cfg.Logger, tasks: task.NewGroup(context.Background()),
		journals: &journalFolder{cfg: cfg, seat: seatDigest(t.Terms.ID, t.Seat)[:8], warned: map[JournalName]bool{}},
		grants:   &grants{dir: filepath.Join(cfg.Dir, "grants"), bySeat: map[string][]grant{}},
	}
	p.pending = &pendingJournals{tasks: p.tasks, deliver: p.deliverJournal, changed: &p.changed, running: map[JournalName]*task.Group{}}
	if p.node, p.net, err = cfg.JoinAs(t, gossip.Player); err != nil {
		return nil, err
	}
	if !t.Terms.IsTournament() {
		p.net.Swarm(t.Terms.Channel(t.Seat))
	}
	p.matches = &matches{node: p.node, host: t.Host, joined: map[[16]byte]*membership{t.Terms.ID: {net: p.net, users: 1}}}
	p.attendance = p.attend()
	for _, j := range p.journals.refresh() {
		if !p.journals.mark(j.JournalName).GetFinal() {
			p.pending.add(j.JournalName)
		}
	}
	p.attendance.start() // only now does it know what it owes
	return p, nil
}

// Config returns the player's settings, with their defaults filled in.
func (p *Player) Config() config.Config { return p.cfg }

// SeatDigest stands for the player's match and seat in the names of files.
func (p *Player) SeatDigest() string { return p.journals.seat }

// Done is closed when the player is.
func (p *Player) Done() <-chan struct{} { return p.tasks.Context().Done() }

// recorders returns the plays that are under way, and the last few that have finished.
func (p *Player) recorders() []*Recorder {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clone(p.plays)
}

// allKnown reports whether the host has heard of every play that the player has.
func (p *Player) allKnown() bool {
	return !slices.ContainsFunc(p.recorders(), func(r *Recorder) bool { return !r.delivery.known() || r.needsCopy() && !r.finished() }) && p.pending.count() == 0
}

func (p *Player) declareVoid(id []byte) {
	for _, r := range p.recorders() {
		if bytes.Equal(r.Play.ID[:8], id) {
			r.delivery.declareVoid()
		}
	}
}

func (p *Player) isPlaying() bool {
	return slices.ContainsFunc(p.recorders(), func(r *Recorder) bool { return !r.ended.Load() })
}

// delivers reports whether a game is being sent to the host on the connection of another line.
func (p *Player) delivers(beside *gossip.Line) bool {
	return slices.ContainsFunc(p.recorders(), func(r *Recorder) bool { return !r.ended.Load() && r.delivery.runsBeside(beside) })
}

// WaitConfirmed returns once the host has every play that has ended, on its disk.
// It is then safe to quit, since the host releases the remaining keys. The error
// is [fault.ErrInvalid] if the host will never take a play, and [fault.ErrIncomplete] if a
// recording stopped before its game did.
func (p *Player) WaitConfirmed(ctx context.Context) error {
	return p.wait(ctx, func(r *Recorder) bool { return r.delivery.settled() && !r.needsCopy() })
}

// WaitReleased is [Player.WaitConfirmed], and also waits until each play's last
// key is out. Until then the player stands in for a host that dies. It does not wait
// for a play that ended in a held pause, whose keys only the host releases.
func (p *Player) WaitReleased(ctx context.Context) error {
	return p.wait(ctx, (*Recorder).finished)
}

func (p *Player) wait(ctx context.Context, done func(*Recorder) bool) error {
	for {
		changed := p.changed.Next()
		pending := false
		var failed error
		for _, r := range p.recorders() {
			if r.ended.Load() {
				pending = pending || !done(r) && !r.finished()
				failed = Worse(failed, r.failure())
			}
		}
		if !pending && p.pending.count() == 0 {
			return failed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.tasks.Context().Done():
			return fault.ErrClosed
		}
	}
}

// Worse prefers an error that leaves a play undelivered to one that leaves it incomplete.
func Worse(a, b error) error {
	if a == nil || b != nil && errors.Is(a, fault.ErrIncomplete) {
		return b
	}
	return a
}

// Close stops the player. A play that is still being recorded ends as incomplete.
// What the host has not confirmed stays in the journal for the next player.
func (p *Player) Close() error {
	p.mu.Lock()
	plays, again := p.plays, p.closed
	p.closed = true
	p.mu.Unlock()
	if again {
		return nil
	}
	for _, r := range plays {
		r.end("the recorder was shut down")
	}
	allKnown := p.allKnown()
	p.tasks.Stop()
	p.attendance.leave(allKnown)
	return p.node.Close()
}
