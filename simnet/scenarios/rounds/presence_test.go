package rounds

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// The game is silent and its blocks are rare, so its line is little more than heartbeats. The baseline
// is the same player while that game airs, when only its presence has any. With the shield it
// does not ask the host for spectators.
func TestPlayerKeepsOneHeartbeatWithTheHost(t *testing.T) {
	harness.Run(t, node.Settings{Interval: 10 * time.Second, Shield: true}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		download := func() float64 {
			time.Sleep(10 * time.Second)
			before, _ := site.Traffic()
			time.Sleep(time.Minute)
			after, _ := site.Traffic()
			return float64(after - before)
		}
		r, err := p.Record(node.PlayConfig{})
		s.Must(err)
		playing := download()
		if got := s.Match.Status().Presence[0]; !got.Connected || got.Ready {
			t.Errorf("the host sees %+v", got)
		}
		s.Must(r.Close())
		times := playing / download()
		if t.Logf("a player downloads %.2f times as much in a game as after it", times); times > 1.7 {
			t.Error("want 1.7 at most: a second heartbeat would about double it")
		}
	})
}

func TestPlayerThatVanishesIsMissedInAGameAndAfterIt(t *testing.T) {
	for name, length := range map[string]time.Duration{"in a game": time.Hour, "after it": 15 * time.Second} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
				site, p := s.Player("alice")
				s.Record(site, p, stage.Noise(1, 100, time.Second, length))
				time.Sleep(16 * time.Second)
				mend := site.Cut()
				if time.Sleep(5 * time.Second); s.Match.Status().Presence[0].Connected {
					t.Error("the host has not missed it")
				}
				mend()
				if time.Sleep(6 * time.Second); !s.Match.Status().Presence[0].Connected {
					t.Error("it has not called again")
				}
			})
		})
	}
}
