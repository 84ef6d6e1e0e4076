package record

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A source records until its input or ctx ends.
type source struct {
	name   string
	record func(ctx context.Context, player *node.Player) error
}

var errNoSource = cli.Usage("there is nothing to record: add - for standard input, or --follow PATH, --replay FILE, --game-listen ADDR, --game-join ADDR or -- PROGRAM")

// checkSource makes sure that there is one source, and no flag of another.
func (c *command) checkSource(stdin bool) error {
	var given []string
	for _, s := range []struct {
		flag string
		set  bool
	}{
		{"-- PROGRAM", c.program != nil}, {"-", stdin}, {"--follow", c.follow.given}, {"--replay", c.replay != ""},
		{"--game-listen", c.game.Listen != ""}, {"--game-join", c.game.Join != ""}, {"--game-autohost", c.autohost},
	} {
		if s.set {
			given = append(given, s.flag)
		}
	}
	switch {
	case len(given) == 0:
		return errNoSource
	case len(given) > 1:
		return cli.Usage("a play has one source: give either %s or %s", given[0], given[1])
	case stdin && c.game.Files.Idle != 0:
		return cli.Usage("--idle goes with --follow: standard input ends the play when it is closed")
	case c.game.Join != "" && c.game.Name == "":
		return cli.Usage("--game-join needs the name of a spectator that the server admits: add --game-name NAME")
	}
	for _, extra := range []struct {
		flag, source string
		set          bool
	}{
		{"--idle", "--follow", c.game.Files.Idle != 0},
		{"--speed", "--replay", c.speed != 0},
		{"--rate", "--replay", c.rate != 0},
		{"--include", "--follow", c.game.Files.Include != nil},
		{"--framed", "-", c.framed && c.program == nil},
		{"--game-server", "--game-listen", c.game.Server != ""},
		{"--game-name", "--game-join", c.game.Name != ""},
		{"--game-password-file", "--game-join", c.passwordFile != ""},
		{"--game-version", "--game-join", c.game.Version != ""},
	} {
		if extra.set && given[0] != extra.source {
			return cli.Usage("%s goes with %s, not with %s: leave it out", extra.flag, extra.source, given[0])
		}
	}
	return nil
}

// source finds what it can of the user's slips before the node is started.
func (c *command) source(ticket node.Ticket) (source, error) {
	game, err := cli.GameOf(ticket.Game())
	switch {
	case err != nil:
		return source{}, err
	case c.replay != "":
		return c.replaySource(game)
	case c.autohost:
		return c.autohostSource(ticket, game)
	case c.game.Listen != "" || c.game.Join != "" || game != nil && c.follow.given:
		return c.gameSource(ticket, game)
	case game != nil:
		return source{}, cli.Usage("%s is of the game %s, which is not recorded from a pipe: use%s or --replay FILE",
			cli.EventOf(ticket), ticket.Game(), cli.Hint(game.About().Record))
	case c.program != nil:
		return c.programSource()
	case c.game.Follow != "":
		return source{c.game.Follow, func(ctx context.Context, player *node.Player) error {
			return player.Follow(ctx, c.game.Follow, c.game.Files)
		}}, nil
	}
	name := "standard input"
	if console.IsTerminal(os.Stdin) {
		name = "the keyboard, until Ctrl-D"
	}
	return source{name, func(ctx context.Context, player *node.Player) error {
		return c.recordStream(ctx, player, os.Stdin, c.framed)
	}}, nil
}

func (c *command) gameSource(ticket node.Ticket, game games.Game) (_ source, err error) {
	cfg, flag, name := c.game, "--game-listen", "each game that connects to "+c.game.Listen
	if cfg.Join != "" {
		flag, name = "--game-join", "each game on the server "+cfg.Join
	} else if c.follow.given {
		flag, name = "--follow", cmp.Or(cfg.Follow, ownFolder)
		cfg.Memory = filepath.Join(c.Dir, "followed", fmt.Sprintf("%x-%x", ticket.MatchID(), sha256.Sum256([]byte(ticket.Seat()))))
	}
	if game == nil {
		return source{}, cli.NeedsGame(ticket, flag, "- or --follow PATH")
	}
	cfg.Logger = c.Logger
	if cfg.Password, err = passwordFrom(c.passwordFile); err != nil {
		return source{}, err
	}
	return source{name + ", until Ctrl-C", func(ctx context.Context, player *node.Player) error {
		switch err := game.Capture(ctx, cfg, games.SeatOf(player, c.game.Files.Details)); {
		case errors.Is(err, context.Canceled):
			return nil
		case cfg.Follow != "": // its own errors name the path, and others are of the ticket or the disk
			return err
		default:
			return cli.WithFlag(err, flag)
		}
	}}, nil
}
