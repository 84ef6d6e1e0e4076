package gossip

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

// relayLinks is how many other relays a relay dials, so that their audiences stay
// joined while the host is down.
const relayLinks = 2

// visits is when a node calls on an introducer: to be listed, to learn of peers,
// and to be served by it when nobody else will.
type visits struct {
	made     int // how many were answered
	audience int
	busy     bool
	last     time.Time
	// failed is the introducer that did not answer last time.
	failed peer.ID
	// routine is when the next visit is due even if all is well.
	routine time.Time
	// trouble counts visits since all was last well. Each doubles the wait for the
	// next, and the time that we stay with a crowded introducer.
	trouble int
	// troubleAt is when the next visit on account of trouble is due; zero if none is.
	troubleAt time.Time
	// listedDialable says that an introducer has been told that we can be dialled.
	listedDialable bool
	// orphaned says that an introducer was a neighbour and went silent. If it has
	// restarted, it knows nobody until its old neighbours come back.
	orphaned bool
	// nearby says that the last introducer is on our own network, as its spectators may be.
	nearby bool
}

func visitInterval(audience int) time.Duration {
	return max(shortestLease, time.Duration(audience)*visitSpacing)
}

// seekHelp says that no neighbour can serve us. While it is being called, the swarm
// dials more peers and leans on an introducer.
func (s *Swarm) seekHelp(now time.Time) { s.starvedAt = now }

func (s *Swarm) starving(now time.Time) bool { return now.Sub(s.starvedAt) < stuck }

func (s *Swarm) tendVisits(now time.Time) {
	v := &s.visits
	if s.role == Host || v.busy {
		return
	}
	all, _ := s.spectators()
	linked := s.leaveCrowded(now, all)

	// Trouble that is ours alone is urgent. When a source stalls, every spectator
	// starves at once, so those visits are spread by the size of the audience.
	var spread, longest time.Duration
	switch {
	case s.role == Relay,
		s.role == Caster && linked == 0,
		s.role == Player && (v.made == 0 || len(s.feeds) > 0 && s.wantsNeighbours(all, linked)),
		s.role == Spectator && linked == 0 && (all < 2 || v.orphaned):
		spread, longest = 2*tick, 3*time.Second
	case s.starving(now):
		spread, longest = time.Duration(v.audience)*5*time.Millisecond, visitInterval(v.audience)/4
	default:
		v.troubleAt = time.Time{}
		if now.Sub(v.last) > time.Minute {
			v.trouble = 0
		}
	}
	if longest > 0 && v.troubleAt.IsZero() {
		rest := min(time.Second<<min(v.trouble, 16), longest)
		v.troubleAt = now.Add(max(rest-now.Sub(v.last), 0) + rand.N(spread+1))
	}
	proved := s.node.dialable.Load() && !v.listedDialable && v.failed == ""
	routine := s.role == Spectator && linked == 0 && (proved || !now.Before(v.routine))
	// A hidden player looks in now and then, to learn of new relays and of spectators nearby.
	routine = routine || s.role == Player && len(s.feeds) > 0 && s.node.host.Hidden() && !now.Before(v.routine)
	if !routine && (v.troubleAt.IsZero() || now.Before(v.troubleAt)) {
		return
	}
	v.last, v.troubleAt = now, time.Time{}
	if to, ok := s.pickIntroducer(); ok {
		if v.busy = true; !routine {
			v.trouble++
		}
		s.match.tasks.TryGo(func(ctx context.Context) { s.visit(ctx, to) })
	}
}

// wantsNeighbours reports whether a player has fewer than a visit could give it.
func (s *Swarm) wantsNeighbours(spectators, relays int) bool {
	listed := min(len(s.match.introducers())-1, playerNeighbours)
	switch {
	case s.match.cfg.Shield:
		return relays < listed
	case s.node.host.Hidden() && listed == 0 && !s.visits.nearby:
		return spectators < min(hostCircuits, max(s.visits.audience, 1))
	}
	return spectators < playerNeighbours
}

// leaveCrowded lets go of an introducer that took us in need, once the need has
// passed. It returns how many introducers are still neighbours.
func (s *Swarm) leaveCrowded(now time.Time, spectators int) (linked int) {
	stay := min(3*time.Second<<min(s.visits.trouble, 8), time.Minute)
	for _, n := range s.neighbours {
		switch {
		case !n.introducer:
		case s.role == Spectator && n.crowded && spectators >= 2 && now.Sub(n.since) > stay && !s.carries(n):
			s.drop(n)
		default:
			linked++
		}
	}
	return linked
}

// pickIntroducer returns one that is not a neighbour yet. A spectator prefers the
// relays, which are there to spare the host; a relay wants the host and a few relays.
func (s *Swarm) pickIntroducer() (peer.AddrInfo, bool) {
	var choices []peer.AddrInfo
	linked := 0
	for _, to := range s.match.introducers() {
		if n := s.neighbours[to.ID]; n == nil {
			choices = append(choices, to)
		} else if n.dialled && to.ID != s.match.host.ID {
			linked++
		}
	}
	for _, to := range choices {
		enough := s.role == Relay && linked >= relayLinks && to.ID != s.match.host.ID
		// After a failure every other introducer gets its chance, the host too.
		passed := s.visits.failed != "" && len(choices) > 1 && (to.ID == s.visits.failed || rand.N(2) == 0)
		if !enough && !passed {
			return to, true
		}
	}
	if len(choices) == 0 || s.role == Relay && linked >= relayLinks && choices[len(choices)-1].ID != s.match.host.ID {
		return peer.AddrInfo{}, false
	}
	return choices[len(choices)-1], true
}

func (s *Swarm) visit(ctx context.Context, to peer.AddrInfo) {
	m := s.match
	// A player feeds a relay as it would a spectator: that may be the only peer it can
	// reach. The host has its blocks already.
	s.mu.Lock()
	onlyVisit := s.role == Player && (s.unannounced || to.ID == m.host.ID || len(s.neighbours) >= playerNeighbours)
	s.mu.Unlock()
	l, welcome, err := s.join(ctx, choice.Contact{ID: to.ID, Addrs: to.Addrs}, onlyVisit)
	m.visited(err, welcome.GetUnixMs())
	if err == nil {
		s.node.host.Observed(welcome.Observed, l.ip())
		if welcome.Watching == nil { // an old introducer knows only its share of one channel
			welcome.Watching = &welcome.Audience
		}
		m.hearCount(to.ID, *welcome.Watching)
		if s.role == Player && to.ID == m.host.ID {
			m.hearRelays(welcome.Relays)
		}
	} else {
		m.missCount(to.ID, err)
	}
	now := time.Now()

	s.mu.Lock()
	v := &s.visits
	var n *neighbour
	if v.failed = to.ID; err == nil {
		v.made, v.audience, v.orphaned, v.failed = v.made+1, int(min(welcome.Audience, maxAudience)), false, ""
		v.nearby = p2p.IsLocal(l.ip())
		n = s.welcomed(ctx, l, welcome, choice.Contact{ID: to.ID}, now)
		s.park(l.stream.Conn(), now)
	}
	interval := visitInterval(v.audience)
	v.busy, v.routine = false, now.Add(interval/2+rand.N(interval))
	s.wake.Ring()
	s.mu.Unlock()

	switch {
	case n != nil:
		s.converse(n)
	case err == nil:
		if !s.role.hides() {
			m.log.compare(l.stream.Conn(), welcome.LogHead)
		}
		l.Close()
	}
}
