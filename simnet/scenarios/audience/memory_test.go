package audience

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func liveHeap() float64 {
	runtime.GC()
	runtime.GC() // the second empties the pools
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return float64(stats.HeapAlloc+stats.StackInuse) / (1 << 20)
}

// endless records a seat and watches it, keeping nothing. rate gives the bytes for
// each second. It returns a function that ends the play and checks that it was whole.
func (s scene) endless(seat string, rate func() int) (end func()) {
	_, p := s.Player(seat)
	r, err := p.Record(node.PlayConfig{})
	s.Must(err)
	spectator, err := node.NewSpectator(context.Background(), s.Ticket, s.Site("viewer").Config)
	s.Must(err)
	viewer, err := spectator.Watch(context.Background(), node.Pick{Seat: seat})
	s.Must(err)

	stop, wrote, read := make(chan struct{}), make(chan int64, 1), make(chan int64, 1)
	go func() {
		noise, total := stage.Noise(1, 32<<10, time.Second, time.Second)[0].Data, int64(0)
		for {
			select {
			case <-stop:
				wrote <- total
				return
			case <-time.After(time.Second):
				n, _ := r.Write(noise[:rate()]) // a failure shows in Close
				total += int64(n)
			}
		}
	}()
	go func() {
		n, err := io.Copy(io.Discard, viewer)
		if err != nil {
			s.T.Error(err)
		}
		read <- n
	}()
	return func() {
		close(stop)
		want := <-wrote
		s.Must(r.Close())
		if got := <-read; got != want {
			s.T.Errorf("%s: %d bytes of %d arrived", seat, got, want)
		}
		s.Must(spectator.Close())
	}
}

func TestMemoryOverSixHours(t *testing.T) {
	harness.Measurement(t)
	harness.RunAlone(t, 1, node.Settings{}, harness.Lossy, func(s scene) {
		s.Keys.Disable()
		end := s.endless("alice", func() int { return 2300 })
		s.At(30 * time.Minute)
		baseline := liveHeap()
		t.Logf("a host, a player and a spectator hold %.2f MiB after 30 minutes", baseline)
		for hour := range time.Duration(6) {
			s.At((hour + 1) * time.Hour)
			heap := liveHeap()
			t.Logf("after %d h: %.2f MiB, %.2f times that", hour+1, heap, heap/baseline)
		}
		end()
	})
}

func TestMemoryUnderALongDelay(t *testing.T) {
	harness.Measurement(t)
	var baseline float64
	for _, delay := range []time.Duration{time.Minute, 15 * time.Minute} {
		settings := node.Settings{Delay: delay}
		for i := range 16 {
			settings.Players = append(settings.Players, fmt.Sprint("seat", i))
		}
		harness.RunAlone(t, 1, settings, world.Weather{}, func(s scene) {
			s.Keys.Disable()
			var ends []func()
			for _, seat := range settings.Players {
				ends = append(ends, s.endless(seat, func() int {
					if since := time.Since(s.Began); since > 2*time.Minute && since < 4*time.Minute {
						return 23_000
					}
					return 2300
				}))
			}
			var peak float64
			for minute := range time.Duration(20) {
				s.At((minute + 1) * time.Minute)
				peak = max(peak, liveHeap())
			}
			if baseline == 0 {
				baseline = peak
			}
			t.Logf("a delay of %v: a host, 16 players and 16 spectators hold at most %.1f MiB, %.2f times the first", delay, peak, peak/baseline)
			done := make(chan struct{})
			for _, end := range ends {
				go func() {
					defer func() { done <- struct{}{} }()
					end()
				}()
			}
			for range ends {
				<-done
			}
		})
	}
}
