package node

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"sync"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/shelf"
)

// An assetCache is a spectator's or a relay's copy of a match's assets. Its methods
// are safe for concurrent use.
type assetCache struct {
	cfg Config
	net *gossip.Match
	// turn is held by the one caller that is fetching. The next finds the work done.
	turn chan struct{}

	mu     sync.Mutex
	list   []listedAsset
	shelf  *shelf.Shelf // nil until the log lists assets
	failed error        // why the last fetch gave up
}

func newAssetCache(cfg Config, net *gossip.Match) *assetCache {
	return &assetCache{cfg: cfg, net: net, turn: make(chan struct{}, 1)}
}

func (c *assetCache) dir() string { return filepath.Join(c.cfg.Dir, assetsFolder) }

// open returns the list, which never changes once there is one, and its shelf.
func (c *assetCache) open() ([]listedAsset, *shelf.Shelf) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shelf == nil {
		if c.list, _ = listedAssets(c.net); len(c.list) > 0 {
			c.shelf = shelf.New(c.dir(), assetIDs(c.list))
		}
	}
	return c.list, c.shelf
}

// sweep keeps the cache within its bounds, and our assets in it, until ctx ends.
func (c *assetCache) sweep(ctx context.Context) {
	for ok := true; ok; ok = task.Pause(ctx, shelf.InUse/2, nil) {
		list, _ := c.open()
		shelf.Sweep(c.dir(), assetIDs(list), c.cfg.Machine.Now(), keepTime, keepAssetBytes)
	}
}

// fetch gets what it can. It fails only if ctx ends.
func (c *assetCache) fetch(ctx context.Context, swarm *gossip.Swarm) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	_, store := c.open()
	if store == nil {
		return nil
	}
	c.fail(nil)
	c.net.ServeAssets(store)
	err := store.Examine(ctx)
	// An asset is verified once more when its last piece has come, and may then want others.
	for _, wanted, _ := store.Pieces(); err == nil && !wanted.Empty(); _, wanted, _ = store.Pieces() {
		err = swarm.FetchAssets(ctx)
	}
	if ctx.Err() == nil {
		c.fail(err)
	}
	return ctx.Err()
}

func (c *assetCache) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed = err
}

func (c *assetCache) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

// assets returns the state of each, in the order of the list.
func (c *assetCache) assets() []Asset {
	list, store := c.open()
	assets, failed := make([]Asset, len(list)), c.failure()
	for i, l := range list {
		a, err := Asset{Name: l.name, Size: l.id.Size, Hash: l.id.String()}, l.flaw
		if err == nil {
			if a.Held, a.Path, err = store.State(l.id); err != nil {
				err = fmt.Errorf("it cannot be kept in %s: %w", c.dir(), disk.Cause(err))
			} else if a.Path == "" {
				err = failed
			}
		}
		if err != nil {
			a.Problem = err.Error()
		}
		assets[i] = a
	}
	return assets
}

// shortfall names the assets that have a problem, or for which deliver, if it is
// not nil, fails.
func (c *assetCache) shortfall(deliver func(listedAsset, Asset) error) error {
	var problems []string
	assets := c.assets()
	list, _ := c.open()
	for i, a := range assets {
		if a.Path == "" && a.Problem == "" {
			a.Problem = "it has not been fetched"
		} else if a.Path != "" && deliver != nil {
			if err := deliver(list[i], a); err != nil {
				a.Problem = err.Error()
			}
		}
		if a.Problem != "" {
			problems = append(problems, fmt.Sprintf("%q: %s", a.Name, a.Problem))
		}
	}
	if len(problems) == 0 {
		return nil
	}
	err := fmt.Errorf("%d of %d assets cannot be had (%s): try again, or ask the organiser for the files", len(problems), len(assets), someOf(problems, "; "))
	if errors.Is(c.failure(), gossip.ErrUnreachable) {
		return kindError{ErrUnreachable, err}
	}
	return err
}
