package rounds

import (
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// The path is the worst that the targets name: 2% loss, and a round trip of 140 ms.
func TestHeavyPlayReachesTheHost(t *testing.T) {
	const rate, length = 500_000, 30 * time.Second
	for name, c := range map[string]struct {
		interval time.Duration
		// trouble comes 3 s into the game.
		trouble func(s scene, player *stage.Site)
	}{
		"in large blocks": {interval: time.Second},
		"in small blocks": {interval: 100 * time.Millisecond},
		"after an outage": {time.Second, func(_ scene, player *stage.Site) {
			defer player.Cut()()
			time.Sleep(5 * time.Second)
		}},
		"after the host has crashed": {time.Second, func(s scene, _ *stage.Site) {
			s.Must(s.Server.Kill())
			s.Must(s.StartHost())
		}},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(node.Settings{Interval: c.interval}), harness.Lossy, func(s scene) {
				far := world.Link{Latency: 35 * time.Millisecond}
				s.Must(s.Server.Stop())
				s.Server = s.NewSite("far host", far)
				s.Server.Config.Listen = []string{s.Server.Addr(7347)}
				s.Must(s.StartHost())
				site := s.NewSite("alice", far)
				p, err := site.NewPlayer("alice")
				s.Must(err)

				game := s.Record(site, p, stage.Noise(1, rate, 50*time.Millisecond, length))
				if time.Sleep(3 * time.Second); c.trouble != nil {
					c.trouble(s, site)
				}
				<-game.Done
				ended := time.Now()
				s.Must(s.Within(10*time.Minute, p.WaitConfirmed))
				behind := time.Since(ended)
				_, up := site.Traffic()
				copies := float64(up) / float64(len(game.Bytes()))
				t.Logf("confirmed %v after the end, for %.2f copies", behind, copies)
				if behind > 5*time.Second || copies > 1.25 {
					t.Error("want 5 s and 1.25 copies at most")
				}

				report := s.Archived("alice", 1, game)
				// Small blocks take a moment to prove a play heavy.
				resends := slices.DeleteFunc(harness.EventsOf(report, "resend"), func(e node.Event) bool { return e.Time.Sub(s.Began) < 2*time.Second })
				if (len(resends) > 0) != (c.trouble != nil) {
					t.Errorf("the host has asked for %v", resends)
				}
				releases := harness.EventsOf(report, "release")
				if late := releases[len(releases)-1].Time.Sub(ended) - s.Settings.Delay; late < 0 || late > 500*time.Millisecond {
					t.Errorf("the host's last key came %v after it was due", late)
				}
			})
		})
	}
}
