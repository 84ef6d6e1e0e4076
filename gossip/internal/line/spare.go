package line

import (
	"context"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"
)

// ConnectSpare returns a further connection to a peer that is connected, for a transfer that
// one would not carry. Like any other, it is closed once it has no lane.
func (e *Endpoint) ConnectSpare(ctx context.Context, to peer.AddrInfo, nth int) (network.Conn, error) {
	if _, err := e.Connect(ctx, to); err != nil {
		return nil, err
	}
	conn, err := e.P2P.DialSpare(ctx, to.ID, nth)
	if err == nil {
		e.Hold(conn)()
	}
	return conn, err
}
