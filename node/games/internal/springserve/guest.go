package springserve

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const (
	// slot is the highest player number, which no late joiner of the real game is given.
	slot = 250
	// silentAfter is the engine's own time-out.
	silentAfter = 2 * time.Minute
	// partingTime is how long a last word is repeated.
	partingTime = 2 * time.Second
	// progressGap repeats the news, since an engine drops what it reads before it has looked ahead.
	progressGap = 2 * time.Second
)

// A guest is a spectator's engine.
type guest struct {
	hello    springmsg.Hello
	link     springnet.Link
	splitter springmsg.Splitter
	audit    audit
	heard    time.Time
	// admitted says that it has been sent the setup, and sent how much of the stream,
	// always in whole messages.
	admitted bool
	sent     int
	// told is when it was last told how far the game has come.
	told time.Time
	// missedChat counts the messages that found its queue full.
	missedChat int
	// parting is when it was told to go, and left says that it said so itself.
	parting  time.Time
	left     bool
	desynced bool
}

func (g *guest) receive(d springnet.Datagram, h *history, now time.Time, relay func(*guest, []byte)) error {
	g.heard = now
	return g.splitter.Split(g.link.Receive(d), func(m []byte) error {
		g.left = g.left || m[0] == springmsg.Quit
		// An engine that is told to go declares a game without winners.
		if g.admitted && g.parting.IsZero() {
			g.audit.hear(m, h)
			relay(g, m)
		}
		return nil
	})
}

// advance queues what the guest is to get next. Its error is a refusal.
func (g *guest) advance(h *history, now time.Time) error {
	if h.gameData == nil || !g.parting.IsZero() {
		return nil
	}
	if !g.admitted {
		if g.hello.Version != h.version {
			err := fmt.Errorf("this game is played with engine %v, and cannot be watched with engine %v", h.version, g.hello.Version)
			g.dismiss(springmsg.Reject, err.Error(), now)
			return err
		}
		g.admitted = true
		g.link.Write(h.gameData)
		g.link.Write(springmsg.Long(springmsg.NewPlayer, []byte{slot, 1, 0}, springmsg.Text(g.hello.Name)))
		g.link.Write([]byte{springmsg.SetPlayer, slot})
	}
	n := springmsg.Cover(h.stream[g.sent:], g.link.Room()-chatRoom)
	g.link.Write(h.stream[g.sent : g.sent+n])
	g.sent += n
	// The history holds only what has been released, so this tells nothing early.
	if g.audit.next < int(h.Frames) && now.Sub(g.told) >= progressGap && g.link.Room() > 0 {
		g.link.Write(h.Frames.Progress())
		g.told = now
	}
	if h.ended && g.sent == len(h.stream) && g.link.Delivered() && g.audit.next == int(h.Frames) {
		reason := "The broadcast has ended."
		if len(h.winners) == 0 {
			reason = "The broadcast has ended before the game did."
		}
		g.dismiss(springmsg.Quit, reason, now)
	}
	return nil
}

func (g *guest) dismiss(id byte, reason string, now time.Time) {
	g.link.Write(springmsg.Long(id, springmsg.Text(reason)))
	g.parting = now
}

func (g *guest) gone(now time.Time) bool {
	if !g.parting.IsZero() && (g.link.Delivered() || now.Sub(g.parting) > partingTime) {
		return true
	}
	return g.left || now.Sub(g.heard) > silentAfter
}
