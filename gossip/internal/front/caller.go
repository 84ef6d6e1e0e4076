package front

import (
	"context"
	"errors"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/frontpb"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

// Tunneller returns how a node asks for tunnels, which last until life ends at the latest.
func Tunneller(life context.Context, end *line.Endpoint) p2p.Tunneller {
	return func(ctx context.Context, conn network.Conn, to peer.ID) (p2p.Pipe, error) {
		l, err := end.Open(life, line.Pass{}, conn, line.Tunnel, "")
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, l.Abort)
		if err = l.Send(&frontpb.CallerTunnel{To: []byte(to)}); err == nil {
			err = l.Receive(&frontpb.FrontOpened{}, line.MaxRequest)
		}
		if stop() && err == nil {
			l.SetPatience(tunnelSilence)
			return l.Pipe(l.Abort), nil
		}
		if l.Abort(); errors.Is(ctx.Err(), context.DeadlineExceeded) {
			_ = conn.Close() // so that the next call dials the front afresh
		}
		return nil, errors.Join(err, ctx.Err())
	}
}
