package faf

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/games"
)

// maxConnections is plenty for the games of one machine.
const maxConnections = 16

func listen(addr string) (net.Listener, error) {
	if addr == "" {
		return nil, games.Refuse("there is no address for the game to connect to: give one such as 127.0.0.1:15000")
	}
	listener, err := net.Listen("tcp", addr)
	if err != nil {
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err
		}
		return nil, games.Refuse("the game cannot be awaited at %s: %w; choose another address", addr, err)
	}
	return listener, nil
}

// accept handles connections until ctx ends. It then closes them and the listener,
// and waits for the handlers.
func accept(ctx context.Context, listener net.Listener, logger *slog.Logger, handle func(net.Conn)) {
	var handlers sync.WaitGroup
	defer handlers.Wait()
	defer func() { _ = listener.Close() }()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	slots, warned := make(chan struct{}, maxConnections), false
	for ctx.Err() == nil {
		conn, err := listener.Accept()
		if err != nil {
			task.Sleep(ctx, 100*time.Millisecond) // a lack of descriptors passes
			continue
		}
		select {
		case slots <- struct{}{}:
			warned = false
			handlers.Go(func() {
				defer func() { _ = conn.Close() }()
				defer func() { <-slots }()
				defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
				handle(conn)
			})
		default:
			if !warned {
				logger.Warn("Too many games are connected, so more are turned away.", "limit", maxConnections)
			}
			warned = true
			_ = conn.Close()
		}
	}
}
