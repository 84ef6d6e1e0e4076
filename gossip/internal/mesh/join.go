package mesh

import (
	"context"
	"math"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// This file is the first exchange on the mesh lane. It is also the introduction:
// whoever is asked for a place names other peers, whether or not it has room.

// join asks a peer for a place, or with visit only for its peers.
func (m *Mesh) join(ctx context.Context, to choice.Contact, visit bool) (*line.Line, *pb.CalleeWelcome, error) {
	s := m.session
	conn, err := m.reach(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	l, err := s.Open(ctx, conn, line.Mesh, m.Neighbours.Channel)
	if err != nil {
		return nil, nil, err
	}
	request := &pb.CallerJoin{Visit: visit, Player: s.Role.Hides(), Direct: s.Role == session.Player && s.Direct, Needy: true, Shares: true}
	if s.Role == session.Spectator {
		addrs := s.P2P.Reachable()
		if !s.IsIntroducer(to.ID) { // which knows who shares our network
			addrs = p2p.Tellable(addrs, l.IP())
		}
		request.Addrs, request.Dialable = p2p.Encode(addrs), s.Dialable.Load()
		request.Needy, request.Strong = m.needy(to.ID, time.Now()), m.Neighbours.Appetite(time.Now()).Strong
		if request.Dialable && s.IsIntroducer(to.ID) {
			m.visitor.listedDialable.Store(true)
		}
	}
	var welcome pb.CalleeWelcome
	if err = l.Send(request); err == nil {
		err = l.Receive(&welcome, line.MaxControl)
	}
	if err != nil {
		l.Abort()
		return nil, nil, err
	}
	return l, &welcome, nil
}

// needy reports whether a full peer should take us all the same. A newcomer tries
// the peers that an introducer names before it leans on the introducer itself.
func (m *Mesh) needy(of peer.ID, now time.Time) bool {
	all, _ := m.Neighbours.Spectators()
	if m.Neighbours.Starved(now, neighbour.Stuck) {
		return true
	}
	if m.session.IsIntroducer(of) {
		return m.Neighbours.Leaning(now) || all < 2 && m.visitor.answered.Load()
	}
	return all < wantDialled && m.dialer.refused.Load()
}

// welcomed takes in a peer's answer, and returns the new neighbour if there is one.
func (m *Mesh) welcomed(l *line.Line, w *pb.CalleeWelcome, viaHost bool, now time.Time) (n *neighbour.Neighbour) {
	if w.Accepted {
		n, _ = m.Neighbours.Add(l, neighbour.Traits{Dialled: true, ViaHost: viaHost, Crowded: w.Crowded, Shares: w.Shares, LogHead: w.LogHead}, math.MaxInt)
	} else if !m.session.IsIntroducer(l.Peer()) {
		m.dialer.refused.Store(true)
	}
	m.hear(l, w.Peers, now)
	return n
}

// ServeJoin answers a peer that asks for a place.
func (m *Mesh) ServeJoin(l *line.Line) {
	s := m.session
	var request pb.CallerJoin
	if l.Receive(&request, line.MaxControl) != nil {
		return
	}
	if s.Role == session.Player {
		l.Refuse(false, "it takes no callers")
		return
	}
	traits := neighbour.Traits{Player: request.Player, Page: request.Page, Shares: request.Shares, Hidden: request.Player && !request.Direct && !s.Direct}
	c, welcome := m.introduce(l, &request, traits.Hidden, time.Now())
	var n *neighbour.Neighbour
	if room := m.room(c.ID); !request.Visit {
		if traits.Strong = request.Strong && m.wantsStrong(); traits.Strong {
			room.Usual = room.Most
		}
		limit, others := room.Usual, 0
		if request.Needy {
			limit = room.Most
		}
		n, others = m.Neighbours.Add(l, traits, limit)
		welcome.Accepted, welcome.Crowded = n != nil, n != nil && others >= room.Usual
	}
	if err := l.Send(welcome); n != nil {
		if err != nil {
			m.Neighbours.Drop(n)
		}
		m.converse(n, c)
	}
	m.Neighbours.Review.Ring() // the caller may be one to dial
}

// wantsStrong reports whether the node has a place left for one that spreads its blocks fast.
func (m *Mesh) wantsStrong() bool {
	left := strongPlaces
	for _, n := range m.Neighbours.All() {
		if n.Strong {
			left--
		}
	}
	return m.session.Role == session.Host && left > 0
}

// room returns how many neighbours the node may have when a peer asks for a place.
func (m *Mesh) room(caller peer.ID) neighbour.Room {
	switch s := m.session; {
	case s.IsIntroducer(caller):
		return neighbour.Room{Usual: math.MaxInt, Most: math.MaxInt}
	case s.Role == session.Host:
		return neighbour.Room{Usual: hostPlaces + m.Neighbours.Weak(time.Now()), Most: 1024}
	case s.Role == session.Relay:
		return neighbour.Room{Usual: 64, Most: 2048}
	}
	extra := m.Neighbours.Appetite(time.Now()).Room
	return neighbour.Room{Usual: 8 + extra, Most: 24 + extra}
}

// introduce lists a caller, and returns what it is told whether or not it gets a place.
func (m *Mesh) introduce(l *line.Line, request *pb.CallerJoin, hidden bool, now time.Time) (choice.Contact, *pb.CalleeWelcome) {
	s := m.session
	c := choice.Contact{ID: l.Peer(), Addrs: p2p.DecodeOwn(request.Addrs, l.IP()), Seen: l.IP(), Dialable: request.Dialable, Page: request.Page}
	if s.P2P.Dialled(l.Conn()) && !m.book.Tried(c.ID) && c.ID != s.Host.ID {
		s.Dialable.Store(true)
	}
	welcome := &pb.CalleeWelcome{LogHead: m.Log.Head(), Dialable: s.Dialable.Load(), Shares: true}
	if !request.Page { // it could dial none of them
		welcome.Peers = m.refer(l, hidden, now)
	}
	if request.Player && s.Role == session.Host { // its ticket may be older than the relays
		relays := s.Relays()
		for _, relay := range relays[:min(len(relays), 2*playerNeighbours)] {
			welcome.Relays = append(welcome.Relays, &pb.Relay{Key: relay.Key, Addrs: relay.Addrs})
		}
	}
	lease := neighbourLease
	if s.Role.Introduces() {
		audience := m.book.Vouched(now)
		welcome.Audience, welcome.Watching = uint32(audience), new(m.Census.Given())
		welcome.UnixMs, welcome.Observed = s.HostTime().UnixMilli(), l.Conn().RemoteMultiaddr().Bytes()
		lease = 2 * visitInterval(audience)
	} else {
		c.Addrs = p2p.Plausible(c.Addrs, l.IP(), s.P2P.Reachable())
	}
	if len(request.Addrs) > 0 || request.Page {
		m.book.Meet(c, now, lease)
	}
	if s.Role.Introduces() && request.Shares {
		welcome.Listed = m.Family.renew(c.ID, now.Add(lease))
	}
	return c, welcome
}
