package springcapture

import (
	"bytes"
	"context"
	"log/slog"
	"net/netip"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const (
	maxRoutes = 64
	// routeIdle is how long a route is safe from being replaced. An engine is never that silent.
	routeIdle = 30 * time.Second
	// maxCopies lets recording fall minutes behind, in at most 64 MiB.
	maxCopies = 16384
)

// A proxy forwards datagrams unchanged. All it does for recording is to offer a copy of
// each, so nothing that recording does can hold it up.
type proxy struct {
	log     *slog.Logger
	local   springnet.Socket
	server  netip.AddrPort
	routes  map[netip.AddrPort]*route
	copies  chan copied
	readers sync.WaitGroup
}

// A route is one engine's way to the server.
type route struct {
	client   netip.AddrPort
	upstream springnet.Socket
	// used and answered belong to the goroutine that reads the local socket.
	used     time.Time
	answered bool
	// tap belongs to the goroutine that records.
	tap    *tap
	warned bool
}

type copied struct {
	route      *route
	fromServer bool
	data       []byte
}

// Proxy forwards a player's game to its server and records it, until ctx ends.
func Proxy(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	server, err := springnet.Resolve(cfg.Server)
	if err != nil {
		return err
	}
	local, err := springnet.Listen(cfg.Listen)
	if err != nil {
		return err
	}
	p := &proxy{log: cfg.Logger, local: local, server: server,
		routes: map[netip.AddrPort]*route{}, copies: make(chan copied, maxCopies)}
	cfg.Logger.Info("waiting for the player's game", "address", local.LocalAddr().String())
	context.AfterFunc(ctx, local.Shut)
	go func() {
		local.Each(p.fromClient)
		for _, r := range p.routes {
			r.upstream.Shut()
		}
		p.readers.Wait()
		close(p.copies)
	}()
	(&tapper{rec: recorder{seat: seat, log: cfg.Logger}, server: server}).run(p.copies)
	return nil
}

func (p *proxy) fromClient(b []byte, from netip.AddrPort) {
	r, acknowledges := p.routes[from], springnet.Acknowledges(b)
	if r != nil && r.answered && !acknowledges {
		// An engine restarted on a fixed port. With a route of its own, its chunks
		// are not mistaken for those that the server still sends to the old one.
		if hello, ok := opening(b); ok && !hello.Reconnect {
			p.drop(r)
			r = nil
		}
	}
	if r == nil {
		if r = p.newRoute(from); r == nil {
			return
		}
	}
	r.used, r.answered = time.Now(), r.answered || acknowledges
	p.offer(r, false, b)
	r.upstream.Send(b, p.server)
}

func (p *proxy) newRoute(client netip.AddrPort) *route {
	for _, r := range p.routes {
		if len(p.routes) == maxRoutes && time.Since(r.used) > routeIdle {
			p.drop(r)
		}
	}
	if len(p.routes) == maxRoutes {
		return nil
	}
	upstream, err := springnet.Towards(p.server)
	if err != nil {
		p.log.Error("the game cannot be forwarded", "err", err)
		return nil
	}
	r := &route{client: client, upstream: upstream}
	p.routes[client] = r
	p.readers.Go(func() {
		upstream.Each(func(b []byte, from netip.AddrPort) {
			if from == p.server {
				p.offer(r, true, b)
				p.local.Send(b, client)
			}
		})
	})
	return r
}

func (p *proxy) drop(r *route) {
	r.upstream.Shut()
	delete(p.routes, r.client)
}

// offer comes before forwarding, so that a chunk's copy is ahead of its acknowledgement's.
func (p *proxy) offer(r *route, fromServer bool, b []byte) {
	select {
	case p.copies <- copied{r, fromServer, bytes.Clone(b)}:
	default: // the tap notices the hole
	}
}

// opening returns the request in a connection's first datagram.
func opening(b []byte) (springmsg.Hello, bool) {
	d, err := springnet.Parse(b)
	if err != nil {
		return springmsg.Hello{}, false
	}
	hello, err := springmsg.ParseHello(d.Opening())
	return hello, err == nil
}
