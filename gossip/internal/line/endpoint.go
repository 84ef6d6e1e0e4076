package line

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
	"github.com/libp2p/go-libp2p/core/protocol"

	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/upload"
	"github.com/delaycast/delaycast/gossip/task"
)

// ErrUnreachable reports a peer that none of its addresses led to.
var ErrUnreachable = errors.New("no answer")

// An Endpoint is what all the lines of one node share. It is safe for concurrent use.
type Endpoint struct {
	Key     ed25519.PrivateKey
	P2P     *p2p.Host
	Budget  *upload.Budget
	Fetches Fetches
	Ledger  *ledger.Ledger
	// Now is the wall clock.
	Now func() time.Time
	// Dialable says that a neighbour has dialled us.
	Dialable atomic.Bool

	conns connections
}

// NewEndpoint returns an endpoint that serves at most maxUpload bytes a second; 0 is no cap.
func NewEndpoint(host *p2p.Host, key ed25519.PrivateKey, maxUpload int64, now func() time.Time) *Endpoint {
	disconnect := func(id peer.ID) { _ = host.Network().ClosePeer(id) } // it may have gone already
	seemsThin := func() bool { return host.Handshakes.Spacing() > 0 }
	return &Endpoint{
		Key: key, P2P: host, Budget: upload.New(maxUpload, seemsThin), Ledger: ledger.New(now, disconnect), Now: now,
		conns: connections{network: host.Network(), usage: map[network.Conn]*usage{}},
	}
}

// Serve has [Endpoint.Answer] take every stream that a peer opens, and closes idle
// connections, until tasks is stopped.
func (e *Endpoint) Serve(tasks *task.Group, handle func(Call)) {
	tasks.TryGo(e.conns.reap)
	// Every version of every lane is answered, so that one we do not speak can be
	// refused in words.
	e.P2P.SetStreamHandlerMatch(ProtocolID(Mesh), func(id protocol.ID) bool {
		return strings.HasPrefix(string(id), protocolPrefix)
	}, func(s network.Stream) {
		if !tasks.TryGo(func(ctx context.Context) { e.Answer(ctx, s, handle) }) {
			_ = s.Reset() // the node is closing
		}
	})
}

// Hold keeps a connection open until release is called.
func (e *Endpoint) Hold(conn network.Conn) (release func()) { return e.conns.hold(conn) }

// Connect returns a connection to a peer, dialling if there is none.
func (e *Endpoint) Connect(ctx context.Context, to peer.AddrInfo) (network.Conn, error) {
	if e.Ledger.Banned(to.ID) {
		return nil, fmt.Errorf("%w: it broke the protocol", ErrUnreachable)
	}
	e.P2P.Learn(to.ID, to.Addrs...)
	for _, near := range e.P2P.Nearby() { // the ticket's addresses may be stale
		if near.ID == to.ID {
			e.P2P.Learn(to.ID, near.Addrs...)
		}
	}
	conn, err := e.P2P.Dial(ctx, to.ID)
	if err != nil {
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if refusal, ok := errors.AsType[*Refusal](err); ok { // a front's, which must not pass for the host's
			return nil, fmt.Errorf("%w: its front says that %s", ErrUnreachable, refusal.Reason)
		}
		if len(to.Addrs) == 0 {
			return nil, fmt.Errorf("%w: it has no address", ErrUnreachable)
		}
		return nil, fmt.Errorf("%w at %s", ErrUnreachable, strings.Join(p2p.Strings(to.Addrs), ", "))
	}
	return conn, nil
}
