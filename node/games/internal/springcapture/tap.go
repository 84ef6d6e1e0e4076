package springcapture

import (
	"fmt"
	"net/netip"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

// A tapper records from the proxy's copies. Of what the player sends it keeps only the
// name and the engine's version.
type tapper struct {
	rec    recorder
	server netip.AddrPort
	latest *tap // the last to have carried a game
	damage springnet.Damage
}

// A tap follows one connection, which a reconnect may move to another route.
type tap struct {
	name   string
	inbox  springnet.Inbox
	feed   *feed
	client time.Time // when the engine was last heard
}

func (t *tapper) run(copies <-chan copied) {
	defer t.rec.stop(errUnfinished)
	ticker := time.NewTicker(time.Second / 4)
	defer ticker.Stop()
	for {
		select {
		case c, ok := <-copies:
			if !ok {
				return
			}
			t.take(c, time.Now())
		case now := <-ticker.C:
			// Silence means nothing while copies are waiting.
			if len(copies) == 0 {
				t.rec.expire(now)
			}
		}
	}
}

func (t *tapper) take(c copied, now time.Time) {
	r := c.route
	d, err := springnet.Parse(c.data)
	switch {
	case err != nil && c.fromServer:
		t.damage.Report(t.rec.log, t.server, err)
	case err != nil:
		t.damage.Report(t.rec.log, r.client, err)
	case r.tap == nil:
		if !c.fromServer {
			t.attach(r, c.data)
		}
	case r.tap.feed.ended:
	case c.fromServer:
		r.tap.feed.receive(r.tap.inbox.Add(d.Chunks), nil)
		if r.tap.feed.leads() {
			t.latest = r.tap
		}
		if now.Sub(r.tap.client) < time.Second {
			r.tap.feed.alive(now)
		}
	case d.Ack > r.tap.inbox.Ack():
		r.tap.feed.fail(fmt.Errorf("chunk %d reached the game but not the recorder, which had fallen behind", r.tap.inbox.Ack()+1))
	default:
		r.tap.client = now
	}
}

func (t *tapper) attach(r *route, datagram []byte) {
	switch hello, ok := opening(datagram); {
	case ok && !hello.Reconnect:
		r.tap = &tap{name: hello.Name, feed: t.rec.newFeed(hello.Version)}
	case ok && t.latest != nil && t.latest.name == hello.Name:
		r.tap = t.latest
	case ok && !r.warned:
		r.warned = true
		t.rec.log.Warn("forwarding a game whose start was missed; it is recorded if the engine is restarted and joins again")
	}
}
