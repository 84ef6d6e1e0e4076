package mesh

import (
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// refer returns peers to tell the other end of l about. One that is hidden gets no way
// to a stranger but our circuits, so that a player too old to know better dials none.
func (m *Mesh) refer(l *line.Line, hidden bool, now time.Time) []*pb.Peer {
	s := m.session
	count := referrals
	if s.Role == session.Spectator {
		count /= 2
	}
	asker, at, neighbours := l.Peer(), l.IP(), m.Neighbours.All()
	addrs := func(c choice.Contact) [][]byte {
		shared := p2p.Shareable(c.Addrs, c.Seen, at)
		if hidden {
			shared = p2p.Local(shared)
		}
		return p2p.Encode(shared)
	}
	var peers []*pb.Peer
	for _, c := range m.book.Sample(count, now, func(c choice.Contact) bool {
		byCircuit := c.Parked || hidden && s.Role.Introduces() && (c.Dialable && m.canCall(c.ID) || neighbours[c.ID] != nil)
		return c.ID != asker && !c.Page && (byCircuit || len(addrs(c)) > 0)
	}) {
		peers = append(peers, &pb.Peer{Id: []byte(c.ID), Addrs: addrs(c), Dialable: c.Dialable, Roomy: c.Roomy, Parked: c.Parked && !c.Dialable && !hidden})
	}
	return peers
}

// hear takes in the peers that the other end of l named.
func (m *Mesh) hear(l *line.Line, peers []*pb.Peer, now time.Time) {
	s := m.session
	hidden, introducer := s.P2P.Hidden(), s.IsIntroducer(l.Peer())
	if len(peers) == 0 || m.byCircuit(l) { // a stranger knows nothing of our network
		return
	}
	ours := s.P2P.Own()
	for _, p := range peers[:min(len(peers), referrals)] {
		id, err := peer.IDFromBytes(p.Id)
		if err != nil || id == s.P2P.ID() || s.IsIntroducer(id) {
			continue
		}
		c := choice.Contact{ID: id, Addrs: p2p.Plausible(p2p.Decode(p.Addrs, l.IP()), l.IP(), ours), Dialable: p.Dialable, Roomy: p.Roomy}
		if hidden {
			c.Addrs = p2p.Local(c.Addrs)
			c.Dialable = len(c.Addrs) > 0 // those on our own network come first
		}
		if introducer && (p.Parked || hidden) {
			c.Via = l.Peer()
		}
		if len(c.Addrs) > 0 || c.Via != "" {
			m.book.Hear(c, now)
		}
	}
	m.Neighbours.Review.Ring()
}

// peerNews is what neighbours tell each other of peers, and of themselves.
type peerNews struct {
	mesh *Mesh
	with *neighbour.Neighbour
	// Only Hear uses these.
	contact    choice.Contact
	referredAt time.Time
	// Only Tell uses these.
	toldDialable, toldRoomy bool
}

func (p *peerNews) Hear(news *pb.News) error {
	m, now := p.mesh, time.Now()
	if news.Roomy != nil {
		p.contact.Roomy = *news.Roomy
	}
	if p.contact.Dialable = p.contact.Dialable || news.Dialable; len(p.contact.Addrs) > 0 || p.contact.Page {
		m.book.Meet(p.contact, now, neighbourLease)
	}
	// A player names no peers: it would be naming its own neighbours.
	if news.AskPeers && !m.session.Role.Hides() && now.Sub(p.referredAt) >= time.Second {
		p.referredAt = now
		p.with.OwePeers.Store(true)
		p.with.Wake()
	}
	m.hear(p.with.Line(), news.Peers, now)
	return nil
}

func (p *peerNews) Tell(news *pb.News, sending bool) bool {
	n := p.with
	if sending && n.Shares { // its heartbeats may come in another channel
		p.mesh.book.Renew(n.ID, time.Now().Add(neighbourLease))
	}
	if sending && p.mesh.Neighbours.Appetite(time.Now()).Roomy != p.toldRoomy {
		p.toldRoomy = !p.toldRoomy
		news.Roomy = new(p.toldRoomy)
	}
	if n.Dialled && !p.toldDialable && p.mesh.session.Dialable.Load() {
		news.Dialable, p.toldDialable = true, true
	}
	if n.OwePeers.Swap(false) {
		news.Peers = p.mesh.refer(n.Line(), n.Hidden, time.Now())
	}
	news.AskPeers = n.AskPeers.Swap(false)
	return news.Dialable || news.AskPeers || len(news.Peers) > 0
}

func (*peerNews) End() {}
