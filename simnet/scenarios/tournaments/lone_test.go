package tournaments

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

func TestMirrorOfALoneSameGameMatchIgnoresTheSeat(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		fan, err := s.Site("fan").NewSpectator()
		s.Must(err)
		written := s.mirrored(fan, t.TempDir(), mirror.Config{Seat: "seat0"})
		s.OneOff(s.Site("seat0"), "seat0")
		time.Sleep(time.Minute)
		s.Must(s.Host.CloseMatch(stage.MatchName))
		if tally := written(); tally.Whole != 1 {
			t.Errorf("the tally is %+v", tally)
		}
	})
}
