package p2p

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/relay"
	ma "github.com/multiformats/go-multiaddr"
)

// Circuits says what a host carries for others.
type Circuits int

// The choices.
const (
	NoCircuits Circuits = iota
	// PunchCircuits last just long enough to punch a hole.
	PunchCircuits
	// FullCircuits have no limit of time or bytes.
	FullCircuits
)

const (
	// ReservationTime is how long a reservation lasts.
	ReservationTime = time.Hour
	// PunchTime is how long a caller waits on a circuit for a direct connection.
	PunchTime = 4 * time.Second
)

// ErrNoHole reports a peer that was reached through a circuit, but not directly.
var ErrNoHole = errors.New("no hole could be punched")

// traversal is a host's state for getting through NATs. libp2p's own AutoNAT and
// AutoRelay take minutes to decide; here an introducer simply says what it sees.
type traversal struct {
	mu      sync.Mutex
	allowed map[peer.ID]int
	// observed is where introducers have seen us, once for each family, the latest first.
	observed []ma.Multiaddr
	puncher  *puncher
	closed   bool
}

func (h *Host) startCircuits(kind Circuits) error {
	if kind == NoCircuits {
		return nil
	}
	resources := relay.DefaultResources()
	resources.ReservationTTL = ReservationTime
	resources.MaxReservations, resources.MaxReservationsPerIP, resources.MaxReservationsPerASN = 1<<16, 1<<16, 1<<16 // AllowReserve decides
	resources.Limit = &relay.RelayLimit{Duration: 3 * PunchTime, Data: 32 << 10}
	if kind == FullCircuits {
		resources.Limit = nil
	}
	service, err := relay.New(h, relay.WithResources(resources), relay.WithACL(&h.traversal))
	if err == nil {
		h.parts = append(h.parts, service)
	}
	return err
}

// AllowReservation lets a peer be reached through us until end is called.
func (t *traversal) AllowReservation(id peer.ID) (end func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.allowed[id]++
	return func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if t.allowed[id]--; t.allowed[id] == 0 {
			delete(t.allowed, id)
		}
	}
}

// AllowReserve is for libp2p's relay.
func (t *traversal) AllowReserve(id peer.ID, _ ma.Multiaddr) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.allowed[id] > 0
}

// AllowConnect is for libp2p's relay.
func (t *traversal) AllowConnect(_ peer.ID, _ ma.Multiaddr, to peer.ID) bool {
	return t.AllowReserve(to, nil)
}

// Reserve asks an introducer that we are connected to for circuits.
func (h *Host) Reserve(ctx context.Context, at peer.ID) error {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	_, err := client.Reserve(ctx, h, peer.AddrInfo{ID: at})
	return err
}

// Relayed reports whether a connection runs through a circuit.
func Relayed(conn network.Conn) bool {
	return slices.ContainsFunc(conn.RemoteMultiaddr(), func(c ma.Component) bool { return c.Code() == ma.P_CIRCUIT })
}

// CarriesCircuit reports whether a circuit runs through a connection.
func CarriesCircuit(conn network.Conn) bool {
	return slices.ContainsFunc(conn.GetStreams(), func(s network.Stream) bool {
		return s.Protocol() == circuit.ProtoIDv2Hop || s.Protocol() == circuit.ProtoIDv2Stop
	})
}

// Dialled reports whether conn shows that strangers can dial us: it came in by no
// circuit or punch, and not merely from behind our own NAT.
func (h *Host) Dialled(conn network.Conn) bool {
	return conn.Stat().Direction == network.DirInbound && !slices.ContainsFunc(h.swarm.ConnsToPeer(conn.RemotePeer()), Relayed) &&
		(!IsLocal(IP(conn.RemoteMultiaddr())) || !h.BehindNAT())
}
