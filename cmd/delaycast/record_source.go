package main

import (
	"context"
	"errors"
	"os"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/password"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A source records until its input or ctx ends.
type source struct {
	name   string
	record func(ctx context.Context, player *node.Player) error
}

// checkSource makes sure that there is one source, and no flag of another.
func (f *recordFlags) checkSource(stdin bool) error {
	var given []string
	for _, s := range []struct {
		flag string
		set  bool
	}{
		{"-- PROGRAM", f.program != nil}, {"-", stdin}, {"--follow", f.path != ""}, {"--replay", f.replay != ""},
		{"--game-listen", f.game.Listen != ""}, {"--game-join", f.game.Join != ""},
	} {
		if s.set {
			given = append(given, s.flag)
		}
	}
	switch {
	case len(given) == 0:
		return usage("there is nothing to record: add - for standard input, or --follow PATH, --replay FILE, --game-listen ADDR, --game-join ADDR or -- PROGRAM")
	case len(given) > 1:
		return usage("a play has one source: give either %s or %s", given[0], given[1])
	case stdin && f.follow.Idle != 0:
		return usage("--idle goes with --follow: standard input ends the play when it is closed")
	case f.game.Join != "" && f.game.Name == "":
		return usage("--game-join needs the name of a spectator that the server admits: add --game-name NAME")
	}
	for _, extra := range []struct {
		flag, source string
		set          bool
	}{
		{"--idle", "--follow", f.follow.Idle != 0},
		{"--speed", "--replay", f.speed != 0},
		{"--rate", "--replay", f.rate != 0},
		{"--include", "--follow", f.follow.Include != nil},
		{"--framed", "-", f.framed && f.program == nil},
		{"--game-server", "--game-listen", f.game.Server != ""},
		{"--game-name", "--game-join", f.game.Name != ""},
		{"--game-password-file", "--game-join", f.passwordFile != ""},
		{"--game-version", "--game-join", f.game.Version != ""},
	} {
		if extra.set && given[0] != extra.source {
			return usage("%s goes with %s, not with %s: leave it out", extra.flag, extra.source, given[0])
		}
	}
	return nil
}

// source finds what it can of the user's slips before the node is started.
func (a *app) source(ticket node.Ticket, f *recordFlags) (source, error) {
	bridge, err := bridgeFor(ticket.Game())
	switch {
	case err != nil:
		return source{}, err
	case f.replay != "":
		return replaySource(bridge, f)
	case f.game.Listen != "" || f.game.Join != "":
		return gameSource(ticket, bridge, f)
	case bridge != nil:
		// The game's own file would pass by the bridge, which keeps private things from spectators.
		return source{}, usage("match %s is of the game %s, which is recorded through its bridge: use --game-listen ADDR or --replay FILE",
			ticket.Match(), ticket.Game())
	case f.program != nil:
		return a.programSource(f)
	case f.path != "":
		return source{f.path, func(ctx context.Context, player *node.Player) error {
			return withFlag(player.Follow(ctx, f.path, f.follow), "--follow")
		}}, nil
	}
	name := "standard input"
	if console.IsTerminal(os.Stdin) {
		name = "the keyboard, until Ctrl-D"
	}
	return source{name, func(ctx context.Context, player *node.Player) error {
		return a.recordStream(ctx, player, os.Stdin, f.framed)
	}}, nil
}

func gameSource(ticket node.Ticket, bridge games.Bridge, f *recordFlags) (_ source, err error) {
	cfg, flag, name := f.game, "--game-listen", "each game that connects to "+f.game.Listen
	if cfg.Join != "" {
		flag, name = "--game-join", "each game on the server "+cfg.Join
	}
	if bridge == nil {
		return source{}, needsGame(ticket, flag, "- or --follow PATH")
	}
	if cfg.Logger = f.Logger; f.passwordFile != "" {
		if cfg.Password, err = password.Read(f.passwordFile); err != nil {
			return source{}, usage("cannot read a password from %s: %w; name a file that holds it alone (--game-password-file)", f.passwordFile, cause(err))
		}
	}
	return source{name + ", until Ctrl-C", func(ctx context.Context, player *node.Player) error {
		if err := bridge.Capture(ctx, cfg, seatOf(player)); !errors.Is(err, context.Canceled) {
			return withFlag(err, flag)
		}
		return nil
	}}, nil
}

func seatOf(player *node.Player) games.Seat {
	return func(gameID []byte) (games.Play, error) {
		recorder, err := player.Record(node.PlayConfig{GameID: gameID})
		if err != nil {
			return nil, err
		}
		return recorder, nil
	}
}
