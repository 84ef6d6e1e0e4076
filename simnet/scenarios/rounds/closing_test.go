package rounds

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestClosingWaitsForRecordersThatVanished(t *testing.T) {
	const grace, soon = time.Minute, 3 * time.Second
	for name, c := range map[string]struct {
		happens func(s scene, site *stage.Site) error
		wait    time.Duration
	}{
		"it is there":     {func(scene, *stage.Site) error { return nil }, 0},
		"it said goodbye": {func(_ scene, site *stage.Site) error { return site.Stop() }, 0},
		"it was killed":   {func(_ scene, site *stage.Site) error { return site.Kill() }, grace},
		"it was killed, and the host restarted": {func(s scene, site *stage.Site) error {
			return errors.Join(site.Kill(), s.Server.Kill(), s.StartHost())
		}, grace},
		"it was killed, and the next on its folder said goodbye": {func(s scene, site *stage.Site) error {
			s.Must(site.Kill())
			_, err := site.NewPlayer("alice")
			time.Sleep(10 * time.Second)
			return errors.Join(err, site.Stop())
		}, 0},
		"its seat has a new ticket": {func(s scene, site *stage.Site) error {
			_, err := s.Match.ReissueSeat("alice")
			return errors.Join(err, site.Kill())
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{Grace: grace}, harness.Lossy, func(s scene) {
				site, _ := s.Player("alice")
				time.Sleep(10 * time.Second)
				s.Must(c.happens(s, site))
				if took := s.Closes(); took < c.wait || took > c.wait+soon {
					t.Errorf("closing took %v, want %v", took, c.wait)
				}
			})
		})
	}
}

func TestGamePlayedOutOfTouchBeforeTheClosingAirs(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 10 * time.Second}, harness.Lossy, func(s scene) {
		viewer := s.Site("viewer").Watch(node.Pick{})
		site, p := s.Player("alice")
		time.Sleep(10 * time.Second)
		mend := site.Cut()
		game := s.Record(site, p, s.Noise(10*time.Minute))
		<-game.Done
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(time.Minute)
		mend()
		s.Whole(game, viewer)
		if took := s.Closes(); took > 5*time.Second {
			t.Errorf("the match closed %v after its last round", took)
		}
	})
}

func TestHeavyGameBegunOutOfTouchAfterTheClosingDoesNotAir(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 10 * time.Second}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		time.Sleep(10 * time.Second)
		mend := site.Cut()
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(20 * time.Second)
		s.Record(site, p, heavy(20*time.Second))
		time.Sleep(15 * time.Second)
		mend()
		if time.Sleep(30 * time.Second); len(s.Match.Status().Rounds) > 0 {
			t.Error("it has a round")
		}
	})
}

// heavy returns a game that fills four blocks in each second.
func heavy(length time.Duration) []stage.Write {
	return stage.Noise(1, 500_000, 50*time.Millisecond, length)
}

func TestViewersOfADeletedMatchAreTold(t *testing.T) {
	for _, settings := range []node.Settings{{}, {SameGame: true, Direct: true}} {
		t.Run("", func(t *testing.T) {
			settings = harness.WithCaster(settings)
			settings.Delay = 2 * harness.CasterDelay
			harness.Run(t, settings, harness.Lossy, func(s scene) {
				absent := s.Site("absent").Watch(node.Pick{})
				viewers := append(s.Audience(3, node.Pick{}), s.Site("next").Watch(node.Pick{Round: 2}), s.SiteOf("carol").Watch(node.Pick{}))
				site, p := s.Player("alice")
				s.Record(site, p, s.Noise(10*time.Minute))
				time.Sleep(settings.Delay + 10*time.Second)
				mend := absent.Site.Cut()
				s.Must(s.Host.DeleteMatch(stage.MatchName))
				told := func(w *stage.Watcher, within time.Duration) {
					if !w.Wait(within) || !errors.Is(w.Err, node.ErrIncomplete) || !strings.Contains(w.Err.Error(), "deleted") {
						t.Errorf("%s ends with %v", w.Site.Name, w.Err)
					}
				}
				for _, w := range viewers {
					told(w, 8*time.Second)
				}
				for _, w := range viewers {
					s.Must(w.Site.Stop())
				}
				s.Must(s.Server.Stop())
				host, err := node.NewHost(s.Server.Config)
				s.Must(err)
				mend()
				told(absent, 30*time.Second)
				s.Must(host.Close())
			})
		})
	}
}

func TestRelayOfADeletedMatchTurnsEverybodyAway(t *testing.T) {
	for name, watched := range map[string]bool{"with an audience": true, "with none": false} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(node.Settings{}), harness.Lossy, func(s scene) {
				site := s.Site("relay")
				relay, err := site.NewRelay(s.Match.RelayTicket())
				s.Must(err)
				s.OneOff(s.Site("alice"), "alice")
				latecomer := s.Site("latecomer")
				latecomer.Ticket = new(s.Match.WatchTicket()) // which names the relay
				var viewers []*stage.Watcher
				if watched {
					viewers = s.Audience(2, node.Pick{Round: 2})
				}
				time.Sleep(10 * time.Second)
				s.Must(s.Host.DeleteMatch(stage.MatchName))
				s.Must(s.Server.Stop())
				time.Sleep(5 * time.Second)
				for _, w := range viewers {
					if !w.Wait(time.Minute) || w.Err == nil || !strings.Contains(w.Err.Error(), "deleted") {
						t.Errorf("%s ends with %v", w.Site.Name, w.Err)
					}
				}
				if w := latecomer.Watch(node.Pick{Round: 1}); !w.Wait(time.Minute) || w.Err == nil || len(w.Bytes()) > 0 {
					t.Errorf("a latecomer gets %d bytes: %v", len(w.Bytes()), w.Err)
				}
				select {
				case <-relay.Deleted():
				default:
					t.Error("the relay carries on")
				}
				if !relay.Status().Matches[0].Deleted || !strings.Contains(site.Said(), "deleted, so this relay") {
					t.Errorf("the relay said %q", site.Said())
				}
			})
		})
	}
}
