package gossip

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// This file is the first exchange on the mesh lane. It is also the introduction:
// whoever is asked for a place names other peers, whether or not it has room.

// errLater reports a peer that was not tried, since the way to it is busy or has been failing.
var errLater = errors.New("it cannot be tried now")

// befriend dials a peer and, if it accepts, is its neighbour until that ends.
func (s *Swarm) befriend(ctx context.Context, c choice.Contact) {
	l, welcome, err := s.join(ctx, c, false)
	now := time.Now()
	s.mu.Lock()
	delete(s.dialling, c.ID)
	s.wake.Ring()
	var n *neighbour
	if _, refused := errors.AsType[*Refusal](err); refused {
		s.book.Rest(c.ID, now, shortestLease)
	} else if errors.Is(err, errLater) {
		s.book.Rest(c.ID, now, 2*time.Second)
	} else if err != nil {
		s.book.Unreachable(c.ID, now)
	} else {
		viaHost := s.node.host.Hidden() && c.Via == s.match.host.ID && p2p.Relayed(l.stream.Conn())
		c.Seen, c.Dialable, c.Via = l.ip(), welcome.Dialable, ""
		s.book.Meet(c, now, neighbourLease)
		s.book.Rest(c.ID, now, 2*time.Second)
		if n = s.welcomed(ctx, l, welcome, c, now); n != nil {
			n.viaHost = viaHost
		}
	}
	s.mu.Unlock()
	if n != nil {
		s.converse(n)
	} else if l != nil {
		l.Close()
	}
	if l != nil && s.node.host.Hidden() && p2p.Relayed(l.stream.Conn()) {
		_ = l.stream.Conn().Close() // so that the circuit can go to another; it may be closed already
	}
}

// join asks a peer for a place, or with visit only for its peers.
func (s *Swarm) join(ctx context.Context, to choice.Contact, visit bool) (*Line, *pb.CalleeWelcome, error) {
	conn, err := s.reach(ctx, to)
	if err != nil {
		return nil, nil, err
	}
	l, err := s.match.open(ctx, conn, laneMesh, s.channel)
	if err != nil {
		return nil, nil, err
	}
	request := &pb.CallerJoin{Visit: visit, Player: s.role.hides(), Direct: s.role == Player && s.match.cfg.Direct, Needy: true}
	if s.role == Spectator {
		addrs := s.node.addrs()
		if !s.match.isIntroducer(to.ID) { // which knows who shares our network
			addrs = p2p.Tellable(addrs, l.ip())
		}
		request.Addrs, request.Dialable = p2p.Encode(addrs), s.node.dialable.Load()
		s.mu.Lock()
		request.Needy = s.needy(to.ID, time.Now())
		s.visits.listedDialable = s.visits.listedDialable || request.Dialable && s.match.isIntroducer(to.ID)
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

// reach connects to a peer. If it is parked or we are hidden, it is dialled only on the
// local network or by [Swarm.probes], and otherwise reached through its introducer.
func (s *Swarm) reach(ctx context.Context, to choice.Contact) (network.Conn, error) {
	if to.Seen.IsValid() { // an introducer keeps addresses that only others can use
		to.Addrs = p2p.Plausible(slices.Clone(to.Addrs), to.Seen, s.node.host.Own())
	}
	via, introduced := s.match.introducer(to.Via)
	hidden := s.node.host.Hidden() && !s.match.isIntroducer(to.ID)
	if hidden {
		to.Addrs = p2p.Local(to.Addrs)
	}
	if !introduced {
		if !to.Dialable && !s.match.isIntroducer(to.ID) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, trialTime)
			defer cancel()
		}
		return s.node.connect(ctx, peer.AddrInfo{ID: to.ID, Addrs: to.Addrs})
	}
	near := p2p.Local(to.Addrs)
	if len(near) < len(to.Addrs) && s.probes() {
		near = to.Addrs
	}
	if len(near) > 0 {
		brief, cancel := context.WithTimeout(ctx, dialGrace)
		defer cancel()
		if conn, err := s.node.connect(brief, peer.AddrInfo{ID: to.ID, Addrs: near}); err == nil {
			return conn, nil
		}
	}
	if hidden {
		return s.reachByCircuit(ctx, to.ID, via)
	}
	s.mu.Lock()
	all, _ := s.spectators()
	barred := s.parking.punchBar.Holds(time.Now())
	s.mu.Unlock()
	if barred {
		return nil, errLater
	}
	hop, err := s.node.connect(ctx, via)
	if err != nil {
		return nil, err
	}
	defer s.node.conns.hold(hop)()
	// A circuit costs its relay as much as serving us would, so it is kept only by
	// one who has nobody else.
	conn, err := s.node.host.Punch(ctx, to.ID, via.ID, all == 0)
	s.mu.Lock()
	defer s.mu.Unlock()
	if err == nil && !p2p.Relayed(conn) {
		s.parking.punchBar = choice.Bar{}
	} else if err == nil || errors.Is(err, p2p.ErrNoHole) {
		s.parking.punchBar.Fail(time.Now(), time.Second, 5*time.Minute)
	}
	return conn, err
}

// needy reports whether a full peer should take us all the same. A newcomer tries
// the peers that an introducer names before it leans on the introducer itself.
func (s *Swarm) needy(of peer.ID, now time.Time) bool {
	all, _ := s.spectators()
	if s.starving(now) {
		return true
	}
	if s.match.isIntroducer(of) {
		return all < 2 && s.visits.made > 0
	}
	return all < wantDialled && s.refused
}

// welcomed takes in a peer's answer, and returns the new neighbour if there is one.
func (s *Swarm) welcomed(ctx context.Context, l *Line, w *pb.CalleeWelcome, c choice.Contact, now time.Time) *neighbour {
	s.hear(l, w.Peers, now)
	if !s.match.isIntroducer(c.ID) {
		s.refused = s.refused || !w.Accepted
	}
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
	dialled := s.node.host.Dialled(l.stream.Conn())
	c := choice.Contact{ID: l.peer(), Addrs: p2p.DecodeOwn(request.Addrs, l.ip()), Seen: l.ip(), Dialable: request.Dialable}
	welcome := &pb.CalleeWelcome{LogHead: s.match.log.number()}
	if request.Player && s.role == Host {
		welcome.Relays = s.match.someRelays()
	}
	if s.role.introduces() {
		welcome.Watching = new(s.match.headCount())
	}
	now, lease := time.Now(), neighbourLease
	hidden := request.Player && !request.Direct && !s.match.cfg.Direct

	s.mu.Lock()
	if dialled && !s.book.Tried(c.ID) && c.ID != s.match.host.ID {
		s.node.dialable.Store(true)
	}
	welcome.Peers, welcome.Dialable = s.refer(l, hidden, now), s.node.dialable.Load()
	if s.role.introduces() {
		audience := s.book.Vouched(now)
		welcome.Audience, welcome.UnixMs = uint32(audience), s.match.HostTime().UnixMilli()
		welcome.Observed = l.stream.Conn().RemoteMultiaddr().Bytes()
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
	if s.match.isIntroducer(c.ID) {
		taken = 0 // there is always room
	}
	var n *neighbour
	if !request.Visit && (taken < room.usual || request.Needy && taken < room.most) {
		n = s.newNeighbour(ctx, l, c, now)
		n.player, n.hidden = request.Player, hidden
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
