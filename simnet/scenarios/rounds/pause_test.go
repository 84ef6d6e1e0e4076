package rounds

import (
	"io"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestViewerTellsAPauseFromALostSource(t *testing.T) {
	for name, held := range map[string]bool{"held": true, "not held": false} {
		t.Run(name, func(t *testing.T) {
			settings := harness.WithCaster(node.Settings{Delay: 30 * time.Second, CountPauses: !held})
			harness.Run(t, settings, harness.Lossy, func(s scene) {
				site, p := s.Player("alice")
				viewers := append(s.Audience(2, node.Pick{}), s.SiteOf("carol").Watch(node.Pick{}))
				r, err := p.Record(node.PlayConfig{})
				s.Must(err)
				play := func(seconds int) {
					for range seconds {
						_, err := io.WriteString(r, "move")
						s.Must(err)
						time.Sleep(time.Second)
					}
				}
				expect := func(want node.Phase) {
					t.Helper()
					for _, w := range viewers {
						if got := listed(w).Viewers[0]; got.Phase != want {
							t.Errorf("%s should be %s, and is %+v", w.Site.Name, want, got)
						}
					}
				}
				play(40)
				expect(node.Playing)
				r.SetPaused(true)
				time.Sleep(45 * time.Second)
				expect(node.Paused)
				r.SetPaused(false)
				play(40)
				expect(node.Playing)
				s.Must(site.Kill())
				time.Sleep(45 * time.Second)
				expect(node.Stalled)
			})
		})
	}
}

func TestPauseInTheNextRoundIsNoPreview(t *testing.T) {
	harness.Run(t, node.Settings{Delay: time.Minute}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewer := s.Site("viewer").Watch(node.Pick{})
		<-s.Record(site, p, s.Noise(70*time.Second)).Done
		r, err := p.Record(node.PlayConfig{})
		s.Must(err)
		time.Sleep(5 * time.Second)
		r.SetPaused(true)
		for range 100 {
			if time.Sleep(100 * time.Millisecond); listed(viewer).Viewers[0].Phase != node.Playing {
				t.Fatalf("the viewer of round 1 says %+v", listed(viewer).Viewers[0])
			}
		}
	})
}
