package p2p

import (
	"maps"
	"net/netip"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
	ma "github.com/multiformats/go-multiaddr"
)

// This file is what a host does on the local network only when it is asked to.

const (
	mdnsService = "_delaycast._udp"
	maxLANPeers = 128
	// mappingWait is how long a router is given to map a port.
	mappingWait = 12 * time.Second
)

// lanPeers are the nodes that have announced themselves nearby.
type lanPeers struct {
	mu    sync.Mutex
	peers map[peer.ID]peer.AddrInfo
}

// HandlePeerFound is for libp2p's mDNS.
func (l *lanPeers) HandlePeerFound(info peer.AddrInfo) {
	info.Addrs = Decode(Encode(info.Addrs), netip.Addr{})
	l.mu.Lock()
	defer l.mu.Unlock()
	for id := range l.peers {
		if len(l.peers) < maxLANPeers {
			break
		}
		delete(l.peers, id)
	}
	l.peers[info.ID] = info
}

// Discover announces the host on the local network with mDNS, and listens for others.
func (h *Host) Discover() error {
	service := mdns.NewMdnsService(h, mdnsService, &h.lan)
	h.parts = append(h.parts, service)
	return service.Start()
}

// Nearby returns the nodes that Discover has found, whatever their match.
func (h *Host) Nearby() []peer.AddrInfo {
	h.lan.mu.Lock()
	defer h.lan.mu.Unlock()
	return slices.Collect(maps.Values(h.lan.peers))
}

// Reachable returns the addresses that others should dial, mapped ports first.
func (h *Host) Reachable() []ma.Multiaddr {
	addrs := h.mapped()
	for _, a := range h.Addrs() {
		if !slices.ContainsFunc(addrs, a.Equal) {
			addrs = append(addrs, a)
		}
	}
	return Outward(addrs)
}

// mapped asks the port mapper itself: libp2p's list follows only every few seconds.
func (h *Host) mapped() (addrs []ma.Multiaddr) {
	if h.mapper == nil {
		return nil
	}
	for _, a := range h.Network().ListenAddresses() {
		if !Supported(a) || !IP(a).Is4() {
			continue
		}
		if outside := h.mapper.GetMapping(a); outside != nil && IP(outside).IsGlobalUnicast() {
			addrs = append(addrs, outside)
		}
	}
	slices.SortFunc(addrs, ma.Multiaddr.Compare)
	return addrs
}

// AwaitMapping reports whether the router maps a port in time.
func (h *Host) AwaitMapping() bool {
	for deadline := time.Now().Add(mappingWait); time.Now().Before(deadline); time.Sleep(50 * time.Millisecond) {
		if len(h.mapped()) > 0 {
			time.Sleep(200 * time.Millisecond) // for the other transport's
			return true
		}
	}
	return false
}
