package record

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/raw"
)

func (c *command) programSource() (source, error) {
	name := c.program[0]
	if _, err := exec.LookPath(name); err != nil {
		return source{}, cannotStart(name, err)
	}
	return source{"the output of " + name, func(ctx context.Context, player *node.Player) error {
		cmd := exec.Command(name, c.program[1:]...) //nolint:noctx // a context would kill the game
		cmd.Stdin, cmd.Stderr, cmd.Env = os.Stdin, os.Stderr, withoutTicket(os.Environ())
		c.Console.Share()
		game, err := raw.Start(cmd)
		if err != nil {
			return cannotStart(name, err)
		}
		err = c.recordStream(ctx, player, game, c.framed)
		if err != nil && ctx.Err() == nil && game.Running() {
			c.Logger.Warn("The game goes on unrecorded, until it ends or Ctrl-C.", "error", err)
		}
		if err := game.Finish(ctx); err != nil {
			c.Logger.Warn(err.Error())
		}
		return err
	}}, nil
}

func cannotStart(name string, err error) error {
	if inLookUp, ok := errors.AsType[*exec.Error](err); ok {
		err = inLookUp.Err
	}
	return cli.Usage("cannot start %q: %w; give the game's path after --, such as ./game", name, disk.Cause(err))
}

// withoutTicket keeps the seat's key from a game, whose mods and crash reports can read its environment.
func withoutTicket(env []string) []string {
	return slices.DeleteFunc(env, func(entry string) bool {
		name, _, _ := strings.Cut(entry, "=")
		return strings.EqualFold(name, cli.TicketVariable)
	})
}
