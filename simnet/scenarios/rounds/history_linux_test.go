package rounds

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"runtime"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// A cost is what the whole process has used: the host, a player, a spectator and the
// simulator. The simulated network writes no file, so written is the nodes' disks alone.
type cost struct{ cpuMillis, allocated, written float64 }

func (s scene) used() (c cost) {
	var usage syscall.Rusage
	s.Must(syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	var memory runtime.MemStats
	runtime.ReadMemStats(&memory)
	c.cpuMillis, c.allocated = float64(usage.Utime.Nano()+usage.Stime.Nano())/1e6, float64(memory.TotalAlloc)
	counts, err := os.ReadFile("/proc/self/io")
	s.Must(err)
	_, line, _ := strings.Cut(string(counts), "wchar:")
	_, err = fmt.Sscan(line, &c.written)
	s.Must(err)
	return c
}

// costOf returns the mean cost of a step.
func (s scene) costOf(times int, step func()) cost {
	runtime.GC() // so that earlier garbage is not counted here
	from := s.used()
	for range times {
		step()
	}
	to, n := s.used(), float64(times)
	return cost{(to.cpuMillis - from.cpuMillis) / n, (to.allocated - from.allocated) / n, (to.written - from.written) / n}
}

func costsNoMore(t *testing.T, what string, small, large cost) {
	cpu, allocated, written := large.cpuMillis/small.cpuMillis, large.allocated/small.allocated, large.written/small.written
	t.Logf("%s: %.2f times the CPU, %.2f the allocation and %.2f the writing of %.0f ms, %.0f kB and %.0f kB",
		what, cpu, allocated, written, small.cpuMillis, small.allocated/1e3, small.written/1e3)
	if cpu > 1.5 || allocated > 1.25 || written > 1.25 { // CPU time is the noisiest
		t.Error("the targets are 1.5, 1.25 and 1.25 times")
	}
}

// roundPlayer returns a step in which a short round is recorded, and watched to its end.
func (s scene) roundPlayer() (round, leave func()) {
	site, player := s.Player("alice")
	spectator, err := node.NewSpectator(s.T.Context(), s.Match.WatchTicket(), s.Site("viewer").Config)
	s.Must(err)
	number := 0
	return func() {
		number++
		viewer, err := spectator.Watch(s.T.Context(), node.Pick{Round: number})
		s.Must(err)
		game := s.Record(site, player, s.Noise(time.Second))
		got, err := io.ReadAll(viewer)
		if <-game.Done; err != nil || !bytes.Equal(got, game.Bytes()) {
			s.T.Fatalf("round %d: got %d of %d bytes: %v", number, len(got), len(game.Bytes()), err)
		}
		s.Must(viewer.Close())
	}, func() { s.Must(spectator.Close()) }
}

func TestCostDoesNotGrowWithHistory(t *testing.T) {
	harness.Measurement(t)
	const sample = 20
	settings := node.Settings{Delay: 2 * time.Second}
	t.Run("rounds", func(t *testing.T) {
		harness.RunAlone(t, 1, settings, world.Weather{}, func(s scene) {
			round, leave := s.roundPlayer()
			defer leave()
			s.costOf(10, round)
			small := s.costOf(sample, round)
			s.costOf(160, round)
			costsNoMore(s.T, "round 200, against round 20", small, s.costOf(sample, round))
		})
	})
	t.Run("closed matches", func(t *testing.T) {
		// Each size has a host of its own, so that the rounds are the same ones.
		after := func(matches int) (ofMatch, ofRound cost) {
			harness.RunAlone(t, 1, settings, world.Weather{}, func(s scene) {
				closed := 0
				match := func() {
					closed++
					name := fmt.Sprint("old", closed)
					_, err := s.Host.OpenMatch(name, node.Settings{Players: []string{"bob"}, Delay: time.Second})
					s.Must(err)
					s.Must(s.Host.CloseMatch(name))
				}
				s.costOf(matches-sample, match)
				ofMatch = s.costOf(sample, match)
				time.Sleep(10 * time.Minute) // they go off the air
				round, leave := s.roundPlayer()
				defer leave()
				round()
				ofRound = s.costOf(sample, round)
			})
			return ofMatch, ofRound
		}
		smallMatch, smallRound := after(50)
		largeMatch, largeRound := after(500)
		costsNoMore(t, "match 500, against match 50", smallMatch, largeMatch)
		costsNoMore(t, "a round beside 500 closed matches, against 50", smallRound, largeRound)
	})
}
