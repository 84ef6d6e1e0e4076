package watch

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// An assetFetch runs beside the round, and never holds it up. It brings the ticket's assets, and
// those that a tournament's matches have of their own.
type assetFetch struct {
	*command
	spectator *node.Spectator
	tasks     *task.Group

	mu      sync.Mutex
	matches map[string]bool // that have been added
	running []*node.Spectator
	err     error
}

// checkAssetsDir finds out before the wait whether the assets can be written.
func checkAssetsDir(dir string) error {
	if dir == "" {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o777), output.CheckDir(dir)); err != nil {
		return output.Explain(err, dir, "--assets")
	}
	return nil
}

func (c *command) fetchAssets(ctx context.Context, spectator *node.Spectator) *assetFetch {
	fetch := &assetFetch{
		command: c, spectator: spectator, tasks: task.NewGroup(ctx), matches: map[string]bool{}, running: []*node.Spectator{spectator},
	}
	fetch.tasks.Go(func(ctx context.Context) { fetch.from(ctx, spectator) })
	return fetch
}

// add fetches the assets of one of the tournament's matches too.
func (fetch *assetFetch) add(name string) {
	fetch.mu.Lock()
	defer fetch.mu.Unlock()
	if fetch.matches[name] {
		return
	}
	fetch.matches[name] = true
	fetch.tasks.TryGo(func(ctx context.Context) {
		match, err := fetch.spectator.Match(ctx, name)
		if err != nil { // its round says why
			return
		}
		defer func() { _ = match.Close() }()
		fetch.mu.Lock()
		fetch.running = append(fetch.running, match)
		fetch.mu.Unlock()
		fetch.from(ctx, match)
	})
}

func (fetch *assetFetch) from(ctx context.Context, spectator *node.Spectator) {
	err := spectator.FetchAssets(ctx, fetch.assets)
	assets := spectator.Assets()
	switch count := units.Count(len(assets), "asset"); {
	case len(assets) == 0 || ctx.Err() != nil:
	case err != nil:
		fetch.Logger.Warn(err.Error())
	case fetch.assets != "":
		fetch.Console.Event("assets", map[string]any{"dir": fetch.assets, "assets": assets}, "%s ready in %s.", count, fetch.assets)
	default:
		dir := filepath.Dir(assets[0].Path)
		fetch.Console.Event("assets", map[string]any{"dir": dir, "assets": assets},
			"%s ready in %s, named by hash; --assets DIR gives them their own names.", count, dir)
	}
	fetch.mu.Lock()
	defer fetch.mu.Unlock()
	fetch.err = cmp.Or(fetch.err, err)
	fetch.running = slices.DeleteFunc(fetch.running, func(other *node.Spectator) bool { return other == spectator })
}

func (fetch *assetFetch) stop() { fetch.tasks.Stop() }

// progress returns how far the oldest fetch has come; nil if there is none to speak of.
func (fetch *assetFetch) progress() *node.AssetStatus {
	fetch.mu.Lock()
	defer fetch.mu.Unlock()
	for _, spectator := range fetch.running {
		if match, _ := spectator.Changes(node.NoHistory); match.Assets != nil {
			return match.Assets
		}
	}
	return nil
}

// awaitAssets keeps a watch whose round is over until its assets are there too.
func (c *command) awaitAssets(ctx context.Context, fetch *assetFetch) error {
	if p := fetch.progress(); p != nil && p.Whole+p.Failed < p.Count {
		c.Console.Event("awaiting_assets", p, "Waiting for the assets. Ctrl-C stops; the same command resumes them.")
	}
	defer c.Console.Follow(cli.ProgressTick, func() {
		if p := fetch.progress(); p != nil {
			c.Console.Progress("assets", p, "Fetching "+cli.DescribeAssets(p))
		}
	})()
	fetch.tasks.Wait()
	if fetch.err != nil && ctx.Err() != nil {
		return errors.New("interrupted before the assets were whole: watch again to resume them")
	}
	return fetch.err
}
