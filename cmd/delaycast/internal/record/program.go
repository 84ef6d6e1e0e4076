package record

import (
	"context"
	"os/exec"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/raw"
)

func (c *command) programSource() (source, error) {
	name := c.program[0]
	if _, err := exec.LookPath(name); err != nil {
		return source{}, cli.CannotStart(name, err)
	}
	return source{"the output of " + name, func(ctx context.Context, player *node.Player) error {
		game, err := raw.Start(c.Program(c.program))
		if err != nil {
			return cli.CannotStart(name, err)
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
