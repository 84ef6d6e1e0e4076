package gossip

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// This file keeps a swarm's set of neighbours: whom to dial, to accept and to drop.

const (
	// dialGrace is how long a dial counts as a neighbour. Most peers cannot be
	// dialled, so after that another is tried beside it.
	dialGrace = 400 * time.Millisecond
	// starveMemory is how long the extra neighbours are kept after trouble.
	starveMemory = 5 * time.Second
	// neighbourLease is how long a peer is vouched for after it was last heard.
	neighbourLease = 2 * silence
)

func (s *Swarm) neighbourRoom() room {
	switch s.role {
	case Host:
		return room{6, 1024}
	case Player:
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
	case s.role == Player && s.hidden:
		return 0
	case s.role == Player:
		return playerNeighbours - all
	case s.role == Host:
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
		c, ok := s.book.Next(now, func(id peer.ID) bool {
			_, busy := s.dialling[id]
			return busy || s.neighbours[id] != nil
		})
		if !ok {
			s.askForPeers(now)
			return
		}
		s.dialling[c.ID] = now
		s.match.tasks.run(func(ctx context.Context) { s.befriend(ctx, c) })
	}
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

// carries reports whether blocks are flowing between us and n.
func (s *Swarm) carries(n *neighbour) bool {
	for _, f := range s.feeds {
		if f.children[n] != nil || f.fetches[n] != nil || f.parent != nil && f.parent.Current() == n {
			return true
		}
	}
	return false
}

func (s *Swarm) askForPeers(now time.Time) {
	if s.askedPeers.Holds(now) || len(s.neighbours) == 0 {
		return
	}
	s.askedPeers.Fail(now, time.Second, time.Minute)
	for _, n := range s.neighbours {
		n.askPeers = !n.player
		n.wake.ring()
	}
}

// befriend dials a peer and, if it accepts, is its neighbour until that ends.
func (s *Swarm) befriend(ctx context.Context, c choice.Contact) {
	l, welcome, err := s.join(ctx, peer.AddrInfo{ID: c.ID, Addrs: c.Addrs}, false)
	now := time.Now()
	s.mu.Lock()
	delete(s.dialling, c.ID)
	s.wake.ring()
	var n *neighbour
	if _, refused := errors.AsType[*Refusal](err); refused {
		s.book.Rest(c.ID, now, shortestLease)
	} else if err != nil {
		s.book.Unreachable(c.ID, now)
	} else {
		c.Seen, c.Dialable = l.ip(), true
		s.book.Meet(c, now, neighbourLease)
		s.book.Rest(c.ID, now, 2*time.Second)
		n = s.welcomed(ctx, l, welcome, c, now)
	}
	s.mu.Unlock()
	if n != nil {
		s.converse(n)
	} else if l != nil {
		l.Close()
	}
}

// join asks a peer for a place, or with visit only for its peers.
func (s *Swarm) join(ctx context.Context, to peer.AddrInfo, visit bool) (*Line, *pb.CalleeWelcome, error) {
	l, err := s.match.dial(ctx, to, laneMesh, s.channel)
	if err != nil {
		return nil, nil, err
	}
	request := &pb.CallerJoin{Visit: visit, Player: s.role == Player, Needy: true}
	if s.role == Spectator {
		request.Addrs, request.Dialable = p2p.Encode(s.node.addrs()), s.node.dialable.Load()
		s.mu.Lock()
		request.Needy = s.needy(to.ID, time.Now())
		s.mu.Unlock()
	}
	var welcome pb.CalleeWelcome
	if err = l.Send(request); err == nil {
		err = l.Receive(&welcome, maxControl)
	}
	if err != nil {
		l.abort()
		return nil, nil, err
	}
	return l, &welcome, nil
}

// needy reports whether a full peer should take us all the same. A newcomer tries
// the peers that an introducer names before it leans on the introducer itself.
func (s *Swarm) needy(of peer.ID, now time.Time) bool {
	all, _ := s.spectators()
	if now.Sub(s.starvedAt) < stuck {
		return true
	}
	if of == s.match.host.ID {
		return all < 2 && s.visits.made > 0
	}
	return all < 2 || all < wantDialled && s.visits.made > 1
}

// welcomed takes in a peer's answer, and returns the new neighbour if there is one.
func (s *Swarm) welcomed(ctx context.Context, l *Line, w *pb.CalleeWelcome, c choice.Contact, now time.Time) *neighbour {
	s.hear(l, w.Peers, now)
	if !w.Accepted {
		return nil
	}
	n := s.newNeighbour(ctx, l, c, now)
	n.dialled, n.crowded, n.logHead = true, w.Crowded, w.LogHead
	if !s.add(n, now) {
		return nil
	}
	return n
}

// serveJoin answers a peer that asks for a place.
func (s *Swarm) serveJoin(ctx context.Context, l *Line) {
	var request pb.CallerJoin
	if l.Receive(&request, maxControl) != nil {
		return
	}
	if s.role == Player {
		l.Refuse(false, "it takes no callers")
		return
	}
	if l.peer() != s.match.host.ID && l.stream.Conn().Stat().Direction == inbound {
		s.node.dialable.Store(true)
	}
	c := choice.Contact{ID: l.peer(), Addrs: p2p.Decode(request.Addrs, l.ip()), Seen: l.ip(), Dialable: request.Dialable}
	welcome := &pb.CalleeWelcome{LogHead: s.match.log.number()}
	now, lease := time.Now(), neighbourLease

	s.mu.Lock()
	welcome.Peers = s.refer(l, now)
	if s.role == Host {
		audience := s.audience(now)
		welcome.Audience, welcome.UnixMs = uint32(audience), s.node.now().UnixMilli()
		lease = 2 * visitInterval(audience)
	} else {
		c.Addrs = p2p.Plausible(c.Addrs, l.ip(), s.node.addrs())
	}
	if len(request.Addrs) > 0 {
		s.book.Meet(c, now, lease)
	}
	room, taken := s.neighbourRoom(), len(s.neighbours)
	if s.neighbours[c.ID] != nil {
		taken--
	}
	var n *neighbour
	if !request.Visit && (taken < room.usual || request.Needy && taken < room.most) {
		n = s.newNeighbour(ctx, l, c, now)
		n.player = request.Player
		welcome.Accepted, welcome.Crowded = s.add(n, now), taken >= room.usual
	}
	s.mu.Unlock()

	if err := l.Send(welcome); welcome.Accepted {
		if err != nil {
			n.cancel()
		}
		s.converse(n)
	}
}

// refer returns peers to tell the other end of l about.
func (s *Swarm) refer(l *Line, now time.Time) []*pb.Peer {
	count := referrals
	if s.role == Spectator {
		count /= 2
	}
	var peers []*pb.Peer
	for _, c := range s.book.Sample(count, now, l.peer()) {
		if addrs := p2p.Shareable(c.Addrs, c.Seen, l.ip()); len(addrs) > 0 {
			peers = append(peers, &pb.Peer{Id: []byte(c.ID), Addrs: p2p.Encode(addrs), Dialable: c.Dialable})
		}
	}
	return peers
}

// hear takes in the peers that the other end of l named.
func (s *Swarm) hear(l *Line, peers []*pb.Peer, now time.Time) {
	if len(peers) == 0 {
		return
	}
	ours := s.node.addrs()
	for _, p := range peers[:min(len(peers), referrals)] {
		id, err := peer.IDFromBytes(p.Id)
		if err != nil || slices.Contains([]peer.ID{s.node.host.ID(), s.match.host.ID}, id) {
			continue
		}
		if addrs := p2p.Plausible(p2p.Decode(p.Addrs, l.ip()), l.ip(), ours); len(addrs) > 0 {
			s.book.Hear(choice.Contact{ID: id, Addrs: addrs, Dialable: p.Dialable}, now)
		}
	}
	s.wake.ring()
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
	n.wake.ring()
	s.wake.ring()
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
	s.wake.ring()
}
