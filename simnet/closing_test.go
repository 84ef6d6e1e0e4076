package simnet

import (
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// closes closes the match, and returns how long it takes until spectators are told.
func (s *scene) closes() time.Duration {
	s.t.Helper()
	began := time.Now()
	s.must(s.Host.CloseMatch(stage.MatchName))
	for !s.Match.PublicStatus().Closed && time.Since(began) < time.Hour {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(began)
}

func TestClosingWaitsForRecordersThatVanished(t *testing.T) {
	const grace, soon = time.Minute, 3 * time.Second
	for name, c := range map[string]struct {
		happens func(s *scene, site *stage.Site) error
		wait    time.Duration
	}{
		"it is there":     {func(*scene, *stage.Site) error { return nil }, 0},
		"it said goodbye": {func(_ *scene, site *stage.Site) error { return site.Stop() }, 0},
		"it was killed":   {func(_ *scene, site *stage.Site) error { return site.Kill() }, grace},
		"it was killed, and the host restarted": {func(s *scene, site *stage.Site) error {
			return errors.Join(site.Kill(), s.Server.Kill(), s.StartHost())
		}, grace},
		"it was killed, and the next on its folder said goodbye": {func(s *scene, site *stage.Site) error {
			s.must(site.Kill())
			_, err := site.NewPlayer("alice")
			time.Sleep(10 * time.Second)
			return errors.Join(err, site.Stop())
		}, 0},
		"its seat has a new ticket": {func(s *scene, site *stage.Site) error {
			_, err := s.Match.ReissueSeat("alice")
			return errors.Join(err, site.Kill())
		}, 0},
	} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{Grace: grace}, lossy, func(s *scene) {
				site, _ := s.player("alice")
				time.Sleep(10 * time.Second)
				s.must(c.happens(s, site))
				if took := s.closes(); took < c.wait || took > c.wait+soon {
					t.Errorf("closing took %v, want %v", took, c.wait)
				}
			})
		})
	}
}

func TestGamePlayedOutOfTouchBeforeTheClosingAirs(t *testing.T) {
	act(t, node.Settings{Delay: 10 * time.Second}, lossy, func(s *scene) {
		viewer := s.site("viewer").Watch(node.Pick{})
		site, p := s.player("alice")
		time.Sleep(10 * time.Second)
		mend := site.Cut()
		game := s.record(site, p, s.noise(10*time.Minute))
		<-game.Done
		s.must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(time.Minute)
		mend()
		s.whole(game, viewer)
		if took := s.closes(); took > 5*time.Second {
			t.Errorf("the match closed %v after its last round", took)
		}
	})
}

func TestViewersOfADeletedMatchAreTold(t *testing.T) {
	for _, settings := range []node.Settings{{}, {SameGame: true, Direct: true}} {
		t.Run("", func(t *testing.T) {
			settings = withCaster(settings)
			settings.Delay = 2 * casterDelay
			act(t, settings, lossy, func(s *scene) {
				absent := s.site("absent").Watch(node.Pick{})
				viewers := append(s.audience(3, node.Pick{}), s.site("next").Watch(node.Pick{Round: 2}), s.siteOf("carol").Watch(node.Pick{}))
				site, p := s.player("alice")
				s.record(site, p, s.noise(10*time.Minute))
				time.Sleep(settings.Delay + 10*time.Second)
				mend := absent.Site.Cut()
				s.must(s.Host.DeleteMatch(stage.MatchName))
				told := func(w *stage.Watcher, within time.Duration) {
					if !w.Wait(within) || !errors.Is(w.Err, node.ErrIncomplete) || !strings.Contains(w.Err.Error(), "deleted") {
						t.Errorf("%s ends with %v", w.Site.Name, w.Err)
					}
				}
				for _, w := range viewers {
					told(w, 8*time.Second)
				}
				for _, w := range viewers {
					s.must(w.Site.Stop())
				}
				s.must(s.Server.Stop())
				host, err := node.NewHost(s.Server.Config)
				s.must(err)
				mend()
				told(absent, 30*time.Second)
				s.must(host.Close())
			})
		})
	}
}

func TestRelayOfADeletedMatchTurnsEverybodyAway(t *testing.T) {
	for name, watched := range map[string]bool{"with an audience": true, "with none": false} {
		t.Run(name, func(t *testing.T) {
			act(t, shortDelay(node.Settings{}), lossy, func(s *scene) {
				site := s.site("relay")
				relay, err := site.NewRelay(s.Match.RelayTicket())
				s.must(err)
				s.oneOff(s.site("alice"), "alice")
				latecomer := s.site("latecomer")
				latecomer.Ticket = new(s.Match.WatchTicket()) // which names the relay
				var viewers []*stage.Watcher
				if watched {
					viewers = s.audience(2, node.Pick{Round: 2})
				}
				time.Sleep(10 * time.Second)
				s.must(s.Host.DeleteMatch(stage.MatchName))
				s.must(s.Server.Stop())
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
