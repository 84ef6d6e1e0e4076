package watch

import (
	"context"
	"errors"
	"fmt"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// writeRound writes a viewer's round to out. If the organiser voids that, and no round was
// named, a file starts again with the next. A pipe cannot take back what it has had.
func (c *command) writeRound(ctx context.Context, game games.Game, match *node.Spectator, viewer *node.Viewer, out *output.File, assets *assetFetch) error {
	for {
		err := c.playOut(ctx, game, viewer, out, assets)
		if err == nil {
			match.Linger(ctx)
		}
		_ = viewer.Close() // it cannot fail
		if !errors.Is(err, node.ErrVoid) || !out.CanEdit() {
			return err
		}
		p := viewer.Progress()
		path, failed := out.Strike()
		if failed != nil {
			return failed
		}
		if c.tellVoid(matchRound{Progress: p}, cli.RoundName(p), path); c.pick.Round != 0 {
			return err
		}
		next := c.pick
		next.Seat, next.Round = p.Seat, p.Round+1
		if viewer, err = match.Watch(ctx, next); err != nil {
			return err
		}
	}
}

func (c *command) tellVoid(p matchRound, name, path string) {
	words := "The organiser has declared round " + name + " void."
	if path != "" {
		words += " What there was of it is now " + path + "."
	}
	c.Console.Event("void", struct {
		matchRound
		Path string `json:"path,omitempty"`
	}{p, path}, "%s", words)
}

func (c *command) playOut(ctx context.Context, game games.Game, viewer *node.Viewer, out *output.File, assets *assetFetch) error {
	stopShowing := c.Console.Follow(cli.ProgressTick, func() { c.showViewer(viewer.Progress(), assets.progress()) })
	err := cli.UnlessInterrupted(ctx, func() error {
		missed, err := mirror.Copy(out, game, viewer, c.framed)
		c.TellMissed(missed, out, c.framed)
		return out.Finish(err)
	})
	stopShowing()
	p := viewer.Progress()
	switch {
	case err == nil && p.Skipped && (game == nil || !game.About().Versioned):
		c.Console.Event("done", p, "Round %s is over: %s written to %s, from a keyframe on. Leave out --from to get all of it.", cli.RoundName(p), units.Size(out.Written()), out)
	case err == nil:
		c.Console.Event("done", p, "Round %s is whole: %s written to %s.", cli.RoundName(p), units.Size(out.Written()), out)
	case ctx.Err() != nil && p.Bytes == 0:
		return errors.New("interrupted before the first byte: nothing was written")
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted after %s of the round: watch again with --round %d to get all of it", units.Size(p.Bytes), p.Round)
	}
	return err
}
