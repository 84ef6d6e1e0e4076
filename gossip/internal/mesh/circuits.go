package mesh

import (
	"context"
	"crypto/ed25519"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A hidden player reaches a spectator outside its own network through a circuit: an
// introducer copies their bytes, which it cannot read, and the spectator sees only the
// introducer's address. Only the holder of a seat's key gets one, and only to a
// spectator of that swarm, so an introducer is nobody else's relay.

const (
	circuitTag = "delaycast/1/circuit"

	// What the host carries is its upload. So both of a seat's hostCircuits take keys, but
	// only one takes blocks, in place of one of the host's own children.
	hostCircuits = 2
	// A spectator has only news for a player. It may send backPerSecond bytes, after a
	// burst that covers the handshake.
	backPerSecond = 4 << 10
	backBurst     = 64 << 10
	// circuitSilence ends a circuit. Neighbours speak more often than that.
	circuitSilence = 2 * neighbour.Silence
)

// circuitRoom returns how many circuits of one seat an introducer carries.
func (m *Mesh) circuitRoom(introducer peer.ID) int {
	if introducer == m.session.Host.ID {
		return hostCircuits
	}
	return playerNeighbours
}

func (m *Mesh) circuitPart(caller, callee peer.ID) []byte {
	return slices.Concat([]byte(circuitTag), m.session.Match[:], []byte(caller), []byte(callee))
}

// A carrier counts the circuits that an introducer carries.
type carrier struct {
	mu   sync.Mutex
	open map[string]int // by the seat's key
}

// add changes a seat's count, unless that would take it over room.
func (c *carrier) add(seat []byte, delta, room int) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch count := c.open[string(seat)] + delta; {
	case count > room:
		return false
	case count == 0:
		delete(c.open, string(seat))
	default:
		c.open[string(seat)] = count
	}
	return true
}

// Carries reports whether the node carries a circuit for a seat.
func (m *Mesh) Carries(seat ed25519.PublicKey) bool {
	m.carrier.mu.Lock()
	defer m.carrier.mu.Unlock()
	return m.carrier.open[string(seat)] > 0
}

// ServeCircuit joins a player to a spectator, until either ends it or falls silent.
func (m *Mesh) ServeCircuit(l *line.Line) {
	s := m.session
	ctx, cancel := context.WithCancel(s.Tasks.Context())
	defer cancel()
	var request pb.PlayerCircuit
	if l.Receive(&request, line.MaxRequest) != nil {
		return
	}
	interval, leave := m.admitCircuit(l.Peer(), &request)
	if leave == nil {
		l.Refuse(false, "it carries only a few circuits, for the player of a play that it has")
		return
	}
	defer leave()
	far, err := m.openCircuit(ctx, l.Peer(), peer.ID(request.To))
	if err != nil {
		_ = l.Send(&pb.CalleeCircuit{}) // the player tries another either way
		return
	}
	spectator := s.Wrap(ctx, far, far)
	context.AfterFunc(ctx, func() {
		l.Abort()
		spectator.Abort()
	})
	if l.Send(&pb.CalleeCircuit{Opened: true}) != nil {
		return
	}
	l.SetPatience(circuitSilence)
	spectator.SetPatience(circuitSilence)
	s.Tasks.TryGo(func(context.Context) {
		defer cancel()
		l.Copy(ctx, spectator, rate.NewLimiter(backPerSecond, backBurst))
	})
	most := m.CircuitRate / interval.Seconds()
	spectator.Copy(ctx, l, rate.NewLimiter(rate.Limit(most), blocks.MaxBlock))
	l.Abort()
}

// admitCircuit returns the interval of the caller's plays, and nil if it gets no circuit.
func (m *Mesh) admitCircuit(caller peer.ID, request *pb.PlayerCircuit) (interval time.Duration, leave func()) {
	self, seat := m.session.P2P.ID(), request.SeatKey
	if !m.session.Role.Introduces() || len(seat) != ed25519.PublicKeySize || !ed25519.Verify(seat, m.circuitPart(caller, self), request.Signature) {
		return 0, nil
	}
	room := m.circuitRoom(self)
	if interval, ok := m.Plays.Interval(seat); ok && m.carrier.add(seat, 1, room) {
		return interval, func() { m.carrier.add(seat, -1, room) }
	}
	return 0, nil
}

// openCircuit reaches a spectator by what we know of it, never by the player's word.
func (m *Mesh) openCircuit(ctx context.Context, from, to peer.ID) (network.Stream, error) {
	c, known := m.book.Find(to)
	if !known || !c.Seen.IsValid() || !m.canCall(to) {
		return nil, line.ErrUnreachable
	}
	c.Via = ""
	if _, err := m.reach(ctx, c); err != nil {
		m.book.Unreachable(to, time.Now())
		return nil, err
	}
	return m.session.P2P.OpenCircuit(ctx, from, to)
}

// canCall reports whether a peer is within reach: a host behind a front dials nobody.
func (m *Mesh) canCall(id peer.ID) bool {
	return !m.session.P2P.Fronted() || m.session.P2P.Connected(id)
}
