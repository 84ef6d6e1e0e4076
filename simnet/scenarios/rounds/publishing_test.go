package rounds

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestNextPairingSpoilsUntilWhatWasRecordedHasAired(t *testing.T) {
	for name, length := range map[string]time.Duration{"ended": 20 * time.Second, "going on": 5 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{Delay: time.Minute}, world.Weather{}, func(s scene) {
				site, p := s.Player("alice")
				s.Record(site, p, s.Noise(length))
				s.At(21 * time.Second)
				final, err := s.Host.OpenMatch("the next", node.Settings{Players: []string{"alice"}, Public: true})
				s.Must(err)
				if s.At(79 * time.Second); !final.Spoils() || len(final.Events(0)) > 0 {
					t.Error("it may be listed before the game that decided it has aired")
				}
				if s.At(90 * time.Second); final.Spoils() || len(final.Events(0)) != 1 {
					t.Error("it is still held back")
				}
			})
		})
	}
}

func TestNextPairingWaitsForAHeavyGameThatWasOutOfTouch(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 30 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		s.Record(site, p, heavy(28*time.Second))
		s.At(10 * time.Second)
		mend := site.Cut()
		s.At(22 * time.Second)
		final, err := s.Host.OpenMatch("the next", node.Settings{Players: []string{"alice"}, Public: true})
		s.Must(err)
		mend()
		if s.At(51 * time.Second); !final.Spoils() {
			t.Error("it may be listed before the game that decided it has aired")
		}
		if s.At(70 * time.Second); final.Spoils() {
			t.Error("it is still held back")
		}
	})
}
