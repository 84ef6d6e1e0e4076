package rounds

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestLateCopyOfAVoidGameIsNoRemake(t *testing.T) {
	for name, restarts := range map[string]bool{"after a restart": true, "after more than a delay": false} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(2)), world.Weather{}, func(s scene) {
				game := harness.Take{ID: "1", Writes: s.Noise(20 * time.Second)}
				site, p := s.Player("seat0")
				other, q := s.Player("seat1")
				mend := other.Cut()
				s.Take(site, p, game)
				late := s.Take(other, q, game)
				time.Sleep(8 * time.Second)
				s.Must(s.Match.Void("", 1))
				if <-late.Done; restarts {
					time.Sleep(time.Second)
					s.Must(other.Kill())
				}
				time.Sleep(time.Minute)
				if mend(); restarts {
					_, err := other.NewPlayer("seat1")
					s.Must(err)
				}
				time.Sleep(2 * time.Minute)
				if rounds := s.Match.Status().Rounds; len(rounds) != 1 || len(rounds[0].Plays) != 2 {
					t.Errorf("the rounds are %+v", rounds)
				}
			})
		})
	}
}
