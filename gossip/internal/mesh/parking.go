package mesh

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A spectator that cannot be dialled and has room for neighbours parks with an
// introducer: it keeps a line open, so that others can reach it through a circuit
// and punch a hole from there. It leaves when it has enough, and another takes its
// place. So an introducer holds a few idle connections, not one for each spectator.

const (
	// hostParking and relayParking spectators of one swarm are parked at once.
	hostParking  = 32
	relayParking = 256
	// lonely is how long a spectator with a public address waits for neighbours
	// before it concludes that a firewall is in the way.
	lonely = 2 * time.Second
)

// A parker is a spectator's part in this.
type parker struct {
	mesh *Mesh

	mu      sync.Mutex
	waiting bool // it is parked, or about to be
	at      peer.ID
	leave   context.CancelFunc
	bar     choice.Bar
}

// step parks with an introducer that is a neighbour, or leaves.
func (p *parker) step(now time.Time) {
	if p.mesh.session.Role != session.Spectator {
		return
	}
	p.mu.Lock()
	if p.waiting && !p.wantsCallers(p.at) {
		p.leave()
	}
	p.mu.Unlock()
	for _, n := range p.mesh.Neighbours.All() {
		if n.Introducer {
			p.park(n.Line().Conn(), now)
		}
	}
}

// wantsCallers reports whether to be parked at an introducer. Its own neighbours
// stay, since that costs nothing, so a player always finds somebody.
func (p *parker) wantsCallers(at peer.ID) bool {
	s, neighbours := p.mesh.session, p.mesh.Neighbours
	all, _ := neighbours.Spectators()
	return s.Role == session.Spectator && !s.Dialable.Load() && (all < 2*wantDialled || neighbours.All()[at] != nil)
}

// park parks with the introducer at the end of conn, if there is reason to.
func (p *parker) park(conn network.Conn, now time.Time) {
	s, neighbours, at := p.mesh.session, p.mesh.Neighbours, conn.RemotePeer()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.waiting || p.bar.Holds(now) || !p.wantsCallers(at) {
		return
	}
	if all, _ := neighbours.Spectators(); !s.P2P.BehindNAT() && (all >= 2 && neighbours.All()[at] == nil || now.Sub(neighbours.Since) < lonely) {
		return
	}
	ctx, leave := context.WithTimeout(s.Tasks.Context(), p2p.ReservationTime-time.Minute)
	p.at, p.leave = at, leave
	p.waiting = s.Tasks.TryGo(func(context.Context) {
		defer leave()
		p.stay(ctx, conn)
		p.mu.Lock()
		defer p.mu.Unlock()
		p.waiting = false
		p.bar.Fail(time.Now(), time.Second, time.Minute)
	})
}

func (p *parker) stay(ctx context.Context, conn network.Conn) {
	s := p.mesh.session
	l, err := s.Open(ctx, conn, line.Park, p.mesh.Neighbours.Channel)
	if err != nil {
		return
	}
	defer l.Abort()
	if l.Send(&pb.Parking{}) == nil && l.Receive(&pb.Parking{}, line.MaxRequest) == nil &&
		s.P2P.Reserve(ctx, conn.RemotePeer()) == nil && l.Send(&pb.Parking{}) == nil {
		l.AwaitEnd()
	}
}

// ServePark keeps a spectator parked, for as long as it stays.
func (m *Mesh) ServePark(l *line.Line) {
	if l.Receive(&pb.Parking{}, line.MaxRequest) != nil {
		return
	}
	defer m.parked.Add(-1)
	if m.parked.Add(1) > map[session.Role]int32{session.Host: hostParking, session.Relay: relayParking}[m.session.Role] {
		l.Refuse(false, "it has no room to park")
		return
	}
	defer m.session.P2P.AllowReservation(l.Peer())()
	if l.Send(&pb.Parking{}) != nil || l.Receive(&pb.Parking{}, line.MaxRequest) != nil {
		return
	}
	c := choice.Contact{ID: l.Peer(), Seen: l.IP()}
	m.book.Park(c, true, time.Now())
	defer func() { m.book.Park(c, false, time.Now()) }()
	// Those who depend on us are told at once, so that they can stop.
	told := 0
	for _, n := range m.Neighbours.All() {
		if n.ID != c.ID && !n.Introducer && told < wantDialled {
			told++
			n.OwePeers.Store(true)
			n.Wake()
		}
	}
	l.AwaitEnd()
}
