package p2p

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/peerstore"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	ma "github.com/multiformats/go-multiaddr"
)

// A vettedStore is the peerstore that libp2p's own services see. They store whatever a
// stranger says of itself, and the next dial would use it. It keeps no signed records.
type vettedStore struct {
	peerstore.Peerstore
	// hidden is set once the host dials nothing on a peer's word. It holds the addresses
	// that the host would have listened on.
	hidden atomic.Pointer[[]ma.Multiaddr]
	// fronts never change. A host that has any is seen by them alone.
	fronts []peer.ID
}

// admit returns those of addrs that may be exchanged with a peer that has shown no ticket.
func (s *vettedStore) admit(addrs []ma.Multiaddr) []ma.Multiaddr {
	if s.hidden.Load() != nil || len(s.fronts) > 0 {
		return nil
	}
	addrs = publicOnly(addrs)
	return addrs[:min(len(addrs), maxAddrs)]
}

func (s *vettedStore) AddAddr(id peer.ID, addr ma.Multiaddr, ttl time.Duration) {
	s.AddAddrs(id, []ma.Multiaddr{addr}, ttl)
}

func (s *vettedStore) AddAddrs(id peer.ID, addrs []ma.Multiaddr, ttl time.Duration) {
	s.Peerstore.AddAddrs(id, s.admit(addrs), ttl)
}

func (s *vettedStore) SetAddr(id peer.ID, addr ma.Multiaddr, ttl time.Duration) {
	s.SetAddrs(id, []ma.Multiaddr{addr}, ttl)
}

func (s *vettedStore) SetAddrs(id peer.ID, addrs []ma.Multiaddr, ttl time.Duration) {
	s.Peerstore.SetAddrs(id, s.admit(addrs), ttl)
}

// Learn has the next dials of a peer try addrs, for which the caller answers.
func (h *Host) Learn(id peer.ID, addrs ...ma.Multiaddr) {
	if !h.Fronted() || slices.Contains(h.store.fronts, id) {
		h.store.Peerstore.AddAddrs(id, h.learnFronts(addrs), peerstore.TempAddrTTL)
	}
}

// Hide keeps the host's address from all but those whom it is told to dial: it names no
// address, believes none, and takes no part in a punch. It must come before [Host.Listen].
func (h *Host) Hide() {
	if h.store.hidden.CompareAndSwap(nil, new([]ma.Multiaddr)) {
		h.RemoveStreamHandler(circuit.ProtoIDv2Stop)
	}
}

// Listen opens a port, one call at a time. A hidden host takes no calls, since a handshake would show
// a scanner whose port it had found. It only notes the address, and keeps QUIC's socket to dial from.
func (h *Host) Listen(addr ma.Multiaddr) error {
	own := h.store.hidden.Load()
	if own == nil {
		return h.swarm.Listen(addr)
	}
	if _, err := addr.ValueForProtocol(ma.P_UDP); err == nil {
		if err := h.swarm.Listen(addr); err != nil {
			return err
		}
		h.swarm.ListenClose(slices.DeleteFunc(h.swarm.ListenAddresses(), func(a ma.Multiaddr) bool { return !Supported(a) })...)
	}
	h.store.hidden.Store(new(append(slices.Clip(*own), addr)))
	return nil
}

// Hidden reports whether [Host.Hide] has been called.
func (h *Host) Hidden() bool { return h.store.hidden.Load() != nil }

// publicOnly returns the addresses that mean the same everywhere: no name, and nothing local.
func publicOnly(addrs []ma.Multiaddr) []ma.Multiaddr {
	return slices.DeleteFunc(slices.Clone(addrs), func(a ma.Multiaddr) bool {
		return !Supported(a) || !IP(a).IsGlobalUnicast() || IsLocal(IP(a))
	})
}
