package spectator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/shelf"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Assets returns the match's assets, and how far [Spectator.FetchAssets] has come
// with each.
func (s *Spectator) Assets() []status.Asset { return s.assets.Assets() }

// FetchAssets brings the match's assets into the cache and, unless dir is empty,
// copies them there under their own names, overwriting nothing. It returns once each
// is whole or cannot be had; the error names the latter. Whatever was fetched before
// ctx ended is kept, and is served to others until the spectator is closed.
//
// It does not delay viewers. Call it after [Spectator.Watch], so that it shares that
// seat's neighbours.
func (s *Spectator) FetchAssets(ctx context.Context, dir string) error {
	if list, _ := s.assets.Open(); len(list) == 0 {
		return nil
	}
	swarm, err := s.enterSwarm()
	if err != nil {
		return err
	}
	defer s.tasks.Leave()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.tasks.Context(), func() { cancel(fault.ErrClosed) })()
	if s.assets.Fetch(ctx, swarm) != nil {
		return context.Cause(ctx)
	}
	err = s.assets.Shortfall(func(l assets.Listed, a status.Asset) error { return exportAsset(ctx, l, a.Path, dir) })
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

// enterSwarm returns a swarm to fetch in, and counts the caller among the tasks.
func (s *Spectator) enterSwarm() (*gossip.Swarm, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	seats := append(slices.Sorted(maps.Keys(s.swarms)), s.ticket.Terms.Channels(s.programme.Seats())...)
	switch {
	case s.closed:
		return nil, fault.ErrClosed
	case len(seats) == 0:
		return nil, errors.New("the match has no seats, and so no peers to fetch its assets from")
	}
	s.swarms[seats[0]] = s.net.Swarm(seats[0])
	s.tasks.Enter() // it is cancelled only once the spectator is closed
	return s.swarms[seats[0]], nil
}

func exportAsset(ctx context.Context, l assets.Listed, cached, dir string) error {
	if dir == "" {
		return nil
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fmt.Errorf("cannot make %s: %w", dir, disk.Cause(err))
	}
	path := filepath.Join(dir, l.Name) // assetRules has made sure that it is one element
	switch err := shelf.Export(ctx, cached, l.ID, path); {
	case errors.Is(err, fs.ErrExist):
		return fmt.Errorf("a different file is in the way at %s", path)
	case err != nil:
		return fmt.Errorf("cannot write %s: %w", path, disk.Cause(err))
	}
	return nil
}

// assetStatus sums up the assets; nil if there are none.
func (s *Spectator) assetStatus() *status.Assets {
	assets := s.Assets()
	if len(assets) == 0 {
		return nil
	}
	status := &status.Assets{Count: len(assets)}
	for _, a := range assets {
		status.Size, status.Held = status.Size+a.Size, status.Held+a.Held
		if a.Path != "" {
			status.Whole++
		} else if a.Problem != "" {
			status.Failed++
		}
	}
	return status
}
