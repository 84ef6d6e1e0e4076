package p2p

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/transport"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/client"
	circuitpb "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/pb"
	circuit "github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/proto"
	"github.com/libp2p/go-libp2p/p2p/protocol/circuitv2/util"
	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"
)

// A player's circuit is libp2p's at the spectator's end, so that any spectator can take
// one. At the player's end it is a pipe that the caller has arranged: libp2p's relay
// cannot tell a player from a stranger, and reaches only those who have reserved.

// A Pipe carries a circuit's bytes between us and an introducer.
type Pipe interface {
	io.ReadWriteCloser
	SetDeadline(time.Time) error
	SetReadDeadline(time.Time) error
	SetWriteDeadline(time.Time) error
}

// circuitTransport is libp2p's, except for peers to which a pipe has been laid, and for tunnels.
type circuitTransport struct {
	*client.Client
	host      *Host
	tunneller Tunneller
	arrivals  *arrivals
	upgrader  transport.Upgrader
	resources network.ResourceManager
	pipes     sync.Map // of Pipe, by peer.ID
}

func (t *circuitTransport) start(h *Host, upgrader transport.Upgrader) (err error) {
	t.host, t.upgrader, t.resources = h, upgrader, h.swarm.ResourceManager()
	t.arrivals = &arrivals{conns: make(chan manet.Conn), closed: make(chan struct{})}
	if t.Client, err = client.New(h, upgrader); err != nil {
		return err
	}
	t.Start()
	if err = errors.Join(h.swarm.AddTransport(t), h.swarm.Listen(circuitSuffix)); err != nil || !h.Fronted() && !h.browsers {
		return err
	}
	return h.swarm.Listen(tunnelsAddr)
}

func (t *circuitTransport) Dial(ctx context.Context, addr ma.Multiaddr, to peer.ID) (transport.CapableConn, error) {
	if front, _, ok := SplitFront(addr); ok {
		return t.dialTunnel(ctx, front, to)
	}
	pipe, laid := t.pipes.LoadAndDelete(to)
	if !laid {
		return t.Client.Dial(ctx, addr, to)
	}
	scope, err := t.resources.OpenConnection(network.DirOutbound, false, addr)
	if err != nil {
		return nil, err
	}
	return t.upgrader.Upgrade(ctx, t, pipeConn{pipe.(Pipe), addr, addr}, network.DirOutbound, to, scope)
}

// A pipeConn is a pipe as libp2p takes it.
type pipeConn struct {
	Pipe
	local, remote ma.Multiaddr
}

func (c pipeConn) LocalMultiaddr() ma.Multiaddr  { return c.local }
func (c pipeConn) RemoteMultiaddr() ma.Multiaddr { return c.remote }
func (pipeConn) LocalAddr() net.Addr             { return &client.NetAddr{} }
func (pipeConn) RemoteAddr() net.Addr            { return &client.NetAddr{} }

func (h *Host) dialCircuit(ctx context.Context, to, via peer.ID) (network.Conn, error) {
	addr, err := ma.NewMultiaddr("/p2p/" + via.String() + "/p2p-circuit")
	if err != nil {
		return nil, err
	}
	h.store.ClearAddrs(to) // a dial that is bound to fail would hold up this one, or the punch's
	h.Learn(to, addr)
	return h.Dial(ctx, to)
}

// DialThrough connects to a peer over a pipe that via has joined to it with
// [Host.OpenCircuit]. The pipe is closed with the connection, or if there is none.
func (h *Host) DialThrough(ctx context.Context, to, via peer.ID, pipe Pipe) (network.Conn, error) {
	h.circuits.pipes.Store(to, pipe)
	conn, err := h.dialCircuit(ctx, to, via)
	h.store.ClearAddrs(to)
	if _, unused := h.circuits.pipes.LoadAndDelete(to); unused || err != nil {
		_ = pipe.Close() // it may be closed already
	}
	return conn, err
}

// OpenCircuit has a peer that we are connected to take a connection from another, and
// returns the stream for its bytes. The peer is told the other's id, and nothing more.
func (h *Host) OpenCircuit(ctx context.Context, from, to peer.ID) (network.Stream, error) {
	ctx, cancel := context.WithTimeout(ctx, dialTimeout)
	defer cancel()
	s, err := h.NewStream(network.WithNoDial(ctx, "a circuit"), to, circuit.ProtoIDv2Stop)
	if err != nil {
		return nil, err
	}
	defer context.AfterFunc(ctx, func() { _ = s.Reset() })()
	in := util.NewDelimitedReader(s, 1024)
	defer in.Close()
	request := &circuitpb.StopMessage{Type: circuitpb.StopMessage_CONNECT.Enum(), Peer: util.PeerInfoToPeerV2(peer.AddrInfo{ID: from})}
	var answer circuitpb.StopMessage
	if util.NewDelimitedWriter(s).WriteMsg(request) != nil || in.ReadMsg(&answer) != nil || answer.GetStatus() != circuitpb.Status_OK {
		_ = s.Reset() // it may be broken already
		return nil, errors.New("the peer takes no circuit")
	}
	return s, nil
}
