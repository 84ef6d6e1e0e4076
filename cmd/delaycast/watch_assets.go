package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// An assetFetch runs beside the round, and never holds it up.
type assetFetch struct {
	spectator *node.Spectator
	cancel    context.CancelFunc
	done      chan struct{}
	err       error // set before done is closed
}

// checkAssetsDir finds out before the wait whether the assets can be written.
func checkAssetsDir(dir string) error {
	if dir == "" {
		return nil
	}
	err := os.MkdirAll(dir, 0o777)
	if err == nil {
		var probe *os.File
		if probe, err = os.CreateTemp(dir, ".delaycast-*"); err == nil {
			err = errors.Join(probe.Close(), os.Remove(probe.Name()))
		}
	}
	if err != nil {
		return fmt.Errorf("cannot write in %s: %w; choose a folder that you may write in (--assets)", dir, cause(err))
	}
	return nil
}

func (a *app) fetchAssets(ctx context.Context, spectator *node.Spectator, f *watchFlags) *assetFetch {
	ctx, cancel := context.WithCancel(ctx)
	fetch := &assetFetch{spectator: spectator, cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(fetch.done)
		fetch.err = spectator.FetchAssets(ctx, f.assets)
		assets := spectator.Assets()
		switch count := units.Count(len(assets), "asset"); {
		case len(assets) == 0 || ctx.Err() != nil:
		case fetch.err != nil:
			f.Logger.Warn(fetch.err.Error())
		case f.assets != "":
			a.console.Event("assets", map[string]any{"dir": f.assets, "assets": assets}, "%s ready in %s.", count, f.assets)
		default:
			dir := filepath.Dir(assets[0].Path)
			a.console.Event("assets", map[string]any{"dir": dir, "assets": assets},
				"%s ready in %s, named by hash; --assets DIR gives them their own names.", count, dir)
		}
	}()
	return fetch
}

func (f *assetFetch) stop() {
	f.cancel()
	<-f.done
}

// progress returns how far the fetch has come; nil if there is none to speak of.
func (f *assetFetch) progress() *node.AssetStatus {
	select {
	case <-f.done:
		return nil
	default:
		return f.spectator.Status().Matches[0].Assets
	}
}

// awaitAssets keeps a watch whose round is over until its assets are there too.
func (a *app) awaitAssets(ctx context.Context, f *assetFetch) error {
	if p := f.progress(); p != nil && p.Whole+p.Failed < p.Count {
		a.console.Event("awaiting_assets", p, "Waiting for the assets. Ctrl-C stops; the same command resumes them.")
	}
	defer a.console.Follow(progressTick, func() {
		if p := f.progress(); p != nil {
			a.console.Progress("assets", p, "Fetching "+describeAssets(p))
		}
	})()
	<-f.done
	if f.err != nil && ctx.Err() != nil {
		return errors.New("interrupted before the assets were whole: watch again to resume them")
	}
	return f.err
}

func describeAssets(s *node.AssetStatus) string {
	text := fmt.Sprintf("assets: %d of %d whole, %s of %s", s.Whole, s.Count, units.Size(uint64(s.Held)), units.Size(uint64(s.Size)))
	if s.Failed > 0 {
		text += fmt.Sprintf(", %d failed", s.Failed)
	}
	return text
}
