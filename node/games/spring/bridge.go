package spring

import (
	"context"
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springcapture"
	"github.com/delaycast/delaycast/node/games/internal/springserve"
)

// Bridge is the [games.Bridge] for Spring and Recoil.
type Bridge struct{}

var _ games.Bridge = Bridge{}

// Capture records as a proxy between a player's engine and its server, or as a spectator
// of the server. It returns nil when ctx ends; faults of recording go to the logger.
func (Bridge) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	switch {
	case cfg.Join != "" && cfg.Listen == "" && cfg.Server == "":
		return springcapture.Join(ctx, cfg, seat)
	case cfg.Join == "" && cfg.Listen != "" && cfg.Server != "":
		return springcapture.Proxy(ctx, cfg, seat)
	}
	return fmt.Errorf("%w: a Spring game is recorded either with an address to listen on and a server to forward to, "+
		"or with a server to join", node.ErrInvalid)
}

// Replay records a demo (.sdfz). If that ends before the game does, the play is incomplete.
func (Bridge) Replay(ctx context.Context, file io.Reader, speed float64, seat games.Seat) error {
	return springcapture.Replay(ctx, file, speed, seat)
}

// Serve is a game server to the spectator's engine. It logs a desync when it finds one,
// goes on, and returns it in the end.
func (Bridge) Serve(ctx context.Context, cfg games.ServeConfig, rounds games.Rounds) error {
	return springserve.Serve(ctx, cfg, rounds)
}

// Export writes a round as a demo (.sdfz).
func (Bridge) Export(w io.Writer, round games.Round) error { return springserve.Export(w, round) }
