package gossip

import (
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// This file is how peers name each other.

// refer returns peers to tell the other end of l about. One that is hidden gets no way
// to a stranger but our circuits, so that a player too old to know better dials none.
func (s *Swarm) refer(l *Line, hidden bool, now time.Time) []*pb.Peer {
	count := referrals
	if s.role == Spectator {
		count /= 2
	}
	asker, at := l.peer(), l.ip()
	addrs := func(c choice.Contact) [][]byte {
		shared := p2p.Shareable(c.Addrs, c.Seen, at)
		if hidden {
			shared = p2p.Local(shared)
		}
		return p2p.Encode(shared)
	}
	var peers []*pb.Peer
	for _, c := range s.book.Sample(count, now, func(c choice.Contact) bool {
		byCircuit := c.Parked || hidden && s.role.introduces() && (c.Dialable || s.neighbours[c.ID] != nil)
		return c.ID != asker && (byCircuit || len(addrs(c)) > 0)
	}) {
		peers = append(peers, &pb.Peer{Id: []byte(c.ID), Addrs: addrs(c), Dialable: c.Dialable, Parked: c.Parked && !c.Dialable && !hidden})
	}
	return peers
}

// hear takes in the peers that the other end of l named.
func (s *Swarm) hear(l *Line, peers []*pb.Peer, now time.Time) {
	hidden, introducer := s.node.host.Hidden(), s.match.isIntroducer(l.peer())
	if len(peers) == 0 || hidden && p2p.Relayed(l.stream.Conn()) { // a stranger knows nothing of our network
		return
	}
	ours := s.node.host.Own()
	for _, p := range peers[:min(len(peers), referrals)] {
		id, err := peer.IDFromBytes(p.Id)
		if err != nil || id == s.node.host.ID() || s.match.isIntroducer(id) {
			continue
		}
		c := choice.Contact{ID: id, Addrs: p2p.Plausible(p2p.Decode(p.Addrs, l.ip()), l.ip(), ours), Dialable: p.Dialable}
		if hidden {
			c.Addrs = p2p.Local(c.Addrs)
			c.Dialable = len(c.Addrs) > 0 // those on our own network come first
		}
		if introducer && (p.Parked || hidden) {
			c.Via = l.peer()
		}
		if len(c.Addrs) > 0 || c.Via != "" {
			s.book.Hear(c, now)
		}
	}
	s.wake.Ring()
}
