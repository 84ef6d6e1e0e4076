package tournaments

import (
	"context"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
)

// Rogues have taken the host's places in a match, and pass on nothing of its log. Each entry comes
// just after the fan has fetched the one before.
func TestNeighboursCannotWithholdAMatchsLog(t *testing.T) {
	run(t, func(s scene) {
		semi := s.pair("semi", "ann", "bob")
		id := s.idOf(s.spectator(""), "semi")
		var rogues []*rogue.Rogue
		for range 8 {
			r, err := s.siteOf("").NewRogue(rogue.Config{Match: id, Channel: "ann", Forgetful: true})
			s.Must(err)
			r.Roam(100)
			rogues = append(rogues, r)
		}
		s.await("the host's places to fill", func() bool {
			return !slices.ContainsFunc(rogues, func(r *rogue.Rogue) bool { return !slices.Contains(r.Neighbours(), r.Host.ID) })
		})
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		fan, err := s.spectator("").Match(ctx, "semi")
		s.Must(err)
		go func() { _, _ = fan.Watch(ctx, node.Pick{Seat: "ann"}) }() // it waits among its neighbours for a round that never comes
		time.Sleep(10 * time.Second)

		var longest time.Duration
		for _, score := range []string{"1-0", "1-1", "2-1", "2-2"} {
			set := time.Now()
			s.Must(semi.SetScore(score))
			longest = max(longest, s.await("the score", func() bool { return listed(fan, "semi").Score == score }).Sub(set))
		}
		if longest < 3*time.Second || longest > 6*time.Second {
			t.Errorf("the slowest entry took %v, want the four seconds that neighbours are given", longest)
		}
	})
}
