package springcapture

import (
	"bytes"
	"context"
	"time"

	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const (
	// maxHellos is how often we ask to be let in. The players see each, if it is ignored.
	maxHellos = 3
	// admitTime is how long a server that has answered may take to send the game's setup.
	admitTime = 10 * time.Second
)

// A visit is one connection to the server.
type visit struct {
	*joiner
	feed   *feed
	link   springnet.Link
	damage springnet.Damage
	heard  time.Time

	number             byte // ours, once admitted
	admitted, rejected bool
	// caughtUp says that the game's history has all come, and loaded that we have said that we are ready.
	caughtUp, loaded bool
	// engines are the clients that play or simulate the game, which leaves out recorders.
	engines map[byte]bool
}

func (v *visit) run(ctx context.Context) error {
	p, err := v.open(v.server)
	if err != nil {
		return err
	}
	defer p.shut()
	ticker := time.NewTicker(springnet.Tick)
	defer ticker.Stop()
	v.feed.held = true
	v.link.Write(v.hello.Bytes())
	began, hellos := time.Now(), time.Duration(0)
	for now := began; ctx.Err() == nil && !v.done(began, now); now = time.Now() {
		if !v.heard.IsZero() || now.Sub(began) >= hellos*answerTime {
			v.link.Flush(now, p.send)
			hellos++
		}
		select {
		case a := <-p.arrivals:
			if a.From == v.server {
				v.receive(a)
			}
		case <-ticker.C:
			v.rec.expire(now)
		case <-ctx.Done():
		}
	}
	// Whoever has been refused is a stranger again, and anything more would be another request.
	if !v.heard.IsZero() && v.feed.farewell == "" {
		leave(&v.link, p.send)
	}
	v.feed.end()
	return nil
}

func (v *visit) done(began, now time.Time) bool {
	switch {
	case v.heard.IsZero():
		return now.Sub(began) >= maxHellos*answerTime
	case !v.admitted && now.Sub(began) > admitTime:
		return true
	}
	return v.feed.ended || v.deserted() || now.Sub(v.heard) > lostAfter
}

// deserted tells a game that nobody is in from a moment in its history when that was so.
func (v *visit) deserted() bool { return v.caughtUp && len(v.engines) == 0 }

func (v *visit) receive(a springnet.Arrival) {
	d, err := springnet.Parse(a.Data)
	if err != nil {
		v.damage.Report(v.rec.log, a.From, err)
		return
	}
	v.heard = time.Now()
	v.feed.receive(v.link.Receive(d), v.follow)
	v.feed.alive(v.heard)
}

func (v *visit) follow(m []byte) {
	switch {
	case m[0] == springmsg.Reject:
		v.rejected = true
	case m[0] == springmsg.SetPlayer:
		// The server has queued the history already, so its echo comes after that.
		v.number, v.admitted = m[1], true
		v.link.Write([]byte{springmsg.Ping, v.number, 0, 0, 0, 0, 0})
	case m[0] == springmsg.Ping:
		v.caughtUp = true
	case m[0] == springmsg.SyncResponse, springmsg.JoinsTeam(m):
		v.engines[m[1]] = true
	case m[0] == springmsg.PlayerLeft:
		delete(v.engines, m[1])
	}
	if told := &v.feed.filter; told.Frames > 0 && len(v.engines) > 0 && !bytes.Equal(told.ID, v.abandoned) {
		v.feed.held = false
	}
	// The start waits for this, and may follow it without any player.
	if v.caughtUp && len(v.engines) > 0 && !v.loaded {
		v.loaded, v.feed.held = true, false
		v.link.Write(springmsg.Short(springmsg.PlayerName, []byte{v.number}, springmsg.Text(v.hello.Name)))
	}
}
