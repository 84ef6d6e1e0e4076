package simnet

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

const casterDelay = 20 * time.Second

func withCaster(s node.Settings) node.Settings {
	s.Casters, s.CasterDelay = []string{"carol"}, casterDelay
	return s
}

// siteOf returns a new site that has the present ticket of a seat or a caster.
func (s *scene) siteOf(name string) *stage.Site {
	s.t.Helper()
	ticket, err := s.Match.SeatTicket(name)
	s.must(err)
	site := s.site(name)
	site.Ticket = &ticket
	return site
}

// cast is onTime for a caster.
func (s *scene) cast(game *stage.Game, late time.Duration, w *stage.Watcher) {
	s.t.Helper()
	<-game.Done
	if !w.Wait(10*time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), game.Bytes()) {
		s.t.Fatalf("the caster got %d of %d bytes: %v", len(w.Bytes()), len(game.Bytes()), w.Err)
	}
	if lags := w.Lags(&game.Timeline); slices.Min(lags) < casterDelay || slices.Max(lags) > casterDelay+late {
		s.t.Errorf("the caster was from %v to %v behind", slices.Min(lags), slices.Max(lags))
	}
}

func TestCasterIsALeafOnItsOwnDelay(t *testing.T) {
	act(t, withAssets(t, withCaster(node.Settings{}), 100_000), lossy, func(s *scene) {
		_, err := s.site("relay").NewRelay(s.Match.RelayTicket())
		s.must(err)
		viewers, booth, beside := s.audience(2, node.Pick{}), s.siteOf("carol"), s.site("beside")
		beside.Config.Dir = booth.Config.Dir
		viewers = append(viewers, beside.Watch(node.Pick{}))
		caster, second := booth.Watch(node.Pick{}), booth.Watch(node.Pick{Round: 2})
		s.at(5 * time.Second)
		s.must(s.fetch(caster.Spectator.Load(), t.TempDir()))
		site, p := s.player("alice")
		game := s.record(site, p, s.noise(time.Minute))
		time.Sleep(10 * time.Second)
		status := caster.Spectator.Load().Status()
		if v := status.Matches[0].Viewers[0]; status.Role != "caster" || v.Phase != node.Counting || v.AirsInSeconds < 9 || v.AirsInSeconds > 12 {
			t.Errorf("the caster's status is %+v", status)
		}
		<-game.Done
		next := s.record(site, p, s.noise(10*time.Second))
		s.cast(game, slack, caster)
		s.cast(next, slack, second)
		s.onTime(game, slack, viewers...)
		for _, other := range []*stage.Site{site, viewers[0].Site, viewers[1].Site, viewers[2].Site} {
			if booth.Met(other.Machine) {
				t.Errorf("the caster was in touch with %s", other.Name)
			}
		}
		time.Sleep(10 * time.Minute) // the host puts the plays away
		s.cast(game, time.Hour, s.siteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestCasterMakesNothingReadableSoonerForOthers(t *testing.T) {
	act(t, direct(withCaster(node.Settings{})), world.Weather{}, func(s *scene) {
		site, p := s.player("alice")
		booth := s.siteOf("carol")
		honest := booth.Watch(node.Pick{})
		if faults := espionage(s, site, p); len(faults) > 0 {
			t.Errorf("%d faults, among them: %s", len(faults), faults[0])
		}
		if !honest.Wait(0) || honest.Err != nil || len(honest.Bytes()) == 0 {
			t.Errorf("the caster was not watching: %v", honest.Err)
		}
	})
}

func TestCasterGetsNoLinkAndNoKeyBeforeItsDelay(t *testing.T) {
	act(t, withCaster(node.Settings{}), world.Weather{}, func(s *scene) {
		site, p := s.player("alice")
		booth := s.siteOf("carol")
		spy, err := booth.NewRogue(rogue.Config{})
		s.must(err)
		proof, err := spy.CasterProof(booth.Ticket.String())
		s.must(err)
		tr := s.recordTruth(site, p, s.noise(15*time.Second))
		wants := rogue.Message{}.Bytes(2, rogue.Message{}.Int(1, 1).Bytes(2, tr.play.ID[:]).Span(3, 1, 100_000).Int(4, 1))
		for range 15 {
			spy.Ask(spy.Host.ID, "cast/1", slices.Clone(wants).Bytes(1, proof), 2*time.Second)
		}

		secrets, found := map[[32]byte]uint64{tr.seed: 0}, map[uint64]bool{}
		for n := uint64(1); n <= tr.play.MaxNumber(); n++ {
			link, _ := tr.chain.Link(n)
			if secrets[link.Value] = 0; n <= 100 {
				secrets[link.Key(spy.Secret.ForPlay(tr.play.ID))] = n
			}
		}
		for _, f := range spy.Frames() {
			for i := 0; i+32 <= len(f.Payload); i++ {
				if n, secret := secrets[[32]byte(f.Payload[i:])]; secret && (n == 0 || f.At.Sub(tr.sealed(n)) < casterDelay) {
					t.Fatalf("the caster was sent a link, or key %d after %v", n, f.At.Sub(tr.sealed(n)))
				} else if secret {
					found[n] = true
				}
			}
		}
		if len(found) != len(tr.blocks) {
			t.Errorf("the caster found %d of %d keys, so that proves nothing", len(found), len(tr.blocks))
		}

		// A proof is good on its own line only, and a watch ticket has none.
		thief, err := s.site("thief").NewRogue(rogue.Config{})
		s.must(err)
		for _, request := range []rogue.Message{wants, slices.Clone(wants).Bytes(1, proof)} {
			if !thief.Ask(thief.Host.ID, "cast/1", request, 2*time.Second).Refusal || len(thief.Frames()) > 2 {
				t.Error("the host took a spectator for a caster")
			}
		}
	})
}

func TestCasterOutlastsOutagesAndNotItsTicket(t *testing.T) {
	act(t, withCaster(node.Settings{}), lossy, func(s *scene) {
		site, p := s.player("alice")
		caster, later := s.siteOf("carol").Watch(node.Pick{}), s.siteOf("carol").Watch(node.Pick{Round: 2})
		game := s.record(site, p, s.noise(90*time.Second))
		s.at(30 * time.Second)
		mend := caster.Site.Cut()
		s.at(40 * time.Second)
		if got := caster.Viewer.Load().Progress(); got.Phase != node.Stalled || !strings.Contains(got.Reason, "host") {
			t.Errorf("without the host, the caster says %+v", got)
		}
		mend()
		s.at(time.Minute)
		s.must(s.Server.Kill())
		s.must(s.StartHost())
		s.cast(game, 25*time.Second, caster)

		old := s.siteOf("carol")
		_, err := s.Match.ReissueSeat("carol")
		s.must(err)
		for _, w := range []*stage.Watcher{later, old.Watch(node.Pick{Round: 1})} {
			if !w.Wait(20*time.Second) || !errors.Is(w.Err, node.ErrInvalid) || len(w.Bytes()) > 0 {
				t.Errorf("the old ticket gave %d bytes and %v", len(w.Bytes()), w.Err)
			}
		}
		s.cast(game, time.Hour, s.siteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestCasterIsToldOfAPlayCutShort(t *testing.T) {
	act(t, withCaster(node.Settings{Grace: 10 * time.Second}), lossy, func(s *scene) {
		site, p := s.player("alice")
		caster := s.siteOf("carol").Watch(node.Pick{})
		game := s.record(site, p, s.noise(time.Minute))
		s.at(20 * time.Second)
		s.must(site.Kill())
		if !caster.Wait(time.Minute) || !errors.Is(caster.Err, node.ErrIncomplete) || len(caster.Bytes()) < 15_000 {
			t.Errorf("the caster got %d bytes and %v", len(caster.Bytes()), caster.Err)
		}
		s.must(caster.Audit(&game.Timeline, casterDelay))
	})
}

func TestCasterSeesTheGameThatTheSeatsAgreeOn(t *testing.T) {
	act(t, withCaster(sameGame(3)), lossy, func(s *scene) {
		viewer, caster, game := s.site("viewer").Watch(node.Pick{}), s.siteOf("carol").Watch(node.Pick{}), s.noise(time.Minute)
		seats := s.seat(nil, s.fork(game, 20*time.Second, time.Minute), game, game)
		s.at(55 * time.Second) // the caster has been switched
		s.must(s.Server.Kill())
		s.must(s.StartHost())
		s.cast(seats[1].game, 15*time.Second, caster)
		if lags := caster.Lags(&seats[1].game.Timeline); slices.Max(lags[:len(lags)*25/60]) > casterDelay+slack {
			t.Errorf("the switch left the caster %v behind", slices.Max(lags[:len(lags)*25/60]))
		}
		s.agreed(seats[1], 15*time.Second, viewer)
		time.Sleep(10 * time.Minute)
		s.cast(seats[1].game, time.Hour, s.siteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestShieldedPlayerMeetsOnlyTheHostAndItsRelays(t *testing.T) {
	act(t, node.Settings{Shield: true}, lossy, func(s *scene) {
		site, p := s.player("alice") // its ticket names no relay
		game, viewers := s.record(site, p, s.noise(2*time.Minute)), s.audience(5, node.Pick{})
		spy, err := s.site("spy").NewRogue(rogue.Config{Channel: "alice"})
		s.must(err)
		spy.Roam(100)
		s.at(20 * time.Second)
		_, err = s.site("relay").NewRelay(s.Match.RelayTicket())
		s.must(err)
		s.at(delay + 20*time.Second)
		s.must(s.Server.Kill())
		s.onTime(game, slack+2*time.Second, viewers...)
		for _, w := range viewers {
			if site.Met(w.Site.Machine) {
				t.Errorf("the player was in touch with %s", w.Site.Name)
			}
		}
		for _, f := range spy.Frames() {
			if bytes.Contains(f.Payload, site.IP()) {
				t.Errorf("the player's address was given out on the %s lane", f.Lane)
			}
		}
	})
}
