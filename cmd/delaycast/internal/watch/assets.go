package watch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// An assetFetch runs beside the round, and never holds it up.
type assetFetch struct {
	spectator *node.Spectator
	cursor    atomic.Uint64 // keeps past rounds out of each look at the status
	cancel    context.CancelFunc
	done      chan struct{}
	err       error // set before done is closed
}

// checkAssetsDir finds out before the wait whether the assets can be written.
func checkAssetsDir(dir string) error {
	if dir == "" {
		return nil
	}
	if err := cmp.Or(os.MkdirAll(dir, 0o777), output.CheckDir(dir)); err != nil {
		return fmt.Errorf("cannot write in %s: %w; choose a folder that you may write in (--assets)", dir, disk.Cause(err))
	}
	return nil
}

func (c *command) fetchAssets(ctx context.Context, spectator *node.Spectator) *assetFetch {
	ctx, cancel := context.WithCancel(ctx)
	fetch := &assetFetch{spectator: spectator, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(fetch.done)
		fetch.err = spectator.FetchAssets(ctx, c.assets)
		assets := spectator.Assets()
		switch count := units.Count(len(assets), "asset"); {
		case len(assets) == 0 || ctx.Err() != nil:
		case fetch.err != nil:
			c.Logger.Warn(fetch.err.Error())
		case c.assets != "":
			c.Console.Event("assets", map[string]any{"dir": c.assets, "assets": assets}, "%s ready in %s.", count, c.assets)
		default:
			dir := filepath.Dir(assets[0].Path)
			c.Console.Event("assets", map[string]any{"dir": dir, "assets": assets},
				"%s ready in %s, named by hash; --assets DIR gives them their own names.", count, dir)
		}
	}()
	return fetch
}

func (fetch *assetFetch) stop() {
	fetch.cancel()
	<-fetch.done
}

// progress returns how far the fetch has come; nil if there is none to speak of.
func (fetch *assetFetch) progress() *node.AssetStatus {
	select {
	case <-fetch.done:
		return nil
	default:
		match, next := fetch.spectator.Changes(fetch.cursor.Load())
		fetch.cursor.Store(next)
		return match.Assets
	}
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
	<-fetch.done
	if fetch.err != nil && ctx.Err() != nil {
		return errors.New("interrupted before the assets were whole: watch again to resume them")
	}
	return fetch.err
}
