package audience

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
)

func TestEverybodyCountsPeople(t *testing.T) {
	for name, relays := range map[string]int{"with the host alone": 0, "with relays": 2} {
		t.Run(name, func(t *testing.T) {
			settings := node.Settings{Players: []string{"alice", "bob", "carol"}}
			harness.Run(t, settings, harness.Lossy, func(s scene) {
				const people = 9
				nodes := []interface{ Status() node.Status }{s.Host}
				for range relays {
					nodes = append(nodes, s.relay())
				}
				for i, site := range s.sites(people) {
					spectator, err := node.NewSpectator(s.T.Context(), s.Ticket, site.Config)
					s.Must(err)
					defer func() { s.Must(spectator.Close()) }()
					for _, seat := range settings.Players[i%3:] {
						_, err := spectator.Watch(s.T.Context(), node.Pick{Seat: seat})
						s.Must(err)
					}
					nodes = append(nodes, spectator)
				}
				for range 3 { // by the end each has called on several introducers
					time.Sleep(time.Minute) // a spectator hears the count at a visit, at most 54 s after the last
					for _, n := range nodes {
						if status := n.Status(); status.Matches[0].Audience != people {
							t.Errorf("after %v a %s counts %d of %d", time.Since(s.Began), status.Role, status.Matches[0].Audience, people)
						}
					}
				}
				lister, err := node.NewSpectator(s.T.Context(), s.Ticket, s.Site("lister").Config)
				s.Must(err)
				if got := lister.Status().Matches[0].Audience; got != people {
					t.Errorf("one who watches nothing counts %d of %d", got, people)
				}
				s.Must(lister.Close())
			})
		})
	}
}

func TestCountFallsWhileTheHostIsDown(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		relay, viewers := s.relay(), s.Audience(5, node.Pick{})
		counts := func(want int) {
			time.Sleep(time.Minute)
			if got := relay.Status().Matches[0].Audience; got != want {
				t.Errorf("after %v the relay counts %d of %d", time.Since(s.Began), got, want)
			}
		}
		counts(5)
		s.Must(s.Server.Kill())
		for _, w := range viewers[2:] {
			s.Must(w.Site.Kill())
		}
		counts(2)
	})
}
