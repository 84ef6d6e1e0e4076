package mesh

import (
	"context"
	"crypto/ed25519"
	"errors"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// routes are a hidden player's circuits.
type routes struct {
	mesh *Mesh

	mu      sync.Mutex
	through map[peer.ID]*route
}

// A route is a player's use of one introducer.
type route struct {
	open int
	bar  choice.Bar
}

// free reports whether the player may ask an introducer for another circuit.
func (rs *routes) free(via peer.ID, now time.Time) bool {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	return rs.freeLocked(via, now)
}

func (rs *routes) freeLocked(via peer.ID, now time.Time) bool {
	m, r := rs.mesh, rs.through[via]
	return via != "" && m.session.SeatKey != nil && !m.Plays.Empty() && (r == nil || r.open < m.circuitRoom(via) && !r.bar.Holds(now))
}

// take returns nil unless the route is free.
func (rs *routes) take(via peer.ID, now time.Time) *route {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if !rs.freeLocked(via, now) {
		return nil
	}
	if rs.through[via] == nil {
		rs.through[via] = &route{}
	}
	rs.through[via].open++
	return rs.through[via]
}

// reach connects a player to a spectator that an introducer has named.
func (rs *routes) reach(ctx context.Context, to peer.ID, via peer.AddrInfo) (network.Conn, error) {
	r := rs.take(via.ID, time.Now())
	if r == nil {
		return nil, errLater
	}
	l, opened, err := rs.ask(ctx, to, via)
	release := sync.OnceFunc(func() {
		if l != nil {
			l.Abort()
		}
		rs.mu.Lock()
		defer rs.mu.Unlock()
		if r.open--; err == nil {
			r.bar = choice.Bar{}
		} else if refusal, ok := errors.AsType[*line.Refusal](err); ok && refusal.Final { // it is too old
			r.bar.Rest(time.Now(), 10*time.Minute)
		} else {
			r.bar.Fail(time.Now(), time.Second, neighbour.Silence)
		}
		rs.mesh.Neighbours.Review.Ring()
	})
	if err != nil {
		release()
		return nil, errLater // it is not the spectator's fault
	}
	if !opened {
		release()
		return nil, line.ErrUnreachable
	}
	l.SetPatience(circuitSilence)
	return rs.mesh.session.P2P.DialThrough(ctx, to, via.ID, l.Pipe(release))
}

func (rs *routes) ask(ctx context.Context, to peer.ID, via peer.AddrInfo) (l *line.Line, opened bool, err error) {
	m, s := rs.mesh, rs.mesh.session
	if l, err = s.Call(ctx, via, line.Circuit, m.Neighbours.Channel); err != nil {
		return nil, false, err
	}
	key := s.SeatKey
	request := &pb.PlayerCircuit{To: []byte(to), SeatKey: key[ed25519.SeedSize:], Signature: ed25519.Sign(key, m.circuitPart(s.P2P.ID(), via.ID))}
	var answer pb.CalleeCircuit
	// The introducer may have a dial and a call to wait for. Giving up early would close
	// the connection that our plays are delivered on.
	l.SetPatience(3 * line.AnswerTimeout)
	if err = l.Send(request); err == nil {
		err = l.Receive(&answer, line.MaxRequest)
	}
	return l, answer.Opened, err
}
