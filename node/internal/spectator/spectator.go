package spectator

import (
	"context"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Spectator is safe for concurrent use; node.Spectator documents it.
type Spectator struct {
	// Session has the chat and the assets.
	Session *session.Session
	role    string
	node    *gossip.Node

	mu      sync.Mutex
	viewers []*view.Viewer // until each has released its plays
	err     error          // why there can be no more: it is closed, or its ticket is withdrawn
}

// New starts a node in a ticket's match. ctx bounds this call only.
func New(ctx context.Context, t ticket.Ticket, cfg config.Config) (*Spectator, error) {
	s, role := &Spectator{role: "spectator"}, gossip.Spectator
	if t.Kind == ticket.Caster {
		s.role, role = "caster", gossip.Caster
	} else if err := t.Require(ticket.Watch, "watch"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	var net *gossip.Match
	if s.node, net, err = cfg.JoinAs(t, role); err != nil {
		return nil, err
	}
	if s.Session, err = session.Start(ctx, cfg, t, net, func(err error) { s.stopViewers(err) }); err != nil {
		_ = s.node.Close() // the first error is the one to report
		return nil, err
	}
	return s, nil
}

// Watch returns a viewer at once, even for a round that has not begun. The viewer
// stops when ctx ends.
func (s *Spectator) Watch(ctx context.Context, pick view.Pick) (*view.Viewer, error) {
	pick, err := s.Session.Match.Resolve(pick)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, s.err
	}
	s.Session.JoinSeat(pick.Seat)
	v := view.Watch(ctx, s.Session.Match, s.Session.Plays.Open, pick, s.forget)
	s.viewers = append(s.viewers, v)
	return v, nil
}

func (s *Spectator) forget(v *view.Viewer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.viewers = slices.DeleteFunc(s.viewers, func(other *view.Viewer) bool { return other == v })
}

func (s *Spectator) liveViewers() []*view.Viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.viewers)
}

// stopViewers ends them all with an error, and allows no more. It returns false if the
// spectator was closed already.
func (s *Spectator) stopViewers(err error) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err == fault.ErrClosed {
		return false
	}
	s.err = err
	for _, v := range s.viewers {
		v.Stop(err)
	}
	return true
}

// Changes returns the match with the rounds that have changed since a cursor or are under
// way, and the next cursor.
func (s *Spectator) Changes(cursor uint64) (status.Match, uint64) {
	match, next := s.Session.Status(cursor)
	for _, v := range s.liveViewers() {
		match.Viewers = append(match.Viewers, v.Progress())
	}
	return match, next
}

// Status returns what the spectator is doing, and all the rounds that it may know of.
func (s *Spectator) Status() status.Node {
	match, _ := s.Changes(0)
	return session.NodeStatus(s.role, s.node, match)
}

// Close stops the spectator and its viewers.
func (s *Spectator) Close() error {
	if !s.stopViewers(fault.ErrClosed) {
		return nil
	}
	for _, v := range s.liveViewers() {
		_ = v.Close() // it cannot fail
	}
	s.Session.Close()
	return s.node.Close()
}
