package audience

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func smallAssets(count int) []int64 {
	sizes := make([]int64, count)
	for i := range sizes {
		sizes[i] = int64(i * 997 % 20_000)
	}
	return sizes
}

// spectator starts a watcher on the site, and waits until it has joined.
func (s scene) spectator(site *stage.Site) *node.Spectator {
	w := site.Watch(node.Pick{})
	for w.Viewer.Load() == nil && !w.Wait(10*time.Millisecond) {
		continue
	}
	return w.Spectator.Load()
}

// fetchAll has every site fetch at once.
func (s scene) fetchAll(sites ...*stage.Site) {
	var fetching sync.WaitGroup
	for _, site := range sites {
		fetching.Go(func() {
			if err := s.Fetch(s.spectator(site), ""); err != nil {
				s.T.Errorf("%s: %v", site.Name, err)
			}
		})
	}
	fetching.Wait()
}

func (s scene) sites(count int) []*stage.Site {
	sites := make([]*stage.Site, count)
	for i := range sites {
		sites[i] = s.Site(fmt.Sprint("viewer", i))
	}
	return sites
}

func (s scene) sameFile(got, want string) {
	s.T.Helper()
	a, errA := os.ReadFile(got)
	b, errB := os.ReadFile(want)
	if errA != nil || errB != nil || string(a) != string(b) {
		s.T.Errorf("%s is not %s: %v", got, want, errors.Join(errA, errB))
	}
}

func downloaded(site *stage.Site) int64 {
	down, _ := site.Traffic()
	return down
}

func TestAssetsArriveAndAWarmCacheFetchesNothing(t *testing.T) {
	settings := harness.WithAssets(t, manyKeys, append([]int64{0, 1, 64 << 10, 64<<10 + 1, 600_000}, smallAssets(300)...)...)
	harness.Run(t, settings, harness.Lossy, func(s scene) {
		site, dir := s.Site("viewer"), filepath.Join(t.TempDir(), "maps")
		spectator := s.spectator(site)
		var twice sync.WaitGroup
		twice.Go(func() { _ = s.Fetch(spectator, "") })
		s.Must(s.Fetch(spectator, dir))
		twice.Wait()
		var size int64
		for i, a := range spectator.Assets() {
			s.sameFile(a.Path, settings.Assets[i])
			s.sameFile(filepath.Join(dir, a.Name), settings.Assets[i])
			size += a.Held
		}
		cold := downloaded(site)
		if cold > size*5/4 {
			t.Errorf("it downloaded %d bytes for %d", cold, size)
		}
		s.Must(site.Stop())
		s.Must(s.Fetch(s.spectator(site), dir))
		if warm := downloaded(site) - cold; warm > 50_000 {
			t.Errorf("a warm cache downloaded %d bytes", warm)
		}
	})
}

func TestAssetsResume(t *testing.T) {
	const size = 3 << 20
	settings := harness.WithAssets(t, manyKeys, size)
	harness.Run(t, settings, world.Weather{}, func(s scene) {
		site := s.NewSite("viewer", world.Link{Down: 4e6})
		spectator := s.spectator(site)
		err := s.Within(3*time.Second, func(ctx context.Context) error { return spectator.FetchAssets(ctx, "") })
		time.Sleep(time.Second)
		stopped := downloaded(site)
		time.Sleep(3 * time.Second)
		if a := spectator.Assets()[0]; !errors.Is(err, context.DeadlineExceeded) || a.Held == 0 || a.Path != "" || downloaded(site) > stopped+10_000 {
			t.Fatalf("a cancelled fetch gave %v, and left %+v", err, a)
		}
		go func() { _ = s.Fetch(spectator, "") }()
		time.Sleep(3 * time.Second)
		s.Must(site.Kill())
		spectator = s.spectator(site)
		s.Must(s.Fetch(spectator, ""))
		s.sameFile(spectator.Assets()[0].Path, settings.Assets[0])
		if down := downloaded(site); down > size*5/4 {
			t.Errorf("it downloaded %d bytes for %d", down, size)
		}
	})
}

func TestSpectatorsShareACache(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, manyKeys, 1<<20, 100, 200_000), world.Weather{}, func(s scene) {
		sites := s.sites(4)
		for _, site := range sites {
			site.Config.Dir = sites[0].Config.Dir
		}
		s.fetchAll(sites...)
		if left, _ := filepath.Glob(filepath.Join(sites[0].Config.Dir, "assets", "*.part")); len(left) > 0 {
			t.Errorf("%v are left", left)
		}
	})
}

// hostCopies returns how many times over the host uploads an asset to a cold audience.
func hostCopies(t *testing.T, audience int, size int64) (copies float64, took time.Duration) {
	harness.RunAlone(t, 1, harness.WithAssets(t, manyKeys, size), world.Weather{}, func(s scene) {
		s.fetchAll(s.sites(audience)...)
		_, up := s.Server.Traffic()
		copies, took = float64(up)/float64(size), time.Since(s.Began)
	})
	return copies, took
}

// maxHostCopies of an asset may leave the host, whatever the audience.
const maxHostCopies = 4

func TestHostIsTheLastResortForAssets(t *testing.T) {
	t.Parallel()
	if copies, took := hostCopies(t, 12, 1<<20); copies > maxHostCopies {
		t.Errorf("the host uploaded %.1f copies for 12 spectators, in %v", copies, took)
	}
}

func TestHostUploadOfAssets(t *testing.T) {
	harness.Measurement(t)
	for _, audience := range []int{5, 20, 50} {
		copies, took := hostCopies(t, audience, 2<<20)
		t.Logf("%d spectators: the host uploads %.1f copies, and all have it in %v", audience, copies, took)
		if copies > maxHostCopies {
			t.Errorf("that is more than %d copies", maxHostCopies)
		}
	}
}

func TestBadAssetHarmsOnlyItself(t *testing.T) {
	settings := harness.WithAssets(t, manyKeys, 1000, 200_000, 200_000, 1000, 1000, 200_000)
	harness.Run(t, settings, world.Weather{}, func(s scene) {
		player, p := s.Player("alice")
		site, dir := s.Site("viewer"), t.TempDir()
		w := site.Watch(node.Pick{})
		game := s.Record(player, p, s.Noise(30*time.Second))
		time.Sleep(time.Second)
		spectator := w.Spectator.Load()
		listed := spectator.Assets()
		s.Must(os.Remove(filepath.Join(s.Match.Dir(), "assets", listed[0].Hash)))
		s.Must(os.WriteFile(filepath.Join(s.Match.Dir(), "assets", listed[1].Hash), make([]byte, 200_000), 0o600))
		s.Must(os.MkdirAll(filepath.Join(site.Config.Dir, "assets", listed[2].Hash, "in the way"), 0o700))
		s.Must(os.WriteFile(filepath.Join(dir, "3.map"), []byte("precious"), 0o600))

		err := s.Fetch(spectator, dir)
		if err == nil || !strings.Contains(err.Error(), "4 of 6") || time.Since(s.Began) > time.Minute {
			t.Errorf("after %v: %v", time.Since(s.Began), err)
		}
		s.sameFile(filepath.Join(dir, "4.map"), settings.Assets[4])
		s.sameFile(filepath.Join(dir, "5.map"), settings.Assets[5])
		if kept, _ := os.ReadFile(filepath.Join(dir, "3.map")); string(kept) != "precious" {
			t.Error("a file of the user's was overwritten")
		}
		s.OnTime(game, harness.Slack, w)

		_, err = s.Host.OpenMatch(stage.MatchName, settings)
		s.Must(err)
		s.Must(s.Fetch(s.spectator(s.Site("after the repair")), ""))
	})
}

func TestAssetsOutliveTheHost(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, manyKeys, 500_000), world.Weather{}, func(s scene) {
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.fetchAll(s.Site("first"))
		second := s.spectator(s.Site("second"))
		time.Sleep(3 * time.Second)
		s.Must(s.Server.Kill())
		s.Must(s.Fetch(second, ""))
	})
}

func TestFetchGivesUpOnSilence(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, manyKeys, 1000), world.Weather{}, func(s scene) {
		spectator := s.spectator(s.Site("viewer"))
		s.Must(s.Server.Kill())
		if err := s.Fetch(spectator, ""); !errors.Is(err, node.ErrUnreachable) {
			t.Errorf("got %v", err)
		}
	})
}

// coldCache measures a spectator's keys while it is idle, and then while it fetches
// over a 20 Mbit/s link from warm peers.
func (s scene) coldCache(bloated bool, rest time.Duration) (idle, fetching lateness, took time.Duration) {
	for _, site := range s.sites(4) {
		s.Must(os.CopyFS(filepath.Join(site.Config.Dir, "assets"), os.DirFS(filepath.Join(s.Match.Dir(), "assets"))))
		s.fetchAll(site)
	}
	s.ongoing(2300, 0)
	site := s.home("cold", 20e6, 20e6, bloated)
	spectator := s.spectator(site)
	time.Sleep(10 * time.Second)
	began := time.Now()
	time.Sleep(rest)
	busy := time.Now()
	s.Must(s.Fetch(spectator, ""))
	end := time.Now()
	time.Sleep(2 * time.Second)
	return s.lateness(site, began, busy), s.lateness(site, busy, end), end.Sub(busy)
}

func TestFetchingBuildsNoQueue(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, manyKeys, 12e6), world.Weather{}, func(s scene) {
		idle, fetching, took := s.coldCache(true, 5*time.Second)
		if fetching.percentile(99)-idle.percentile(99) > 50*time.Millisecond || took > 10*time.Second {
			t.Errorf("keys during a fetch of %v: %v; before it: %v", took, fetching, idle)
		}
	})
}

func TestKeysWithAColdCache(t *testing.T) {
	harness.Measurement(t)
	networks(t, harness.WithAssets(t, manyKeys, append(smallAssets(500), 200e6)...), func(s scene, bloated bool) {
		idle, fetching, took := s.coldCache(bloated, 3*time.Minute)
		s.T.Logf("idle %v; fetching %v; p99 grows by %v; the fetch takes %v, against the bare link's 82s",
			idle, fetching, fetching.percentile(99)-idle.percentile(99), took.Round(time.Second))
	})
}

func TestSlowNeighboursDoNotHoldUpAnAsset(t *testing.T) {
	for _, c := range []struct{ neighbours, uplink int }{{1, 150e3}, {1, 500e3}, {3, 150e3}, {8, 400e3}} {
		t.Run(fmt.Sprint(c), func(t *testing.T) {
			harness.Run(t, harness.WithAssets(t, manyKeys, 6<<20), world.Weather{}, func(s scene) {
				for range c.neighbours {
					site := s.NewSite("slow", world.Link{Up: c.uplink})
					s.Must(os.CopyFS(filepath.Join(site.Config.Dir, "assets"), os.DirFS(filepath.Join(s.Match.Dir(), "assets"))))
					s.fetchAll(site)
				}
				spectator := s.spectator(s.Site("cold"))
				time.Sleep(5 * time.Second)
				began := time.Now()
				s.Must(s.Fetch(spectator, ""))
				if took := time.Since(began); took > 12*time.Second {
					t.Errorf("it took %v", took)
				} else {
					t.Logf("it took %v", took)
				}
			})
		})
	}
}
