package rounds

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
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
		s.At(10 * time.Second)
		writes := heavy(18 * time.Second)
		s.Record(site, p, append(stage.Noise(1, 100, time.Second, time.Second), writes[3*20:]...)) // it is light while in touch
		s.At(12500 * time.Millisecond)
		mend := site.Cut()
		s.At(22 * time.Second)
		final, err := s.Host.OpenMatch("the next", node.Settings{Players: []string{"alice"}, Public: true})
		s.Must(err)
		mend()
		if s.At(51 * time.Second); !final.Spoils() {
			t.Error("it may be listed before the game that decided it has aired")
		}
		if s.At(57 * time.Second); final.Spoils() {
			t.Error("it is still held back")
		}
		if aired := s.Round("alice", 1).Recording.AiredSeconds; aired < 16 || aired > 17 {
			t.Errorf("%.1f s of it are said to have aired, 17 s after it began to", aired)
		}
	})
}
