package faf

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// greetingPatience allows for a game that connects and then loads for a while.
const greetingPatience = 2 * time.Minute

// Serve shows rounds to games that were started with /replay and cfg.Listen, whatever
// game number they ask for. A round that has ended stays until one game has come for it, unless it is void.
func (Game) Serve(ctx context.Context, cfg games.ServeConfig, rounds games.Rounds) error {
	s := &server{ServeConfig: cfg, current: newShowing()}
	if cfg.Launch != "" {
		var err error
		if s.launcher, err = newLauncher(cfg); err != nil {
			return err
		}
	}
	listener, err := listen(cfg.Listen)
	if err != nil {
		return err
	}
	s.url = replayURL(listener.Addr())
	cfg.Logger.Info("The game watches with /replay " + s.url)
	ctx, cancel := context.WithCancel(ctx)
	defer s.helpers.Wait()
	defer cancel()
	s.helpers.Go(func() { accept(ctx, listener, cfg.Logger, func(game net.Conn) { s.serveConn(ctx, game) }) })
	for {
		round, err := rounds(ctx)
		if err == nil {
			err = s.show(ctx, round)
		}
		if ctx.Err() != nil {
			return nil
		}
		if err == io.EOF {
			s.shown.Wait()
			return nil
		} else if err != nil {
			return err
		}
	}
}

type server struct {
	games.ServeConfig
	url      string
	launcher launcher
	helpers  sync.WaitGroup
	// shown counts the rounds that have ended and that a game is still reading.
	shown sync.WaitGroup

	mu      sync.Mutex
	current *showing
}

func replayURL(addr net.Addr) string {
	local := *addr.(*net.TCPAddr)
	if local.IP.IsUnspecified() {
		local.IP = net.IPv4(127, 0, 0, 1)
	}
	return "gpgnet://" + local.String() + "/1/delaycast.SCFAreplay"
}

// show returns once newcomers are to get the next round.
func (s *server) show(ctx context.Context, round games.Round) error {
	showing := s.current
	if s.Launch != "" {
		s.helpers.Go(func() {
			if now, _ := showing.await(ctx, func(now state) bool { return len(now.data) > 0 || now.ended }); len(now.data) > 0 {
				if err := s.launcher.start(s.url); err != nil {
					s.Logger.Error("The game cannot be started, so start it yourself.", "error", err)
				}
			}
		})
	}
	err, wanted := Game{}.Export(showing, round), games.ContextOf(ctx, round)
	showing.update(func(now *state) { now.ended = true })
	if err != nil && !errors.Is(err, node.ErrIncomplete) && wanted.Err() == nil {
		return err
	}
	showing.await(wanted, func(now state) bool { return now.seen || len(now.data) == 0 || errors.Is(err, node.ErrVoid) })
	s.mu.Lock()
	s.current = newShowing()
	s.mu.Unlock()
	s.shown.Go(func() { showing.await(ctx, func(now state) bool { return now.watchers == 0 }) })
	return nil
}

func (s *server) serveConn(ctx context.Context, game net.Conn) {
	_ = game.SetReadDeadline(time.Now().Add(greetingPatience))
	if _, err := readGreeting(bufio.NewReader(game), readerSide); err != nil {
		if err != io.EOF && ctx.Err() == nil {
			s.Logger.Warn("A connection did not ask for a replay, so it is closed.", "error", err)
		}
		return
	}
	_ = game.SetReadDeadline(time.Time{})
	s.mu.Lock()
	showing := s.current
	showing.update(func(now *state) { now.watchers++ })
	s.mu.Unlock()
	defer showing.update(func(now *state) { now.watchers-- })
	s.Logger.Info("The game is connected.")
	showing.sendTo(ctx, game)
}
