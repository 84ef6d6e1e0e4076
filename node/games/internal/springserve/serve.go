package springserve

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/netip"
	"os/exec"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springnet"
)

// A server is what lasts from round to round.
type server struct {
	games.ServeConfig
	socket   springnet.Socket
	arrivals <-chan springnet.Arrival
	messages <-chan node.Message // nil without chat
	damage   springnet.Damage
	// guests that are waiting when a round comes to nothing stay for the next.
	guests map[netip.AddrPort]*guest
	// desync is the first. It outranks fault, the first round that was not shown whole.
	desync, fault error
}

// Serve shows one round after another, until ctx ends or there are no more. A round that
// fails does not stop the next, but is the error in the end.
func Serve(ctx context.Context, cfg games.ServeConfig, rounds games.Rounds) error {
	if cfg.Launch != "" {
		if _, err := exec.LookPath(cfg.Launch); err != nil {
			return games.Refuse("the engine cannot be started: %w", err)
		}
		cfg.Listen = cmp.Or(cfg.Listen, "127.0.0.1:0")
	}
	if cfg.Listen == "" {
		return games.Refuse("there is no address for the engine to connect to")
	}
	socket, err := springnet.Listen(cfg.Listen)
	if err != nil {
		return err
	}
	defer socket.Shut()
	cfg.Logger.Info("waiting for the spectator's game", "address", socket.LocalAddr().String())
	s := &server{ServeConfig: cfg, socket: socket, arrivals: socket.Arrivals(), guests: map[netip.AddrPort]*guest{}}
	if cfg.Chat != nil {
		listening, stop := context.WithCancel(ctx)
		defer stop()
		s.messages = cfg.Chat.Listen(listening)
	}
	for err == nil && ctx.Err() == nil {
		err = s.next(ctx, rounds)
	}
	s.dismissAll()
	if errors.Is(err, io.EOF) || ctx.Err() != nil {
		err = nil
	}
	return cmp.Or(s.desync, err, s.fault)
}

// A step is what [games.Round.Next] returned.
type step struct {
	record node.Record
	err    error
}

// next shows a round. Its error ends the serving.
func (s *server) next(ctx context.Context, rounds games.Rounds) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	round, err := rounds(ctx)
	if err != nil {
		return err
	}
	ctx = games.ContextOf(ctx, round)
	steps := make(chan step)
	go func() {
		for st := (step{}); st.err == nil; {
			st.record, st.err = round.Next()
			// The round may use its memory again while this waits to be read.
			st.record.Data = append([]byte(nil), st.record.Data...)
			select {
			case steps <- st:
			case <-ctx.Done():
				return
			}
		}
	}()
	return (&show{server: s, history: newHistory(), steps: steps}).run(ctx)
}
