package watch

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A programme hands a bridge one round after another, and tells how each one ends.
type programme struct {
	*command
	spectator *node.Spectator

	mu     sync.Mutex
	latest *node.Viewer
	ended  error // what the latest round ended with, io.EOF if whole
}

func (c *command) serveGame(ctx context.Context, bridge games.Bridge, spectator *node.Spectator, assets *assetFetch) error {
	cfg := c.game
	if cfg.Logger = c.Logger; cfg.Launch != "" {
		// Several watch commands may share the state folder.
		dir, err := os.MkdirTemp(c.Dir, "launch-")
		if err != nil {
			return fmt.Errorf("cannot write in %s: %w; choose a folder that you may write in (--dir)", c.Dir, disk.Cause(err))
		}
		defer func() { _ = os.RemoveAll(dir) }()
		cfg.Dir = dir
	}
	p := &programme{command: c, spectator: spectator}
	stopShowing := c.Console.Follow(cli.ProgressTick, func() {
		if viewer, _ := p.now(); viewer != nil {
			c.showViewer(viewer.Progress(), assets.progress())
		}
	})
	err := bridge.Serve(ctx, cfg, p.next)
	stopShowing()
	_, ended := p.now()
	switch one := c.pick.Round != 0; {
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

func (p *programme) now() (*node.Viewer, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest, p.ended
}

func (p *programme) next(ctx context.Context) (games.Round, error) {
	pick := p.pick
	if last, _ := p.now(); last != nil {
		if pick.Round != 0 {
			return nil, io.EOF
		}
		if pick.Round = last.Progress().Round + 1; isOver(p.spectator.Status().Matches[0], pick.Round) {
			return nil, io.EOF
		}
	}
	viewer, err := p.spectator.Watch(ctx, pick)
	if err != nil {
		return nil, err
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.latest, p.ended = viewer, nil
	return &toldRound{programme: p, viewer: viewer}, nil
}

// isOver says whether a match will never have the given round.
func isOver(match node.MatchStatus, round int) bool {
	for _, r := range match.Rounds {
		if r.Number >= round {
			return false
		}
	}
	return match.Closed
}

// A toldRound tells the user of its end.
type toldRound struct {
	*programme
	viewer *node.Viewer
	over   bool
}

func (r *toldRound) Next() (node.Record, error) {
	record, err := r.viewer.Next()
	if err == nil || r.over {
		return record, err
	}
	r.over = true
	defer func() { _ = r.viewer.Close() }()
	switch p := r.viewer.Progress(); {
	case err == io.EOF:
		r.Console.Event("done", p, "Round %s is whole.", cli.RoundName(p))
	case errors.Is(err, node.ErrIncomplete):
		r.Console.Event("incomplete", p, "The game gets what there is: %s.", err)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.latest == r.viewer {
		r.ended = err
	}
	return record, err
}
