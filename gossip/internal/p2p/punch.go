package p2p

import (
	"context"
	"net"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/net/swarm"
	"github.com/libp2p/go-libp2p/p2p/protocol/holepunch"
	ma "github.com/multiformats/go-multiaddr"
)

const (
	// punchDial is how long each try at a hole lasts.
	punchDial = PunchTime / 4
	// ipv6Delay is the head start of a peer's IPv4 addresses.
	ipv6Delay = 500 * time.Millisecond
)

// ipv4First ranks addresses for a dial. A host knows its IPv6 address, but learns its
// IPv4 one behind a NAT only from an introducer that it reaches by IPv4.
func ipv4First(addrs []ma.Multiaddr) []network.AddrDelay {
	var first, second []ma.Multiaddr
	for _, a := range addrs {
		if IP(a).Is6() {
			second = append(second, a)
		} else {
			first = append(first, a)
		}
	}
	ranked := swarm.DefaultDialRanker(first)
	for _, a := range swarm.DefaultDialRanker(second) {
		if len(first) > 0 {
			a.Delay += ipv6Delay
		}
		ranked = append(ranked, a)
	}
	return ranked
}

// Observed takes in the address at which an introducer, itself at from, saw us.
// From then on the host can punch holes, unless it is hidden.
func (h *Host) Observed(encoded []byte, from netip.Addr) {
	addrs := Decode([][]byte{encoded}, from)
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(addrs) == 0 || h.closed || h.Hidden() {
		return
	}
	for _, old := range h.observed {
		if IP(old).Is4() != IP(addrs[0]).Is4() {
			addrs = append(addrs, old)
		}
	}
	if h.observed = addrs; h.puncher == nil {
		p := &puncher{Host: h}
		// It fails only without an identify service.
		p.service, _ = holepunch.NewService(p, h.IDService(), h.punchAddrs, holepunch.DirectDialTimeout(punchDial), holepunch.WithAddrFilter(p))
		h.puncher = p
	}
}

func (h *Host) seenAt() []ma.Multiaddr {
	h.mu.Lock()
	defer h.mu.Unlock()
	return slices.Clone(h.observed)
}

// punchAddrs offers each family that we have, since the peer may have only one.
func (h *Host) punchAddrs() []ma.Multiaddr {
	addrs := h.seenAt()
	for _, own := range publicOnly(h.Reachable()) {
		if !slices.ContainsFunc(addrs, func(a ma.Multiaddr) bool { return IP(a).Is4() == IP(own).Is4() }) {
			addrs = append(addrs, own)
		}
	}
	return addrs
}

// BehindNAT reports whether an introducer saw us at an address that is not ours.
func (h *Host) BehindNAT() bool {
	seen := h.seenAt()
	return len(seen) > 0 && !slices.ContainsFunc(h.Reachable(), func(own ma.Multiaddr) bool {
		return IP(own) == IP(seen[0]) || !IP(own).IsValid() || IP(seen[0]).IsLoopback()
	})
}

// Punch reaches a peer through a circuit at an introducer that we are connected to,
// and waits for a direct connection. Without one, it returns the circuit itself if
// settle is true and the circuit has no limits.
func (h *Host) Punch(ctx context.Context, to, via peer.ID, settle bool) (network.Conn, error) {
	conn, err := h.dialCircuit(network.WithAllowLimitedConn(ctx, "to punch"), to, via)
	if err != nil {
		return nil, err
	}
	for deadline := time.Now().Add(PunchTime); time.Now().Before(deadline) && ctx.Err() == nil; time.Sleep(25 * time.Millisecond) {
		for _, c := range h.swarm.ConnsToPeer(to) {
			if !Relayed(c) {
				return c, nil
			}
		}
	}
	if !settle || conn.Stat().Limited {
		return nil, ErrNoHole
	}
	return conn, nil
}

// A puncher is the host as libp2p's hole puncher sees it. In v0.54 that service goes on
// dialling and hearing of connections after it is closed, and either can then panic.
type puncher struct {
	*Host
	service *holepunch.Service
	dials   sync.WaitGroup
	hears   network.Notifiee // guarded by the host's lock
}

func (*puncher) FilterLocal(_ peer.ID, addrs []ma.Multiaddr) []ma.Multiaddr { return addrs }

// FilterRemote keeps a peer on a circuit from aiming our punches at inside addresses,
// unless our own outside address is one.
func (p *puncher) FilterRemote(_ peer.ID, addrs []ma.Multiaddr) []ma.Multiaddr {
	ours := IP(p.seenAt()[0])
	return Plausible(Decode(Encode(addrs), ours), ours, nil)
}

// Connect ignores a cancellation, which would leave the dial running behind its back.
func (p *puncher) Connect(ctx context.Context, to peer.AddrInfo) error {
	p.mu.Lock()
	if p.closed {
		p.mu.Unlock()
		return net.ErrClosed
	}
	p.dials.Add(1)
	p.mu.Unlock()
	defer p.dials.Done()
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), punchDial)
	defer cancel()
	p.Learn(to.ID, to.Addrs...)
	return p.Host.Connect(ctx, to)
}

func (p *puncher) Network() network.Network { return punchNetwork{p.swarm, p} }

type punchNetwork struct {
	network.Network
	puncher *puncher
}

func (n punchNetwork) Notify(hears network.Notifiee) {
	p := n.puncher
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.closed {
		p.hears = hears
		n.Network.Notify(hears)
	}
}

// stopPunching returns once no punch is using the host.
func (h *Host) stopPunching() error {
	h.mu.Lock()
	p := h.puncher
	h.puncher, h.closed = nil, true
	h.mu.Unlock()
	if p == nil {
		return nil
	}
	h.swarm.StopNotify(p.hears)
	p.dials.Wait()
	return p.service.Close()
}
