package node

import (
	"context"
	"errors"
	"log/slog"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Player is one seat's node. It records plays, delivers them to the host, spreads
// them and releases their keys. Its methods are safe for concurrent use.
type Player struct {
	cfg        Config
	ticket     Ticket
	logger     *slog.Logger
	node       *gossip.Node
	net        *gossip.Match
	swarm      *gossip.Swarm
	tasks      *task.Group
	attendance *attendance
	// repairs has one token for each old journal that is being delivered.
	repairs chan struct{}
	// changed is raised when a play has come a step further.
	changed task.Signal

	mu     sync.Mutex
	plays  []*Recorder
	debts  map[string]*debt // by the journal's name
	warned map[string]bool  // the journals that this player has warned of
	others map[[16]byte]*gossip.Match
	closed bool
}

// NewPlayer starts a seat's node. It does not wait for the host, which need not be
// reachable. In the background it delivers whatever earlier players on the same
// folder still owe that host.
func NewPlayer(t Ticket, cfg Config) (*Player, error) {
	if err := t.require(PlayerTicket, "record"); err != nil {
		return nil, err
	}
	cfg, err := cfg.complete()
	if err != nil {
		return nil, err
	}
	p := &Player{
		cfg: cfg, ticket: t, logger: cfg.Logger, tasks: task.NewGroup(context.Background()),
		repairs: make(chan struct{}, maxRepairs), debts: map[string]*debt{}, warned: map[string]bool{},
		others: map[[16]byte]*gossip.Match{},
	}
	if p.node, p.net, err = cfg.joinAs(t, gossip.Player); err != nil {
		return nil, err
	}
	p.swarm = p.net.Swarm(t.terms.channel(t.seat))
	p.expireJournals()
	p.adoptJournals()
	p.attendance = p.attend() // only now does it know what it owes
	return p, nil
}

// joinAs starts a node with a new identity in a ticket's match.
func (c Config) joinAs(t Ticket, role gossip.Role) (*gossip.Node, *gossip.Match, error) {
	n, err := c.newNode(role, nil, 0)
	if err != nil {
		return nil, nil, err
	}
	var m *gossip.Match
	if err = n.Listen(); err == nil {
		m, err = t.join(n, role)
	}
	if err != nil {
		_ = n.Close() // the first error is the one to report
		return nil, nil, err
	}
	return n, m, nil
}

// WaitConfirmed returns once the host has every play that has ended, on its disk.
// It is then safe to quit, since the host releases the remaining keys. The error
// is [ErrInvalid] if the host will never take a play, and [ErrIncomplete] if a
// recording stopped before its game did.
func (p *Player) WaitConfirmed(ctx context.Context) error {
	return p.wait(ctx, func(r *Recorder) bool { return r.delivery.settled() })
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
		p.mu.Lock()
		plays, pending := slices.Clone(p.plays), len(p.debts) > 0
		p.mu.Unlock()
		var failed error
		for _, r := range plays {
			if r.ended.Load() {
				pending = pending || !done(r) && !r.finished()
				failed = worse(failed, r.failure())
			}
		}
		if !pending {
			return failed
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		case <-p.tasks.Context().Done():
			return errClosed
		}
	}
}

// worse prefers an error that leaves a play undelivered.
func worse(a, b error) error {
	if a == nil || b != nil && errors.Is(a, ErrIncomplete) {
		return b
	}
	return a
}

// Status returns what the player is doing.
func (p *Player) Status() Status {
	match := MatchStatus{
		Name: p.ticket.Match(), DelaySeconds: p.ticket.Delay().Seconds(), Seats: []string{p.ticket.seat},
		Audience: p.swarm.Audience(), Rounds: []Round{},
	}
	problem := p.net.Contact()
	p.mu.Lock()
	plays := slices.Clone(p.plays)
	match.Owed = len(p.debts)
	p.mu.Unlock()
	for _, r := range plays {
		match.Rounds = append(match.Rounds, r.status())
		if !r.delivery.settled() {
			problem = r.delivery.trouble()
		}
	}
	if problem != nil {
		match.Problem = hostProblem(problem)
	}
	return Status{Role: "player", Addrs: p.node.Addrs(), Matches: []MatchStatus{match}, Traffic: p.node.Stats()}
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
