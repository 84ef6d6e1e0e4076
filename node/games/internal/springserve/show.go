package springserve

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

const maxGuests = 16

// A show is the serving of one round.
type show struct {
	*server
	history *history
	steps   <-chan step // nil after the last
	begun   bool        // a record has come
	engine  *engine     // if one was launched
	// watched says that an engine has been admitted, and refusal why the last was not.
	watched bool
	refusal error
	// failure is why the round ended early.
	failure error
}

func (s *show) run(ctx context.Context) error {
	defer s.release()
	ticker := time.NewTicker(springnet.Tick)
	defer ticker.Stop()
	var exited <-chan struct{}
	for !s.over() {
		select {
		case st := <-s.steps:
			if ctx.Err() == nil {
				s.take(st)
			}
		case a := <-s.arrivals:
			s.receive(a)
		case m, open := <-s.messages:
			if s.tell(m); !open {
				s.messages = nil
			}
		case <-ticker.C:
		case <-exited:
			return s.afterExit()
		case <-ctx.Done():
			return nil
		}
		if s.Launch != "" && s.engine == nil && s.history.gameData != nil {
			var err error
			if s.engine, err = launch(ctx, s.ServeConfig, s.socket); err != nil {
				return err
			}
			exited = s.engine.exited
		}
		s.advance(time.Now())
	}
	// What keeps a round from beginning, other than its own loss, would keep the next too.
	if s.history.gameData == nil && !errors.Is(s.failure, node.ErrIncomplete) {
		return s.failure
	}
	return nil
}

// over holds a finished round for its first engine, which may be started at any time. A void one is over at once.
func (s *show) over() bool {
	h := s.history
	return h.ended && (h.gameData == nil || s.void() || s.engine == nil && s.watched && len(s.guests) == 0)
}

func (s *show) void() bool { return errors.Is(s.failure, node.ErrVoid) }

func (s *show) take(st step) {
	err := st.err
	if err == nil {
		s.begun = true
		if err = s.history.Add(st.record); err == nil {
			return
		}
	}
	if errors.Is(err, io.EOF) {
		// A round that was waited for and never played is no fault.
		if err = nil; s.begun {
			err = s.history.End()
		}
	}
	s.steps, s.history.ended, s.failure = nil, true, err
	if err != nil && !s.void() {
		s.Logger.Error("the round cannot be shown to its end", "frames", int(s.history.Frames), "err", err)
		s.fault = cmp.Or(s.fault, err)
	}
}

func (s *show) receive(a springnet.Arrival) {
	d, err := springnet.Parse(a.Data)
	if err != nil {
		s.damage.Report(s.Logger, a.From, err)
		return
	}
	g := s.guests[a.From]
	if hello, err := springmsg.ParseHello(d.Opening()); err == nil {
		// An engine that has had the game and greets us afresh was restarted on a fixed port.
		if g != nil && g.audit.next > 0 && !hello.Reconnect {
			s.remove(a.From, g)
			g = nil
		}
		if hello.Reconnect {
			return // it goes on with its chunks as they were
		}
		if g == nil && len(s.guests) < maxGuests {
			hello.Password = ""
			g = &guest{hello: hello, splitter: springmsg.Splitter{BareDump: hello.Version.BareDump()}}
			s.guests[a.From] = g
			s.Logger.Info("an engine has connected", "from", a.From)
		}
	}
	if g == nil {
		return
	}
	if err := g.receive(d, s.history, time.Now(), s.relay); err != nil {
		// Its checksums can no longer be read, and it must not go on unchecked.
		s.Logger.Error("the spectator's engine cannot be understood", "err", err)
		s.fault, g.left = cmp.Or(s.fault, err), true
	}
}

func (s *show) advance(now time.Time) {
	for address, g := range s.guests {
		if err := g.advance(s.history, now); err != nil {
			s.refusal = err
			s.Logger.Error("refused an engine", "err", err)
		}
		s.watched = s.watched || g.admitted
		g.link.Flush(now, func(b []byte) { s.socket.Send(b, address) })
		s.judge(g, false)
		if g.gone(now) {
			s.remove(address, g)
		}
	}
}

func (s *show) judge(g *guest, last bool) {
	if err := g.audit.judge(s.history, last); err != nil && !g.desynced {
		g.desynced, s.desync = true, cmp.Or(s.desync, err)
		s.Logger.Error("the spectator's game is out of sync", "err", err)
	}
}

func (s *show) remove(address netip.AddrPort, g *guest) {
	if g.admitted {
		s.judge(g, true)
		s.Logger.Info("an engine has finished", "frames", g.audit.next, "checksums", g.audit.compared, "desync", g.desynced)
	}
	if g.missedChat > 0 {
		s.Logger.Warn("the engine was too far behind for some of the chat", "messages", g.missedChat)
	}
	s.sendAway(address, g)
	delete(s.guests, address)
}

// release parts with the engines that were given this round.
func (s *show) release() {
	for address, g := range s.guests {
		if g.admitted {
			s.remove(address, g)
		}
	}
	if s.engine != nil {
		s.engine.stop()
	}
}

func (s *show) afterExit() error {
	for range len(s.arrivals) {
		s.receive(<-s.arrivals)
	}
	if !s.watched {
		return cmp.Or(s.refusal, s.engine.failure(), errors.New("the engine exited without connecting"))
	}
	if err := s.engine.failure(); err != nil {
		s.Logger.Error("the engine failed", "err", err)
		s.fault = cmp.Or(s.fault, err)
	}
	return nil
}

// sendAway tells an engine to go, once, which spares it two minutes of waiting.
func (s *server) sendAway(address netip.AddrPort, g *guest) {
	if now := time.Now(); g.parting.IsZero() && !g.left {
		g.dismiss(springmsg.Quit, "The broadcast has stopped.", now)
		g.link.Flush(now, func(b []byte) { s.socket.Send(b, address) })
	}
}

func (s *server) dismissAll() {
	for address, g := range s.guests {
		s.sendAway(address, g)
	}
}
