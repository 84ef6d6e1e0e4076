package gossip

import (
	"context"
	"math/rand/v2"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
)

// visits is when a node calls on an introducer: to be listed, to learn of peers,
// and to be served by it when nobody else will.
type visits struct {
	made     int // how many were answered
	audience int
	busy     bool
	last     time.Time
	// routine is when the next visit is due even if all is well.
	routine time.Time
	// trouble counts visits since all was last well. Each doubles the wait for the
	// next, and the time that we stay with a crowded introducer.
	trouble int
	// troubleAt is when the next visit on account of trouble is due; zero if none is.
	troubleAt time.Time
	// orphaned says that the introducer was a neighbour and went silent. If it has
	// restarted, it knows nobody until its old neighbours come back.
	orphaned bool
}

func visitInterval(audience int) time.Duration {
	return max(shortestLease, time.Duration(audience)*visitSpacing)
}

func (s *Swarm) tendVisits(now time.Time, starving bool) {
	v := &s.visits
	if s.role == Host || v.busy {
		return
	}
	all, _ := s.spectators()
	if host := s.neighbours[s.match.host.ID]; host != nil {
		stay := min(3*time.Second<<min(v.trouble, 8), time.Minute)
		if host.crowded && all >= 2 && now.Sub(host.since) > stay && !s.carries(host) {
			s.drop(host)
		}
		return
	}

	// Trouble that is ours alone is urgent. When a source stalls, every spectator
	// starves at once, so those visits are spread by the size of the audience.
	var spread, longest time.Duration
	switch {
	case s.role == Player && (v.made == 0 || len(s.feeds) > 0 && all < playerNeighbours), s.role == Spectator && all < 2, v.orphaned:
		spread, longest = 2*tick, 3*time.Second
	case starving:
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
	routine := s.role == Spectator && !now.Before(v.routine)
	if !routine && (v.troubleAt.IsZero() || now.Before(v.troubleAt)) {
		return
	}
	if !routine {
		v.trouble++
	}
	v.busy, v.last, v.troubleAt = true, now, time.Time{}
	s.match.tasks.run(s.visit)
}

func (s *Swarm) visit(ctx context.Context) {
	m := s.match
	l, welcome, err := s.join(ctx, m.host, s.role == Player)
	m.visited(err, welcome.GetUnixMs())
	now := time.Now()

	s.mu.Lock()
	v := &s.visits
	var n *neighbour
	if err == nil {
		v.made, v.audience, v.orphaned = v.made+1, min(int(welcome.Audience), 1<<20), false
		n = s.welcomed(ctx, l, welcome, choice.Contact{ID: m.host.ID}, now)
	}
	interval := visitInterval(v.audience)
	v.busy, v.routine = false, now.Add(interval/2+rand.N(interval))
	s.wake.ring()
	s.mu.Unlock()

	switch {
	case n != nil:
		s.converse(n)
	case err == nil:
		if s.role == Spectator && welcome.LogHead > m.log.number() {
			m.log.catchUp(l.stream.Conn())
		}
		l.Close()
	}
}
