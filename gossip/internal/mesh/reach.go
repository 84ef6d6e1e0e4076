package mesh

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// reach connects to a peer. If it is parked or we are hidden, it is dialled only on the
// local network or by a probe, and otherwise reached through its introducer.
func (m *Mesh) reach(ctx context.Context, to choice.Contact) (network.Conn, error) {
	s := m.session
	if to.Seen.IsValid() { // an introducer keeps addresses that only others can use
		to.Addrs = p2p.Plausible(slices.Clone(to.Addrs), to.Seen, s.P2P.Own())
	}
	via, introduced := s.Introducer(to.Via)
	hidden := s.P2P.Hidden() && !s.IsIntroducer(to.ID)
	if hidden {
		to.Addrs = p2p.Local(to.Addrs)
	}
	if !introduced {
		if !to.Dialable && !s.IsIntroducer(to.ID) {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, trialTime+s.P2P.Handshakes.Spacing())
			defer cancel()
		}
		return s.Connect(ctx, peer.AddrInfo{ID: to.ID, Addrs: to.Addrs})
	}
	near := p2p.Local(to.Addrs)
	if len(near) < len(to.Addrs) && s.Role == session.Spectator && !m.puncher.probed.Swap(true) {
		near = to.Addrs
	}
	if len(near) > 0 {
		brief, cancel := context.WithTimeout(ctx, dialGrace)
		defer cancel()
		if conn, err := s.Connect(brief, peer.AddrInfo{ID: to.ID, Addrs: near}); err == nil {
			return conn, nil
		}
	}
	if hidden {
		return m.routes.reach(ctx, to.ID, via)
	}
	if m.puncher.barred(time.Now()) {
		return nil, errLater
	}
	all, _ := m.Neighbours.Spectators()
	hop, err := s.Connect(ctx, via)
	if err != nil {
		return nil, err
	}
	defer s.Hold(hop)()
	// A circuit costs its relay as much as serving us would, so it is kept only by
	// one who has nobody else.
	conn, err := s.P2P.Punch(ctx, to.ID, via.ID, all == 0)
	if err == nil || errors.Is(err, p2p.ErrNoHole) {
		m.puncher.record(err == nil && !p2p.Relayed(conn), time.Now())
	}
	return conn, err
}

// byCircuit reports whether we are hidden, and reach the other end of l through an introducer.
func (m *Mesh) byCircuit(l *line.Line) bool { return m.session.P2P.Hidden() && p2p.Relayed(l.Conn()) }

// A puncher spares the introducers a node whose NAT lets no punch through.
type puncher struct {
	// probed says that a parked peer's public address has been tried before a punch. A peer also
	// parks because nobody has dialled it yet, and a punch would never show that it can be. Most
	// are behind a firewall all the same, so each spectator tries only one.
	probed atomic.Bool

	mu  sync.Mutex
	bar choice.Bar
}

func (p *puncher) barred(now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.bar.Holds(now)
}

func (p *puncher) record(punched bool, now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if punched {
		p.bar = choice.Bar{}
	} else {
		p.bar.Fail(now, time.Second, 5*time.Minute)
	}
}
