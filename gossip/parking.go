package gossip

import (
	"context"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A spectator that cannot be dialled and has room for neighbours parks with an
// introducer: it keeps a line open, so that others can reach it through a circuit
// and punch a hole from there. It leaves when it has enough, and another takes its
// place. So an introducer holds a few idle connections, not one for each spectator.

const (
	lanePark = "park"
	// hostParking and relayParking spectators of one swarm are parked at once.
	hostParking  = 32
	relayParking = 256
	// lonely is how long a spectator with a public address waits for neighbours
	// before it concludes that a firewall is in the way.
	lonely = 2 * time.Second
)

// parking is a swarm's part in this.
type parking struct {
	parked  int  // on an introducer
	waiting bool // on a spectator: it is parked, or about to be
	at      peer.ID
	leave   context.CancelFunc
	bar     choice.Bar
	// punchBar spares the introducers a node whose NAT lets no punch through.
	punchBar choice.Bar
	probed   bool
}

// probes reports whether to try a parked peer's public address before a punch. A peer
// also parks because nobody has dialled it yet, and a punch would never show that it can
// be. Most are behind a firewall all the same, so each spectator tries only one.
func (s *Swarm) probes() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	first := s.role == Spectator && !s.parking.probed
	s.parking.probed = true
	return first
}

// tendParking parks with an introducer that is a neighbour, or leaves.
func (s *Swarm) tendParking(now time.Time) {
	if p := &s.parking; p.waiting && !s.wantsCallers(p.at) {
		p.leave()
	}
	for _, n := range s.neighbours {
		if n.introducer {
			s.park(n.conn(), now)
		}
	}
}

// wantsCallers reports whether to be parked at an introducer. Its own neighbours
// stay, since that costs nothing, so a player always finds somebody.
func (s *Swarm) wantsCallers(at peer.ID) bool {
	all, _ := s.spectators()
	return s.role == Spectator && !s.node.dialable.Load() && (all < 2*wantDialled || s.neighbours[at] != nil)
}

// park parks with the introducer at the end of conn, if there is reason to.
func (s *Swarm) park(conn network.Conn, now time.Time) {
	p := &s.parking
	if p.waiting || p.bar.Holds(now) || !s.wantsCallers(conn.RemotePeer()) {
		return
	}
	if all, _ := s.spectators(); !s.node.host.BehindNAT() && (all >= 2 && s.neighbours[conn.RemotePeer()] == nil || now.Sub(s.since) < lonely) {
		return
	}
	var ctx context.Context
	ctx, p.leave = context.WithTimeout(s.match.tasks.Context(), p2p.ReservationTime-time.Minute)
	leave := p.leave
	p.at = conn.RemotePeer()
	p.waiting = s.match.tasks.TryGo(func(context.Context) {
		defer leave()
		s.stayParked(ctx, conn)
		s.mu.Lock()
		defer s.mu.Unlock()
		p.waiting = false
		p.bar.Fail(time.Now(), time.Second, time.Minute)
	})
}

func (s *Swarm) stayParked(ctx context.Context, conn network.Conn) {
	l, err := s.match.open(ctx, conn, lanePark, s.channel)
	if err != nil {
		return
	}
	defer l.abort()
	if l.Send(&pb.Parking{}) == nil && l.Receive(&pb.Parking{}, maxHello) == nil &&
		s.node.host.Reserve(ctx, conn.RemotePeer()) == nil && l.Send(&pb.Parking{}) == nil {
		l.awaitEnd()
	}
}

func (s *Swarm) servePark(l *Line) {
	if l.Receive(&pb.Parking{}, maxHello) != nil {
		return
	}
	room := map[Role]int{Host: hostParking, Relay: relayParking}[s.role]
	s.mu.Lock()
	s.parking.parked++
	full := s.parking.parked > room
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.parking.parked--
	}()
	if full {
		l.Refuse(false, "it has no room to park")
		return
	}
	defer s.node.host.AllowReservation(l.peer())()
	if l.Send(&pb.Parking{}) != nil || l.Receive(&pb.Parking{}, maxHello) != nil {
		return
	}
	list := func(parked bool) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.book.Park(choice.Contact{ID: l.peer(), Seen: l.ip()}, parked, time.Now())
		if !parked {
			return
		}
		// Those who depend on us are told at once, so that they can stop.
		told := 0
		for _, n := range s.neighbours {
			if n.id != l.peer() && !n.introducer && told < wantDialled {
				n.wantsPeers, told = true, told+1
				n.wake.Ring()
			}
		}
	}
	list(true)
	defer list(false)
	l.awaitEnd()
}
