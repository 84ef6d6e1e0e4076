package p2p

import (
	"context"
	"net"
	"slices"
	"sync"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A tunnel is a connection to a host whose bytes a front copies. To libp2p it is no circuit,
// since circuits do not nest and such a host must still carry them. The caller sees the host
// at the front's address, and the host sees the caller where the front does.

// MaxTunnels is how many tunnels lead to one host through one front.
const MaxTunnels = 1024

var (
	circuitSuffix = ma.StringCast("/p2p-circuit")
	// tunnelsAddr stands for the listener of tunnels. Nobody dials it.
	tunnelsAddr = ma.StringCast("/p2p-circuit/p2p-circuit")
)

// Through returns the address of a host behind the front that is at addr.
func Through(front peer.ID, addr ma.Multiaddr) ma.Multiaddr {
	return ma.Join(addr, ma.StringCast("/p2p/"+front.String()), circuitSuffix)
}

// SplitFront is the reverse of [Through]. It returns false for any other address.
func SplitFront(a ma.Multiaddr) (front peer.ID, addr ma.Multiaddr, ok bool) {
	n := len(a) - 2
	if n < 0 || !Supported(a[:n]) || a[n].Code() != ma.P_P2P || a[n+1].Code() != ma.P_CIRCUIT {
		return "", nil, false
	}
	return peer.ID(a[n].RawValue()), a[:n:n], true
}

// learnFronts stores each front's own addresses, and leaves one way through each. The
// dial of the front picks among its addresses, so that a call takes one tunnel.
func (h *Host) learnFronts(addrs []ma.Multiaddr) []ma.Multiaddr {
	var fronts []peer.ID
	return slices.DeleteFunc(slices.Clone(addrs), func(a ma.Multiaddr) bool {
		front, at, ok := SplitFront(a)
		if !ok {
			return false
		}
		h.Learn(front, at)
		again := slices.Contains(fronts, front)
		fronts = append(fronts, front)
		return again
	})
}

// A Tunneller asks the front at the end of conn for a tunnel. ctx bounds the call only.
type Tunneller func(ctx context.Context, conn network.Conn, to peer.ID) (Pipe, error)

// TunnelWith says how tunnels are asked for. It must be called before any dial.
func (h *Host) TunnelWith(open Tunneller) { h.circuits.tunneller = open }

// Fronted reports whether the host runs through fronts. It then dials nobody else.
func (h *Host) Fronted() bool { return len(h.store.fronts) > 0 }

// Connected reports whether there is a connection to a peer.
func (h *Host) Connected(id peer.ID) bool { return len(h.swarm.ConnsToPeer(id)) > 0 }

func (t *circuitTransport) dialTunnel(ctx context.Context, front, to peer.ID) (transport.CapableConn, error) {
	conn, err := t.host.Dial(ctx, front)
	if err != nil {
		return nil, err
	}
	pipe, err := t.tunneller(ctx, conn, to)
	if err != nil {
		return nil, err
	}
	scope, err := t.resources.OpenConnection(network.DirOutbound, false, conn.RemoteMultiaddr())
	if err != nil {
		_ = pipe.Close() // the first error is the one to report
		return nil, err
	}
	return t.upgrader.Upgrade(ctx, t, pipeConn{pipe, conn.LocalMultiaddr(), conn.RemoteMultiaddr()}, network.DirOutbound, to, scope)
}

// AcceptTunnel takes a connection from a caller that the front at the end of conn sees at
// from. It closes the pipe with the connection, unless it returns false.
func (h *Host) AcceptTunnel(ctx context.Context, conn network.Conn, from ma.Multiaddr, pipe Pipe) bool {
	return h.circuits.arrivals.take(ctx, pipeConn{pipe, conn.RemoteMultiaddr(), from})
}

func (t *circuitTransport) Listen(addr ma.Multiaddr) (transport.Listener, error) {
	if !addr.Equal(tunnelsAddr) {
		return t.Client.Listen(addr)
	}
	return t.upgrader.UpgradeGatedMaListener(t, t.upgrader.GateMaListener(t.arrivals)), nil
}

// arrivals is the listener of tunnels, and of pages that come through a proxy.
type arrivals struct {
	conns  chan manet.Conn
	closed chan struct{}
	once   sync.Once
}

func (a *arrivals) take(ctx context.Context, conn manet.Conn) bool {
	select {
	case a.conns <- conn:
		return true
	case <-a.closed:
	case <-ctx.Done():
	}
	return false
}

func (a *arrivals) Accept() (manet.Conn, error) {
	select {
	case conn := <-a.conns:
		return conn, nil
	case <-a.closed:
		return nil, transport.ErrListenerClosed
	}
}

func (a *arrivals) Close() error {
	a.once.Do(func() { close(a.closed) })
	return nil
}

func (*arrivals) Multiaddr() ma.Multiaddr { return tunnelsAddr }
func (*arrivals) Addr() net.Addr          { return &client.NetAddr{} }
