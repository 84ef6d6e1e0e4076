package p2p

import (
	"context"
	"errors"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/host/eventbus"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
)

// Spares is how many further connections a host can have to one peer. Under loss each
// connection's congestion window is the limit: about 100 kB/s at 2% and 140 ms.
const Spares = 7

// spares hold those connections. A swarm keeps one to each peer, so each spare has a swarm of
// its own, made when it is first used. They take no calls, and know no way through a front.
type spares struct {
	transports []transport.Transport

	mu     sync.Mutex
	swarms [Spares]*swarm.Swarm
	closed bool
}

// DialSpare is [Host.Dial] for one of the [Spares], counted from 0. It tries the same addresses.
func (h *Host) DialSpare(ctx context.Context, to peer.ID, nth int) (network.Conn, error) {
	sw, err := h.spareSwarm(nth)
	if err != nil {
		return nil, err
	}
	sw.Backoff().Clear(to)
	return sw.DialPeer(ctx, to)
}

func (h *Host) spareSwarm(nth int) (*swarm.Swarm, error) {
	s := &h.spares
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, swarm.ErrSwarmClosed
	}
	if s.swarms[nth] != nil {
		return s.swarms[nth], nil
	}
	sw, err := h.newSwarm(h.ID(), eventbus.NewBus(), h.swarm.ResourceManager())
	if err != nil {
		return nil, err
	}
	sw.SetStreamHandler(func(s network.Stream) { _ = s.Reset() }) // it may be broken already
	for _, t := range s.transports {
		if err := sw.AddTransport(t); err != nil {
			return nil, errors.Join(err, sw.Close())
		}
	}
	s.swarms[nth] = sw
	return sw, nil
}

func (s *spares) Close() (err error) {
	s.mu.Lock()
	s.closed = true
	swarms := s.swarms
	s.mu.Unlock()
	for _, sw := range swarms {
		if sw != nil {
			err = errors.Join(err, sw.Close())
		}
	}
	return err
}
