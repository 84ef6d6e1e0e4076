package springcapture

import (
	"context"
	"fmt"
	"net/netip"
	"strings"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const (
	maxName = 200
	// knockTime is how long one port asks: a server ignores a port that it has turned away.
	knockTime = 5 * time.Second
	// lostAfter is longer than the 15 s for which a server keeps a silent client's name taken.
	lostAfter = 20 * time.Second
	retryGap  = 2 * time.Second
	// faultGap is longer, since each visit costs the server the whole game and players see it.
	faultGap = time.Minute
	// aloneTime tells a deserted game from a moment in its history when it looked so.
	aloneTime = time.Second
)

// Join records game after game as a spectator of a server, until ctx ends.
func Join(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	if cfg.Name == "" || len(cfg.Name) > maxName || max(len(cfg.Password), len(cfg.Version)) > springmsg.MaxText ||
		strings.Contains(cfg.Name+cfg.Password+cfg.Version, "\x00") {
		return fmt.Errorf("%w: joining takes a name of 1 to %d bytes, and a password and a version of up to %d, all without NUL",
			node.ErrInvalid, maxName, springmsg.MaxText)
	}
	server, err := springnet.Resolve(cfg.Join)
	if err != nil {
		return err
	}
	rec := &recorder{seat: seat, log: cfg.Logger}
	defer rec.stop(errUnfinished)
	hello := springmsg.Hello{Name: cfg.Name, Password: cfg.Password, Version: springmsg.VersionOf(cfg.Version)}
	for told := ""; ctx.Err() == nil; {
		v := &visit{hello: hello, feed: rec.newFeed(hello.Version)}
		if err := v.run(ctx, server); err != nil {
			return err
		}
		if news := v.outcome(); news != told && ctx.Err() == nil {
			if told = news; news != "" {
				cfg.Logger.Warn(news + "; still trying")
			}
		}
		switch {
		case v.feed.failed:
			task.Sleep(ctx, faultGap)
		case !v.heard.IsZero():
			task.Sleep(ctx, retryGap)
		}
	}
	return nil
}

// A visit is one connection to the server.
type visit struct {
	hello  springmsg.Hello
	feed   *feed
	link   springnet.Link
	damage springnet.Damage
	heard  time.Time
	// engines are the clients that simulate the game, which leaves out recorders.
	engines    map[byte]bool
	aloneSince time.Time
}

func (v *visit) run(ctx context.Context, server netip.AddrPort) error {
	socket, err := springnet.Towards(server)
	if err != nil {
		return err
	}
	defer socket.Shut()
	send := func(b []byte) { socket.Send(b, server) }
	arrivals, began := socket.Arrivals(), time.Now()
	ticker := time.NewTicker(springnet.Tick)
	defer ticker.Stop()
	v.engines = map[byte]bool{}
	v.link.Write(v.hello.Bytes())
	for now := began; ctx.Err() == nil && !v.done(began, now); now = time.Now() {
		v.link.Flush(now, send)
		select {
		case a := <-arrivals:
			if a.From == server {
				v.receive(a)
			}
		case <-ticker.C:
			v.feed.rec.expire(now)
		case <-ctx.Done():
		}
	}
	if !v.heard.IsZero() {
		// A server stays up for as long as a client does. Nobody waits for the answer, so say it thrice.
		v.link.Write(springmsg.Long(springmsg.Quit, springmsg.Text("")))
		v.link.Flush(time.Now().Add(time.Second), func(b []byte) { send(b); send(b); send(b) })
	}
	v.feed.end()
	return nil
}

func (v *visit) done(began, now time.Time) bool {
	if v.heard.IsZero() {
		return now.Sub(began) > knockTime
	}
	if !v.aloneSince.IsZero() && now.Sub(v.aloneSince) > aloneTime {
		return true
	}
	return v.feed.ended || now.Sub(v.heard) > lostAfter
}

func (v *visit) receive(a springnet.Arrival) {
	d, err := springnet.Parse(a.Data)
	if err != nil {
		v.damage.Report(v.feed.rec.log, a.From, err)
		return
	}
	v.heard = time.Now()
	v.feed.receive(v.link.Receive(d), v.look)
	v.feed.alive(v.heard)
}

func (v *visit) look(m []byte) {
	switch m[0] {
	case springmsg.SetPlayer:
		// This says that we have loaded, which the game's start waits for.
		v.link.Write(springmsg.Short(springmsg.PlayerName, m[1:], springmsg.Text(v.hello.Name)))
	case springmsg.SyncResponse:
		v.engines[m[1]], v.aloneSince = true, time.Time{}
	case springmsg.PlayerLeft:
		if v.engines[m[1]] && len(v.engines) == 1 {
			v.aloneSince = v.heard
		}
		delete(v.engines, m[1])
	}
}

// outcome says what went wrong, if the visit found no game.
func (v *visit) outcome() string {
	switch {
	case v.feed.filter.ID != nil:
		return ""
	case v.feed.farewell != "":
		return fmt.Sprintf("the game's server refuses us: %q", v.feed.farewell)
	case v.heard.IsZero():
		return "the game's server does not answer"
	}
	return "the game's server sends no game: check the name, the password and the version"
}
