package mesh

import (
	"cmp"
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// relayLinks is how many other relays a relay dials, so that their audiences stay
// joined while the host is down.
const relayLinks = 2

// volunteerSpacing is the least time between those who offer the host their uplink.
const volunteerSpacing = 100 * time.Millisecond

// A visitor calls on an introducer: to be listed, to learn of peers, and to be served by it
// when nobody else will.
type visitor struct {
	mesh *Mesh
	// answered says that a visit has been.
	answered atomic.Bool
	// listedDialable says that an introducer has been told that we can be dialled.
	listedDialable atomic.Bool
	// orphaned says that an introducer was a neighbour and went silent. If it has
	// restarted, it knows nobody until its old neighbours come back.
	orphaned atomic.Bool

	mu       sync.Mutex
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
	// nearby says that the last introducer is on our own network, as its spectators may be.
	nearby bool
	// volunteerAt is when we offer the host our uplink, which we do once.
	volunteerAt time.Time
}

func visitInterval(audience int) time.Duration {
	return max(shortestLease, time.Duration(audience)*visitSpacing)
}

// step returns how soon it should run again.
func (v *visitor) step(now time.Time) time.Duration {
	m, s := v.mesh, v.mesh.session
	v.mu.Lock()
	defer v.mu.Unlock()
	if s.Role == session.Host || v.busy {
		return neighbour.Asleep
	}
	all, _ := m.Neighbours.Spectators()
	linked := v.leaveCrowded(now, all)
	recording := s.Role == session.Player && !m.Plays.Empty()
	if v.troubleAt.IsZero() && now.Sub(v.last) > time.Minute {
		v.trouble = 0
	}

	// Trouble that is ours alone is urgent. When a source stalls, every spectator
	// starves at once, so those visits are spread by the size of the audience.
	var spread, longest time.Duration
	switch {
	case s.Role == session.Relay,
		s.Role == session.Caster && linked == 0,
		s.Role == session.Player && !v.answered.Load(),
		recording && v.wantsNeighbours(all, linked),
		s.Role == session.Spectator && linked == 0 && (all < 2 || v.orphaned.Load()):
		spread, longest = 2*neighbour.Tick, 3*time.Second
	case m.Neighbours.Leaning(now):
		spread, longest = time.Duration(v.audience)*5*time.Millisecond, visitInterval(v.audience)/4
	default:
		v.troubleAt = time.Time{}
	}
	if longest > 0 && v.troubleAt.IsZero() {
		rest := min(time.Second<<min(v.trouble, 16), longest)
		v.troubleAt = now.Add(max(rest-now.Sub(v.last), 0) + rand.N(spread+1))
	}
	if v.volunteerAt.IsZero() && m.Neighbours.Appetite(now).Strong && len(s.Relays()) == 0 { // a relay is stronger
		v.volunteerAt = now.Add(rand.N(time.Duration(v.audience+1) * volunteerSpacing))
	}
	volunteers := v.volunteerAt.After(v.last) && !now.Before(v.volunteerAt)
	proved := s.Dialable.Load() && !v.listedDialable.Load() && v.failed == ""
	routine := s.Role == session.Spectator && linked == 0 && (proved || volunteers || !now.Before(v.routine) && m.Family.turn(now))
	// A hidden player looks in now and then, to learn of new relays and of spectators nearby.
	routine = routine || recording && s.P2P.Hidden() && !now.Before(v.routine)
	switch {
	case routine:
	case v.troubleAt.IsZero() && s.Role == session.Player && !recording:
		return neighbour.Asleep
	case v.troubleAt.IsZero():
		return neighbour.SlowTick
	case now.Before(v.troubleAt):
		return min(v.troubleAt.Sub(now), neighbour.SlowTick)
	}
	v.last, v.troubleAt = now, time.Time{}
	if to, ok := v.pickIntroducer(); ok {
		if v.busy = true; !routine {
			v.trouble++
		}
		s.Tasks.TryGo(func(ctx context.Context) { v.visit(ctx, to) })
	}
	return neighbour.SlowTick
}

// wantsNeighbours reports whether a player has fewer than a visit could give it.
func (v *visitor) wantsNeighbours(spectators, relays int) bool {
	s := v.mesh.session
	listed := min(len(s.CallOrder())-1, playerNeighbours)
	switch {
	case s.Shield:
		return relays < listed
	case s.P2P.Hidden() && listed == 0 && !v.nearby:
		return spectators < min(hostCircuits, max(v.audience, 1))
	}
	return spectators < playerNeighbours
}

// leaveCrowded lets go of an introducer that took us in need, once the need has
// passed. It returns how many introducers are still neighbours.
func (v *visitor) leaveCrowded(now time.Time, spectators int) (linked int) {
	s := v.mesh.session
	stay := min(3*time.Second<<min(v.trouble, 8), time.Minute)
	strained := v.mesh.Neighbours.Appetite(now).Seeks
	for _, n := range v.mesh.Neighbours.All() {
		switch {
		case !n.Introducer:
		case strained && now.Sub(n.UsefulAt()) < stay: // it is filling in
			linked++
		case s.Role == session.Spectator && n.Crowded && spectators >= 2 && now.Sub(n.Since) > stay && !n.Busy():
			v.mesh.Neighbours.Drop(n)
		default:
			linked++
		}
	}
	return linked
}

// pickIntroducer returns one that is not a neighbour yet. A spectator prefers the
// relays, which are there to spare the host; a relay wants the host and a few relays.
func (v *visitor) pickIntroducer() (peer.AddrInfo, bool) {
	s := v.mesh.session
	var choices []peer.AddrInfo
	linked := 0
	for _, to := range s.CallOrder() {
		if n := v.mesh.Neighbours.All()[to.ID]; n == nil {
			choices = append(choices, to)
		} else if n.Dialled && to.ID != s.Host.ID {
			linked++
		}
	}
	for _, to := range choices {
		enough := s.Role == session.Relay && linked >= relayLinks && to.ID != s.Host.ID
		// After a failure every other introducer gets its chance, the host too.
		passed := v.failed != "" && len(choices) > 1 && (to.ID == v.failed || rand.N(2) == 0)
		if !enough && !passed {
			return to, true
		}
	}
	if len(choices) == 0 || s.Role == session.Relay && linked >= relayLinks && choices[len(choices)-1].ID != s.Host.ID {
		return peer.AddrInfo{}, false
	}
	return choices[len(choices)-1], true
}

func (v *visitor) visit(ctx context.Context, to peer.AddrInfo) {
	m, s := v.mesh, v.mesh.session
	// A player feeds a relay as it would a spectator: that may be the only peer it can
	// reach. The host has its blocks already.
	onlyVisit := s.Role == session.Player && (!m.announced.Load() || to.ID == s.Host.ID || len(m.Neighbours.All()) >= playerNeighbours)
	l, welcome, err := m.join(ctx, choice.Contact{ID: to.ID, Addrs: to.Addrs}, onlyVisit)
	s.Contact.Record(err, welcome.GetUnixMs(), s.Now())
	now := time.Now()
	if err != nil {
		m.Census.Miss(to.ID, err)
		v.finish(0, now, func() { v.failed = to.ID })
		return
	}
	s.P2P.Observed(welcome.Observed, l.IP())
	// An old introducer knows only its share of one channel.
	m.Census.Take(to.ID, *cmp.Or(welcome.Watching, &welcome.Audience))
	if s.Role == session.Player && to.ID == s.Host.ID {
		var relays []session.Peer
		for _, relay := range welcome.Relays[:min(len(welcome.Relays), referrals)] {
			relays = append(relays, session.Peer{Key: relay.Key, Addrs: relay.Addrs})
		}
		s.SetRelays(relays)
	}
	v.answered.Store(true)
	v.orphaned.Store(false)
	n := m.welcomed(l, welcome, false, now)
	m.parker.park(l.Conn(), now)
	v.finish(welcome.Listed, now, func() {
		v.audience, v.failed, v.nearby = int(min(welcome.Audience, census.MaxAudience)), "", p2p.IsLocal(l.IP())
	})
	if n != nil {
		m.converse(n, choice.Contact{ID: to.ID})
		return
	}
	if !s.Role.Hides() {
		m.Log.Compare(l.Conn(), welcome.LogHead)
	}
	l.Close()
}

// finish records how a visit went, and sets the time of the next.
func (v *visitor) finish(listed uint32, now time.Time, record func()) {
	v.mu.Lock()
	defer v.mu.Unlock()
	record()
	interval := visitInterval(v.audience)
	v.busy, v.routine = false, now.Add(interval/2+rand.N(interval))
	v.mesh.Family.visited(listed, v.routine)
	v.mesh.Neighbours.Review.Ring()
}
