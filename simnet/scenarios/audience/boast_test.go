package audience

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// The rogue says that the play is heavy, that it has a block far ahead, and that it is too slow to be asked.
func TestABoastKeepsNobodyFromTheirFirstBlock(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 20 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(3, node.Pick{})
		r, err := s.Site("rogue").NewRogue(rogue.Config{Channel: "alice", Forgetful: true})
		s.Must(err)
		r.Roam(10)
		offer := uint64(1) // one shows that it has the pull lane
		r.Every(250*time.Millisecond, func() {
			for tag := range r.Tops() {
				r.Tell([]rogue.Message{rogue.Message{}.Fixed(1, tag).Span(2, 80_000, 80_000).Int(9, 20_000).Int(10, 1).Int(11, offer)})
				offer = 0
			}
		})
		time.Sleep(5 * time.Second)
		s.OnTime(s.Record(site, p, s.Noise(20*time.Second)), harness.Slack, viewers...)
	})
}
