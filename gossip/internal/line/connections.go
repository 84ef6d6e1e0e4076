package line

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"

	"github.com/delaycast/delaycast/gossip/internal/p2p"
)

// connections closes each connection once it has had no lane for a while. That is
// how an introducer lets go of its visitors, and how strangers are shown out.
type connections struct {
	network network.Network

	mu    sync.Mutex
	usage map[network.Conn]*usage
}

type usage struct {
	lanes int
	idle  time.Time // since when lanes has been 0
	tie   Tie
}

func (c *connections) tie(conn network.Conn) *Tie {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &c.of(conn).tie
}

func (c *connections) hold(conn network.Conn) (release func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	u := c.of(conn)
	u.lanes++
	return sync.OnceFunc(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		u.lanes--
		u.idle = time.Now()
	})
}

func (c *connections) of(conn network.Conn) *usage {
	if c.usage[conn] == nil {
		c.usage[conn] = &usage{idle: time.Now()}
	}
	return c.usage[conn]
}

func (c *connections) reap(ctx context.Context) {
	ticker := time.NewTicker(linger / 2)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			for _, conn := range c.idle() {
				_ = conn.Close() // it may be closed already
			}
		}
	}
}

func (c *connections) idle() []network.Conn {
	open := c.network.Conns()
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, conn := range open {
		c.of(conn)
	}
	var idle []network.Conn
	for conn, u := range c.usage {
		wait := linger
		if p2p.Relayed(conn) {
			wait += p2p.PunchTime
		}
		if u.lanes == 0 && time.Since(u.idle) >= wait && (conn.IsClosed() || !p2p.CarriesCircuit(conn)) {
			idle = append(idle, conn)
			delete(c.usage, conn)
		}
	}
	return idle
}
