package gossip

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

// This file keeps a swarm's set of neighbours: whom to dial and whom to drop.

const (
	// dialGrace is how long a dial counts as a neighbour. Most peers cannot be
	// dialled, so after that another is tried beside it.
	dialGrace = 400 * time.Millisecond
	// trialTime is how long a peer that nobody has dialled before is tried.
	trialTime = 3 * dialGrace
	// starveMemory is how long the extra neighbours are kept after trouble.
	starveMemory = 5 * time.Second
	// neighbourLease is how long a peer is vouched for after it was last heard.
	neighbourLease = 2 * silence
)

func (s *Swarm) neighbourRoom() room {
	switch s.role {
	case Host:
		return room{6, 1024}
	case Relay:
		return room{64, 2048}
	case Player, Caster:
		return room{}
	default:
		return room{8, 24}
	}
}

// spectators counts the neighbours that are neither host nor player.
func (s *Swarm) spectators() (all, dialled int) {
	for _, n := range s.neighbours {
		if !n.introducer && !n.player {
			all++
			if n.dialled {
				dialled++
			}
		}
	}
	return all, dialled
}

// shortfall returns how many more neighbours to dial, or minus how many to drop.
func (s *Swarm) shortfall(now time.Time) int {
	all, dialled := s.spectators()
	switch {
	case s.role == Caster, s.role == Player && (s.unannounced || s.match.cfg.Shield):
		return 0
	case s.role == Player:
		return playerNeighbours - all
	case s.role.introduces():
		return max(wantDialled-all, 0)
	case now.Sub(s.starvedAt) < starveMemory:
		return wantDialled + extraDialled - dialled
	case all >= 2*wantDialled && dialled >= 1:
		// Enough, and at least one of our own choosing, so callers cannot surround us.
		return min(wantDialled-dialled, 0)
	default:
		return wantDialled - dialled
	}
}

func (s *Swarm) tendMesh(now time.Time) {
	short := s.shortfall(now)
	if short < 0 {
		s.dropIdlest(now)
	}
	for _, began := range s.dialling {
		if now.Sub(began) < dialGrace {
			short--
		}
	}
	for ; short > 0 && len(s.dialling) < maxDialling; short-- {
		// A newcomer's first dial finds out whether an earlier one can be dialled.
		c, ok := s.book.Next(now, s.dials == 0 && s.role == Spectator, func(id peer.ID) bool {
			_, busy := s.dialling[id]
			return busy || s.neighbours[id] != nil || s.outOfReach(id, now)
		})
		if !ok {
			s.lookNearby(now)
			s.askForPeers(now)
			return
		}
		s.dialling[c.ID] = now
		s.dials++
		s.match.tasks.TryGo(func(ctx context.Context) { s.befriend(ctx, c) })
	}
}

// outOfReach reports whether a peer would take a circuit that cannot be had now.
func (s *Swarm) outOfReach(id peer.ID, now time.Time) bool {
	c, _ := s.book.Find(id)
	return s.node.host.Hidden() && len(c.Addrs) == 0 && !s.routeFree(c.Via, now)
}

// dropIdlest drops the dialled neighbour that has gone longest without bringing
// anything new. With the extra ones dialled in trouble, this replaces the useless.
func (s *Swarm) dropIdlest(now time.Time) {
	var idlest *neighbour
	for _, n := range s.neighbours {
		if n.dialled && !n.introducer && !s.carries(n) && (idlest == nil || n.usefulAt.Before(idlest.usefulAt)) {
			idlest = n
		}
	}
	if idlest != nil {
		s.book.Rest(idlest.id, now, time.Minute)
		s.drop(idlest)
	}
}

// carries reports whether blocks or assets are flowing between us and n.
func (s *Swarm) carries(n *neighbour) bool {
	if n.busy.Load() > 0 {
		return true
	}
	for _, f := range s.feeds {
		if f.children[n] != nil || f.fetches[n] != nil || f.parent != nil && f.parent.Current() == n {
			return true
		}
	}
	return false
}

// lookNearby adds the nodes found on the local network. Those of other matches refuse us.
func (s *Swarm) lookNearby(now time.Time) {
	for _, info := range s.node.host.Nearby() {
		if !s.match.isIntroducer(info.ID) {
			s.book.Hear(choice.Contact{ID: info.ID, Addrs: info.Addrs}, now)
		}
	}
}

func (s *Swarm) askForPeers(now time.Time) {
	if s.askedPeers.Holds(now) || len(s.neighbours) == 0 {
		return
	}
	s.askedPeers.Fail(now, time.Second, time.Minute)
	for _, n := range s.neighbours {
		n.askPeers = !n.player && (!s.node.host.Hidden() || !p2p.Relayed(n.conn()))
		n.wake.Ring()
	}
}

// add makes n a neighbour. A second link to one peer replaces the first, which must
// be dead, unless the two crossed: then both ends keep the one from the lower id.
func (s *Swarm) add(n *neighbour, now time.Time) bool {
	if old := s.neighbours[n.id]; old != nil {
		crossed := old.dialled != n.dialled && now.Sub(old.since) < answerTimeout
		if crossed && old.dialled == (s.node.host.ID() < n.id) {
			n.cancel()
			return false
		}
		s.drop(old)
	}
	s.neighbours[n.id] = n
	s.node.ledger.count(func(s *Stats) { s.Neighbours++ })
	n.wake.Ring()
	s.wake.Ring()
	return true
}

// drop ends a neighbour and every lane with it. It may be called twice.
func (s *Swarm) drop(n *neighbour) {
	n.cancel()
	if s.neighbours[n.id] != n {
		return
	}
	delete(s.neighbours, n.id)
	s.node.ledger.count(func(s *Stats) { s.Neighbours-- })
	for _, f := range s.feeds {
		f.forget(n)
	}
	s.askedPeers = choice.Bar{}
	s.wake.Ring()
}
