package simnet

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestNextPairingSpoilsUntilWhatWasRecordedHasAired(t *testing.T) {
	for name, length := range map[string]time.Duration{"ended": 20 * time.Second, "going on": 5 * time.Minute} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{Delay: time.Minute}, world.Weather{}, func(s *scene) {
				site, p := s.player("alice")
				s.record(site, p, s.noise(length))
				s.at(21 * time.Second)
				final, err := s.Host.OpenMatch("the next", node.Settings{Players: []string{"alice"}, Public: true})
				s.must(err)
				if s.at(79 * time.Second); !final.Spoils() || len(final.Events(0)) > 0 {
					t.Error("it may be listed before the game that decided it has aired")
				}
				if s.at(90 * time.Second); final.Spoils() || len(final.Events(0)) != 1 {
					t.Error("it is still held back")
				}
			})
		})
	}
}
