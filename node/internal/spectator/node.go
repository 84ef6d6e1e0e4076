package spectator

import (
	"cmp"
	"context"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A spectatorNode is what the spectators of one ticket share.
type spectatorNode struct {
	role string
	peer *gossip.Node
	own  *session.Session
	// tournament is nil for a match that stands alone.
	tournament *tournament
	// opening counts the calls of open.
	opening   *task.Group
	following following

	mu         sync.Mutex
	spectators []*Spectator
	refusal    error // the ticket has been withdrawn
}

// New starts a node in a ticket's match or tournament. ctx bounds this call only.
func New(ctx context.Context, t ticket.Ticket, cfg config.Config) (*Spectator, error) {
	n, role := &spectatorNode{role: "spectator", opening: task.NewGroup(context.Background())}, gossip.Spectator
	if t = t.Whole(); t.Kind == ticket.Caster {
		n.role, role = "caster", gossip.Caster
	} else if err := t.Require(ticket.Watch, "watch"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	var net *gossip.Match
	if n.peer, net, err = cfg.JoinAs(t, role); err != nil {
		return nil, err
	}
	if n.own, err = session.Start(ctx, cfg, t, net, n.refused); err != nil {
		_ = n.peer.Close() // the first error is the one to report
		return nil, err
	}
	if t.Terms.IsTournament() {
		n.tournament = &tournament{own: n.own, node: n.peer, role: role, refused: n.refused, tasks: task.NewGroup(context.Background()), matches: map[[16]byte]*visit{}}
		n.tournament.tasks.Go(n.tournament.run)
	}
	first := n.add(n.own, func() {})
	first.leave = sync.OnceValue(n.close)
	return first, nil
}

// open returns another spectator: of a tournament's match, or of the only one.
func (n *spectatorNode) open(ctx context.Context, name string) (*Spectator, error) {
	if !n.opening.Enter() {
		return nil, cmp.Or(n.withdrawn(), fault.ErrClosed)
	}
	defer n.opening.Leave()
	if n.tournament == nil {
		return n.add(n.own, func() {}), nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(n.opening.Context(), func() { cancel(cmp.Or(n.withdrawn(), fault.ErrClosed)) })()
	match, err := n.tournament.await(ctx, name)
	if err != nil {
		return nil, err
	}
	in, leave, err := n.tournament.enter(ctx, match.Terms)
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), err)
	}
	return n.add(in, leave), nil
}

func (n *spectatorNode) add(in *session.Session, leave func()) *Spectator {
	n.mu.Lock()
	defer n.mu.Unlock()
	s := &Spectator{Session: in, node: n, err: n.refusal}
	s.leave = func() error {
		n.mu.Lock()
		n.spectators = slices.DeleteFunc(slices.Clone(n.spectators), func(other *Spectator) bool { return other == s })
		n.mu.Unlock()
		leave()
		return nil
	}
	n.spectators = append(n.spectators, s)
	return s
}

func (n *spectatorNode) all() []*Spectator {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.spectators
}

// viewers returns where each one is, by the name of its match.
func (n *spectatorNode) viewers() map[string][]status.Progress {
	found := map[string][]status.Progress{}
	for _, s := range n.all() {
		for _, v := range s.liveViewers() {
			found[s.Session.Ticket.Terms.Name] = append(found[s.Session.Ticket.Terms.Name], v.Progress())
		}
	}
	return found
}

func (n *spectatorNode) withdrawn() error {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.refusal
}

func (n *spectatorNode) refused(err error) {
	n.mu.Lock()
	n.refusal = err
	n.mu.Unlock()
	n.opening.Cancel()
	for _, s := range n.all() {
		s.stopViewers(err)
		s.Session.Announce()
	}
}

func (n *spectatorNode) close() error {
	n.opening.Stop()
	for _, s := range n.all() {
		if s.closeViewers(); s.Session != n.own {
			_ = s.leave() // it cannot fail
		}
	}
	if n.tournament != nil {
		n.tournament.close()
	}
	n.own.Close()
	return n.peer.Close()
}
