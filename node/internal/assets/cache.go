package assets

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/shelf"
	"github.com/delaycast/delaycast/node/internal/status"
)

// A Cache is a spectator's or a relay's copy of a match's assets. Its methods
// are safe for concurrent use.
type Cache struct {
	cfg config.Config
	net *gossip.Match
	// turn is held by the one caller that is fetching. The next finds the work done.
	turn chan struct{}

	mu     sync.Mutex
	list   []Listed
	shelf  *shelf.Shelf // nil until the log lists assets
	failed error        // why the last fetch gave up
}

// NewCache returns a cache that has looked at nothing yet.
func NewCache(cfg config.Config, net *gossip.Match) *Cache {
	return &Cache{cfg: cfg, net: net, turn: make(chan struct{}, 1)}
}

func (c *Cache) dir() string { return filepath.Join(c.cfg.Dir, Folder) }

// open returns the list, which never changes once there is one, and its shelf.
func (c *Cache) open() ([]Listed, *shelf.Shelf) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.shelf == nil {
		if c.list, _ = List(c.net); len(c.list) > 0 {
			c.shelf = shelf.New(c.dir(), IDs(c.list))
		}
	}
	return c.list, c.shelf
}

// Listed reports whether the match has assets.
func (c *Cache) Listed() bool {
	list, _ := c.open()
	return len(list) > 0
}

// Sweep keeps the cache within its bounds, and our assets in it, until ctx ends.
func (c *Cache) Sweep(ctx context.Context) {
	for ok := true; ok; ok = task.Pause(ctx, shelf.InUse/2, nil) {
		list, _ := c.open()
		shelf.Sweep(c.dir(), IDs(list), c.cfg.Machine.Now(), config.KeepTime, keepAssetBytes)
	}
}

// Fetch gets what it can from a swarm and, unless dir is empty, copies it there. The error
// names the assets that cannot be had.
func (c *Cache) Fetch(ctx context.Context, swarm *gossip.Swarm, dir string) error {
	if err := c.fill(ctx, swarm); err != nil {
		return err
	}
	return c.deliver(ctx, dir)
}

// fill fails only if ctx ends.
func (c *Cache) fill(ctx context.Context, swarm *gossip.Swarm) error {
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

func (c *Cache) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.failed = err
}

func (c *Cache) failure() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.failed
}

// Assets returns the state of each, in the order of the list.
func (c *Cache) Assets() []status.Asset {
	list, store := c.open()
	assets, failed := make([]status.Asset, len(list)), c.failure()
	for i, l := range list {
		a, err := status.Asset{Name: l.Name, Size: l.ID.Size, Hash: l.ID.String()}, l.flaw
		if err == nil {
			if a.Held, a.Path, err = store.State(l.ID); err != nil {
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

// Status sums up the assets; nil if there are none.
func (c *Cache) Status() *status.Assets {
	assets := c.Assets()
	if len(assets) == 0 {
		return nil
	}
	sum := &status.Assets{Count: len(assets)}
	for _, a := range assets {
		sum.Size, sum.Held = sum.Size+a.Size, sum.Held+a.Held
		if a.Path != "" {
			sum.Whole++
		} else if a.Problem != "" {
			sum.Failed++
		}
	}
	return sum
}

func (c *Cache) deliver(ctx context.Context, dir string) error {
	var problems []string
	assets := c.Assets()
	list, _ := c.open()
	for i, a := range assets {
		if a.Path == "" && a.Problem == "" {
			a.Problem = "it has not been fetched"
		} else if a.Path != "" && dir != "" {
			if err := export(ctx, list[i], a.Path, dir); err != nil {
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
	err := fmt.Errorf("%d of %d assets cannot be had (%s): try again, or ask the organiser for the files", len(problems), len(assets), names.Some(problems, "; "))
	if errors.Is(c.failure(), gossip.ErrUnreachable) {
		return fault.Unreachable("%w", err)
	}
	return err
}

func export(ctx context.Context, l Listed, cached, dir string) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make %s: %w", dir, disk.Cause(err))
	}
	path := filepath.Join(dir, l.Name) // the rules have made sure that it is one element
	switch err := shelf.Export(ctx, cached, l.ID, path); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("a different file is in the way at %s", path)
	case err != nil:
		return fmt.Errorf("cannot write %s: %w", path, disk.Cause(err))
	}
	return nil
}
