package gossip

import (
	"context"
	"crypto/ed25519"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/upload"
)

// A hidden player reaches a spectator outside its own network through a circuit: an
// introducer copies their bytes, which it cannot read, and the spectator sees only the
// introducer's address. Only the holder of a seat's key gets one, and only to a
// spectator of that swarm, so an introducer is nobody else's relay.

const (
	laneCircuit = "circuit"
	circuitTag  = "delaycast/1/circuit"

	// What the host carries is its upload. So both of a seat's hostCircuits take keys, but
	// only one takes blocks, in place of one of the host's own children.
	hostCircuits = 2
	// A spectator has only news for a player. It may send backPerSecond bytes, after a
	// burst that covers the handshake.
	backPerSecond = 4 << 10
	backBurst     = 64 << 10
)

// circuits is a swarm's part in this.
type circuits struct {
	carried map[string]int     // on an introducer, by the seat's key
	routes  map[peer.ID]*route // on a player, by introducer
}

// A route is a player's use of one introducer.
type route struct {
	open int
	bar  choice.Bar
}

// circuitRoom returns how many circuits of one seat an introducer carries.
func (m *Match) circuitRoom(introducer peer.ID) int {
	if introducer == m.host.ID {
		return hostCircuits
	}
	return playerNeighbours
}

func (s *Swarm) circuitPart(caller, callee peer.ID) []byte {
	return slices.Concat([]byte(circuitTag), s.match.cfg.ID[:], []byte(caller), []byte(callee))
}

// routeFree reports whether a player may ask an introducer for another circuit.
func (s *Swarm) routeFree(via peer.ID, now time.Time) bool {
	r := s.circuits.routes[via]
	return via != "" && s.match.cfg.SeatKey != nil && len(s.feeds) > 0 && (r == nil || r.open < s.match.circuitRoom(via) && !r.bar.Holds(now))
}

// takeRoute returns nil unless the route is free.
func (s *Swarm) takeRoute(via peer.ID, now time.Time) *route {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.routeFree(via, now) {
		return nil
	}
	if s.circuits.routes[via] == nil {
		s.circuits.routes[via] = &route{}
	}
	s.circuits.routes[via].open++
	return s.circuits.routes[via]
}

// reachByCircuit connects a player to a spectator that an introducer has named.
func (s *Swarm) reachByCircuit(ctx context.Context, to peer.ID, via peer.AddrInfo) (network.Conn, error) {
	r := s.takeRoute(via.ID, time.Now())
	if r == nil {
		return nil, errLater
	}
	l, opened, err := s.askForCircuit(ctx, to, via)
	release := sync.OnceFunc(func() {
		if l != nil {
			l.abort()
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		if r.open--; err == nil {
			r.bar = choice.Bar{}
		} else if refusal, ok := errors.AsType[*Refusal](err); ok && refusal.Final { // it is too old
			r.bar.Rest(time.Now(), 10*time.Minute)
		} else {
			r.bar.Fail(time.Now(), time.Second, silence)
		}
		s.wake.Ring()
	})
	if err != nil {
		release()
		return nil, errLater // it is not the spectator's fault
	}
	if !opened {
		release()
		return nil, ErrUnreachable
	}
	l.source.patience = 2 * silence // neighbours speak more often than that
	return s.node.host.DialThrough(ctx, to, via.ID, pipe{l.stream, l, release})
}

func (s *Swarm) askForCircuit(ctx context.Context, to peer.ID, via peer.AddrInfo) (l *Line, opened bool, err error) {
	conn, err := s.node.connect(ctx, via)
	if err != nil {
		return nil, false, err
	}
	if l, err = s.match.open(ctx, conn, laneCircuit, s.channel); err != nil {
		return nil, false, err
	}
	key := s.match.cfg.SeatKey
	request := &pb.PlayerCircuit{To: []byte(to), SeatKey: key[ed25519.SeedSize:], Signature: ed25519.Sign(key, s.circuitPart(conn.LocalPeer(), via.ID))}
	var answer pb.CalleeCircuit
	// The introducer may have a dial and a call to wait for. Giving up early would close
	// the connection that our plays are delivered on.
	l.source.patience = 3 * answerTimeout
	if err = l.Send(request); err == nil {
		err = l.Receive(&answer, maxHello)
	}
	return l, answer.Opened, err
}

// A pipe is a line whose frames have ended, and whose bytes are now a circuit's.
type pipe struct {
	network.Stream
	line    *Line
	release func()
}

func (p pipe) Read(b []byte) (int, error)  { return p.line.in.Read(b) }
func (p pipe) Write(b []byte) (int, error) { return p.line.out.Write(b) }

func (p pipe) Close() error {
	p.release()
	return nil
}

// serveCircuit joins a player to a spectator, until either ends it or falls silent.
func (s *Swarm) serveCircuit(ctx context.Context, l *Line) {
	var request pb.PlayerCircuit
	if l.Receive(&request, maxHello) != nil {
		return
	}
	interval, leave := s.admitCircuit(l.peer(), &request)
	if leave == nil {
		l.Refuse(false, "it carries only a few circuits, for the player of a play that it has")
		return
	}
	defer leave()
	far, err := s.openCircuit(ctx, l.peer(), peer.ID(request.To))
	if err != nil {
		_ = l.Send(&pb.CalleeCircuit{}) // the player tries another either way
		return
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	spectator := s.node.newLine(ctx, far, far)
	context.AfterFunc(ctx, func() {
		l.abort()
		spectator.abort()
	})
	if l.Send(&pb.CalleeCircuit{Opened: true}) != nil {
		return
	}
	s.match.tasks.TryGo(func(context.Context) {
		defer cancel()
		s.carry(ctx, l, spectator, rate.NewLimiter(backPerSecond, backBurst))
	})
	most := creditPerBlock * blocks.MaxBlock / interval.Seconds()
	s.carry(ctx, spectator, l, rate.NewLimiter(rate.Limit(most), blocks.MaxBlock))
	l.abort()
}

// admitCircuit returns the interval of the caller's plays, and nil if it gets no circuit.
func (s *Swarm) admitCircuit(caller peer.ID, request *pb.PlayerCircuit) (interval time.Duration, leave func()) {
	self, seat := s.node.host.ID(), string(request.SeatKey)
	if !s.role.introduces() || len(seat) != ed25519.PublicKeySize || !ed25519.Verify(request.SeatKey, s.circuitPart(caller, self), request.Signature) {
		return 0, nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, f := range s.feeds {
		if string(f.play.SeatKey) == seat && s.circuits.carried[seat] < s.match.circuitRoom(self) {
			s.circuits.carried[seat]++
			return f.play.Interval, func() {
				s.mu.Lock()
				defer s.mu.Unlock()
				if s.circuits.carried[seat]--; s.circuits.carried[seat] == 0 {
					delete(s.circuits.carried, seat)
				}
			}
		}
	}
	return 0, nil
}

// openCircuit reaches a spectator by what we know of it, never by the player's word.
func (s *Swarm) openCircuit(ctx context.Context, from, to peer.ID) (network.Stream, error) {
	s.mu.Lock()
	c, known := s.book.Find(to)
	s.mu.Unlock()
	if !known || !c.Seen.IsValid() {
		return nil, ErrUnreachable
	}
	c.Via = ""
	if _, err := s.reach(ctx, c); err != nil {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.book.Unreachable(to, time.Now())
		return nil, err
	}
	return s.node.host.OpenCircuit(ctx, from, to)
}

// carry copies one direction of a circuit, within its own limit and the node's cap.
func (s *Swarm) carry(ctx context.Context, to, from *Line, limit *rate.Limiter) {
	from.source.patience = 2 * silence
	_, _ = io.CopyBuffer(writerFunc(func(b []byte) (int, error) { // it ends only in an error
		if err := errors.Join(limit.WaitN(ctx, len(b)), s.node.budget.Live(ctx, len(b))); err != nil {
			return 0, err
		}
		return len(b), to.write(b)
	}), struct{ io.Reader }{from.in}, make([]byte, upload.Turn))
}
