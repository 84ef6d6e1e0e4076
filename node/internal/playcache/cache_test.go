package playcache

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket/tickettest"
	"github.com/delaycast/delaycast/node/internal/view"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// An idleSupply brings nothing.
type idleSupply struct {
	view.Supply
	close func()
}

func (idleSupply) State() view.SupplyState { return view.SupplyState{} }
func (idleSupply) Expect(uint64, bool)     {}
func (s idleSupply) Close()                { s.close() }

// newCache calls start for each supply, and what that returns when the supply is closed.
func newCache(t *testing.T, start func(l programme.Listing) func()) *Cache {
	cfg, err := config.Config{Dir: t.TempDir()}.Complete()
	testkit.Check(t, err)
	match := &view.Match{Programme: programme.New(nil), Uptime: cfg.Machine.Uptime}
	return New(match, NewFolder(cfg, false), func(l programme.Listing, _ *blocks.Play, _ blocks.Cache, _ view.Start) view.Supply {
		return idleSupply{close: start(l)}
	})
}

func listing(t *testing.T, round uint32) programme.Listing {
	play, err := blocks.NewPlay(blocks.Opening{Seat: "ann", Interval: blocks.MaxInterval}, tickettest.SeatKey, [32]byte{})
	testkit.Check(t, err)
	return programme.Listing{RoundFact: &pb.RoundFact{Number: round, Opening: play.Bytes()}}
}

func open(t *testing.T, c *Cache, l programme.Listing) (release func()) {
	_, release, err := c.Open(l, view.FromLive)
	if err != nil {
		t.Error(err)
		return func() {}
	}
	return release
}

func TestPlayHasOneSupplyAndOneCopy(t *testing.T) {
	var supplies atomic.Int64
	first := listing(t, 1)
	c := newCache(t, func(programme.Listing) func() {
		if supplies.Add(1) > 1 {
			t.Error("a second supply was started")
		}
		return func() { supplies.Add(-1) }
	})
	var users sync.WaitGroup
	for range 4 {
		users.Go(func() {
			for range 5 {
				open(t, c, first)()
			}
		})
	}
	users.Wait()
	if copies := disk.Folders(c.folder.dir, blocksFile); len(copies) != 1 || supplies.Load() != 0 || len(c.entries) != 0 {
		t.Errorf("there are %d copies, %d supplies and %d entries", len(copies), supplies.Load(), len(c.entries))
	}
}

func TestSlowOpenDelaysOnlyItsOwnPlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		c := newCache(t, func(l programme.Listing) func() {
			if l.Number == 1 {
				time.Sleep(time.Minute)
			}
			return func() {}
		})
		first, second, began := listing(t, 1), listing(t, 2), time.Now()
		go func() { open(t, c, first)() }()
		synctest.Wait()
		if open(t, c, second)(); time.Since(began) != 0 {
			t.Errorf("another play took %s", time.Since(began))
		}
		if open(t, c, first)(); time.Since(began) != time.Minute {
			t.Errorf("the same play took %s", time.Since(began))
		}
	})
}

func TestSweepWaitsForAnHourOrEnoughBytes(t *testing.T) {
	for cause, makeDue := range map[string]func(t *testing.T, newest string){
		"an hour":      func(*testing.T, string) { time.Sleep(expireEvery) },
		"enough bytes": func(t *testing.T, newest string) { testkit.Check(t, os.Truncate(newest, expireBytes)) },
	} {
		synctest.Test(t, func(t *testing.T) {
			c := newCache(t, func(programme.Listing) func() { return func() {} })
			first, second := listing(t, 1), listing(t, 2)
			ctx, cancel := context.WithCancel(t.Context())
			defer cancel()
			go c.folder.Sweep(ctx)
			synctest.Wait()
			open(t, c, first)()
			files := func() []string {
				synctest.Wait()
				found, _ := filepath.Glob(filepath.Join(c.folder.dir, "*", blocksFile))
				return found
			}
			old, longAgo := files()[0], time.Now().Add(-2*config.KeepTime)
			testkit.Check(t, os.Chtimes(old, longAgo, longAgo))
			open(t, c, second)()
			both := files()
			if len(both) != 2 {
				t.Fatalf("the folder was swept for one small play: %v", both)
			}
			newest := both[1-slices.Index(both, old)]
			release := open(t, c, second)
			makeDue(t, newest)
			if release(); !slices.Equal(files(), []string{newest}) {
				t.Errorf("after %s it has %v", cause, files())
			}
		})
	}
}
