package spectator

import (
	"context"
	"slices"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Spectator is safe for concurrent use; node.Spectator documents it. A node has one from
// [New], and one more for each call of [Spectator.Match].
type Spectator struct {
	// Session has the chat and the assets.
	Session *session.Session
	node    *spectatorNode
	// leave is called when it has been closed.
	leave func() error

	mu      sync.Mutex
	viewers []*Viewer // until each has released its plays
	err     error     // why there can be no more: it is closed, or its ticket is withdrawn
}

// Watch returns a viewer at once, even for a round that has not begun, but waits for a
// tournament to list the match. The viewer stops when ctx ends.
func (s *Spectator) Watch(ctx context.Context, pick view.Pick) (*Viewer, error) {
	if !s.Session.Ticket.Terms.IsTournament() && pick.Match == "" {
		return s.watch(ctx, pick, func() {})
	}
	match, err := s.Match(ctx, pick.Match)
	if err != nil {
		return nil, err
	}
	v, err := match.watch(ctx, pick, func() { _ = match.leave() }) // only the first spectator's can fail
	if err != nil {
		_ = match.Close()
	}
	return v, err
}

func (s *Spectator) watch(ctx context.Context, pick view.Pick, stopped func()) (*Viewer, error) {
	m := s.Session.Match
	round, err := m.Resolve(pick)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != nil {
		return nil, s.err
	}
	s.Session.JoinSeat(round.Seat)
	ctx, stop := context.WithCancelCause(ctx)
	v := &Viewer{stop: stop}
	var next func(*view.Viewer)
	next = func(last *view.Viewer) {
		s.mu.Lock() // so that the last has been stored
		moves := pick.Round == 0 && ctx.Err() == nil && last.Voided()
		if moves {
			m.Logger.Info("The organiser has declared the round void, so the next is watched.", "round", round.Round)
			round.Round++
			v.round.Store(view.Watch(ctx, m, s.Session.Plays.Open, round, next))
		} else {
			s.viewers = slices.DeleteFunc(s.viewers, func(other *Viewer) bool { return other == v })
		}
		if s.mu.Unlock(); !moves {
			stop(nil)
			stopped()
		}
	}
	v.round.Store(view.Watch(ctx, m, s.Session.Plays.Open, round, next))
	s.viewers = append(s.viewers, v)
	return v, nil
}

func (s *Spectator) liveViewers() []*Viewer {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.viewers)
}

// stopViewers ends them all with an error, and allows no more.
func (s *Spectator) stopViewers(err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.err != fault.ErrClosed {
		s.err = err
	}
	for _, v := range s.viewers {
		v.stop(err)
	}
}

// Match returns a spectator of a match on the same node, once that is listed. ctx bounds this call only.
func (s *Spectator) Match(ctx context.Context, name string) (*Spectator, error) {
	own := s.Session.Ticket
	if name == "" {
		name = own.Whole().Match
	}
	if s.node.tournament == nil && name != "" && !names.Same(strings.TrimSpace(name), own.Terms.Name) {
		return nil, fault.Invalid("that ticket is for the match %q alone: leave the match out, or use a ticket of %q", own.Terms.Name, name)
	}
	return s.node.open(ctx, name)
}

// Changes returns the match with the rounds that have changed since a cursor or are under
// way, and the next cursor.
func (s *Spectator) Changes(cursor uint64) (status.Match, uint64) {
	match, next := s.changes(cursor)
	for _, round := range s.Session.Match.Programme.Shown().Voids() {
		match.Rounds = append(match.Rounds, status.Round{Seat: round.Seat, Number: round.Number, State: status.Void})
	}
	return match, next
}

func (s *Spectator) changes(cursor uint64) (status.Match, uint64) {
	match, next := s.Session.Status(cursor)
	match.Viewers = s.node.viewers()[s.Session.Ticket.Terms.Name]
	if s.Session.Ticket.Terms.IsTournament() {
		match.Viewers = nil
	}
	return match, next
}

// Status returns what the spectator is doing, and all the rounds that it may know of.
func (s *Spectator) Status() status.Node {
	all := s.status()
	all.Following, all.BehindSeconds = new(s.Following()), s.Session.Match.Behind.Seconds()
	return all
}

func (s *Spectator) status() status.Node {
	n := s.node
	own, _ := s.changes(0)
	switch terms := s.Session.Ticket.Terms; {
	case terms.IsTournament():
		matches, viewers := s.Session.Pairings(n.tournament.joined), n.viewers()
		for i := range matches {
			matches[i].Viewers = viewers[matches[i].Name]
		}
		return session.NodeStatus(n.role, n.peer, own, matches)
	case terms.InTournament():
		tournament, _ := n.tournament.own.Status(0)
		return session.NodeStatus(n.role, n.peer, tournament, []status.Match{own})
	}
	return session.NodeStatus(n.role, n.peer, own, nil)
}

// Withdrawn returns the host's refusal of the node's ticket, or nil.
func (s *Spectator) Withdrawn() error { return s.node.withdrawn() }

// Close stops the spectator and its viewers. The first of a node stops the others too.
func (s *Spectator) Close() error {
	s.closeViewers()
	return s.leave()
}

// Linger waits briefly while others are catching up from the node.
func (s *Spectator) Linger(ctx context.Context) { s.node.peer.Linger(ctx) }

func (s *Spectator) closeViewers() {
	s.stopViewers(fault.ErrClosed)
	for _, v := range s.liveViewers() {
		_ = v.Close() // it cannot fail
	}
}
