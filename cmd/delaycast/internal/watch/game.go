package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// serveRounds shows one round after another to the game or, without one, just to the page.
func (c *command) serveRounds(ctx context.Context, game games.Game, spectator *node.Spectator, assets *assetFetch) error {
	cfg := c.game
	if cfg.Logger = c.Logger; cfg.Launch != "" {
		// Several watch commands may share the state folder.
		dir, err := os.MkdirTemp(c.Dir, "launch-")
		if err != nil {
			return output.Explain(err, c.Dir, "--dir")
		}
		defer func() { _ = os.RemoveAll(dir) }()
		cfg.Dir = dir
	}
	rounds := &games.Sequence{Spectator: spectator, Pick: c.pick, OnEnd: c.tellServed}
	var shown string
	rounds.OnMatch = func(name string) {
		if name != shown {
			c.tellMatch(name)
		}
		if shown = name; c.serves() {
			assets.add(name)
		}
	}
	stopShowing := c.Console.Follow(cli.ProgressTick, func() {
		if viewer, _ := rounds.Latest(); viewer != nil {
			c.showViewer(viewer.Progress(), assets.progress())
		} else if spectator.Ticket().IsTournament() {
			c.showWaiting("")
		}
	})
	ctx, stop := untilWithdrawn(ctx, spectator)
	defer stop()
	var err error
	if c.serves() {
		err = game.Serve(ctx, cfg, rounds.Next)
	} else {
		if c.from == (start{}) && c.pick.Speed == 0 {
			rounds.Pick.From = node.Live
		}
		err = discard(ctx, rounds)
	}
	stopShowing()
	_, ended := rounds.Latest()
	switch one := c.pick.Round != 0; {
	case spectator.Withdrawn() != nil:
		return spectator.Withdrawn()
	case err != nil && ctx.Err() == nil:
		return err
	case one && errors.Is(ended, node.ErrIncomplete):
		return ended
	case one && ended != io.EOF && ctx.Err() != nil:
		return fmt.Errorf("interrupted before the end of round %d", c.pick.Round)
	case one && ended != io.EOF:
		return ended
	}
	return nil
}

// discard reads the rounds, which gives the page and the overlay their clock and details.
func discard(ctx context.Context, rounds *games.Sequence) error {
	for ctx.Err() == nil {
		round, err := rounds.Next(ctx)
		if err != nil {
			return nil // there are no more
		}
		for err == nil {
			_, err = round.Next()
		}
		if err != io.EOF && !errors.Is(err, node.ErrIncomplete) && games.ContextOf(ctx, round).Err() == nil {
			return err
		}
	}
	return nil
}

func (c *command) tellServed(p node.Progress, err error) {
	switch {
	case err == io.EOF && (p.Skipped || !c.serves()):
		c.Console.Event("done", p, "Round %s is over.", cli.RoundName(p))
	case err == io.EOF:
		c.Console.Event("done", p, "Round %s is whole.", cli.RoundName(p))
	case errors.Is(err, node.ErrVoid):
		c.tellVoid(matchRound{Progress: p}, cli.RoundName(p), "")
	case errors.Is(err, node.ErrIncomplete) && !c.serves():
		c.Console.Event("incomplete", p, "The page shows what there is: %s.", err)
	case errors.Is(err, node.ErrIncomplete):
		c.Console.Event("incomplete", p, "The game gets what there is: %s.", err)
	}
}
