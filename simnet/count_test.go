package simnet

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

func TestEverybodyCountsPeople(t *testing.T) {
	for name, relays := range map[string]int{"with the host alone": 0, "with relays": 2} {
		t.Run(name, func(t *testing.T) {
			settings := node.Settings{Players: []string{"alice", "bob", "carol"}}
			act(t, settings, lossy, func(s *scene) {
				const people = 9
				nodes := []interface{ Status() node.Status }{s.Host}
				for range relays {
					nodes = append(nodes, s.relay())
				}
				for i, site := range s.sites(people) {
					spectator, err := node.NewSpectator(s.t.Context(), s.Ticket, site.Config)
					s.must(err)
					defer func() { s.must(spectator.Close()) }()
					for _, seat := range settings.Players[i%3:] {
						_, err := spectator.Watch(s.t.Context(), node.Pick{Seat: seat})
						s.must(err)
					}
					nodes = append(nodes, spectator)
				}
				for range 3 { // by the end each has called on several introducers
					time.Sleep(time.Minute) // a spectator hears the count at a visit, at most 54 s after the last
					for _, n := range nodes {
						if status := n.Status(); status.Matches[0].Audience != people {
							t.Errorf("after %v a %s counts %d of %d", time.Since(s.began), status.Role, status.Matches[0].Audience, people)
						}
					}
				}
				lister, err := node.NewSpectator(s.t.Context(), s.Ticket, s.site("lister").Config)
				s.must(err)
				if got := lister.Status().Matches[0].Audience; got != people {
					t.Errorf("one who watches nothing counts %d of %d", got, people)
				}
				s.must(lister.Close())
			})
		})
	}
}

func TestCountFallsWhileTheHostIsDown(t *testing.T) {
	act(t, brisk, lossy, func(s *scene) {
		relay, viewers := s.relay(), s.audience(5, node.Pick{})
		counts := func(want int) {
			time.Sleep(time.Minute)
			if got := relay.Status().Matches[0].Audience; got != want {
				t.Errorf("after %v the relay counts %d of %d", time.Since(s.began), got, want)
			}
		}
		counts(5)
		s.must(s.Server.Kill())
		for _, w := range viewers[2:] {
			s.must(w.Site.Kill())
		}
		counts(2)
	})
}
