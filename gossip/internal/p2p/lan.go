package p2p

import (
	"maps"
	"net/netip"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/discovery/mdns"
)

const (
	mdnsService = "_delaycast._udp"
	maxLANPeers = 128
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
