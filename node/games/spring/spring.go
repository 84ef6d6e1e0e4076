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

// Game is the [games.Game] for Spring and Recoil.
type Game struct{}

var (
	_ games.Exporter = Game{}
	_ games.Joiner   = Game{}
)

// About describes the game.
func (Game) About() games.About {
	listen := games.ListenAt("127.0.0.1:8452")
	return games.About{
		Name: Format.Name, Aliases: []string{"recoil", "bar"}, Title: "Spring or Recoil", Extension: Format.Extension,
		Record: []games.Need{listen, {Flag: "--game-server", Value: "ADDR", Question: "The HOST:PORT of the game's real server"}},
		Watch:  []games.Need{listen},
	}
}

// Capture records as a proxy between a player's engine and its server, or as a spectator
// of the server. It returns nil when ctx ends, and an error if the server will not have it.
// Faults of recording go to the logger.
func (Game) Capture(ctx context.Context, cfg games.CaptureConfig, seat games.Seat) error {
	switch {
	case cfg.Join != "" && cfg.Listen == "" && cfg.Server == "":
		return springcapture.Join(ctx, cfg, seat)
	case cfg.Join == "" && cfg.Listen != "" && cfg.Server != "":
		return springcapture.Proxy(ctx, cfg, seat)
	}
	return fmt.Errorf("%w: a Spring game is recorded either with an address to listen on and a server to forward to, "+
		"or with a server to join", node.ErrInvalid)
}

// CheckJoin refuses an address, a name, a password or a version that no server would take.
func (Game) CheckJoin(cfg games.CaptureConfig) error {
	_, err := springcapture.CheckJoin(cfg)
	return err
}

// Replay records a demo (.sdfz). If that ends before the game does, the play is incomplete.
func (Game) Replay(ctx context.Context, file io.Reader, speed float64, seat games.Seat) error {
	return springcapture.Replay(ctx, file, speed, seat)
}

// Serve is a game server to the spectator's engine. It logs a desync when it finds one,
// goes on, and returns it in the end.
func (Game) Serve(ctx context.Context, cfg games.ServeConfig, rounds games.Rounds) error {
	return springserve.Serve(ctx, cfg, rounds)
}

// Export writes a round as a demo (.sdfz).
func (Game) Export(w io.Writer, round games.Round) error { return springserve.Export(w, round) }
