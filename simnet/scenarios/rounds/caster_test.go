package rounds

import (
	"bytes"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// cast is onTime for a caster.
func (s scene) cast(game *stage.Game, late time.Duration, w *stage.Watcher) {
	s.T.Helper()
	<-game.Done
	if !w.Wait(10*time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), game.Bytes()) {
		s.T.Fatalf("the caster got %d of %d bytes: %v", len(w.Bytes()), len(game.Bytes()), w.Err)
	}
	if lags := w.Lags(&game.Timeline); slices.Min(lags) < harness.CasterDelay || slices.Max(lags) > harness.CasterDelay+late {
		s.T.Errorf("the caster was from %v to %v behind", slices.Min(lags), slices.Max(lags))
	}
}

func TestCasterIsALeafOnItsOwnDelay(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, harness.WithCaster(node.Settings{}), 100_000), harness.Lossy, func(s scene) {
		_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		viewers, booth, beside := s.Audience(2, node.Pick{}), s.SiteOf("carol"), s.Site("beside")
		beside.Config.Dir = booth.Config.Dir
		viewers = append(viewers, beside.Watch(node.Pick{}))
		caster, second := booth.Watch(node.Pick{}), booth.Watch(node.Pick{Round: 2})
		s.At(5 * time.Second)
		s.Must(s.Fetch(caster.Spectator.Load(), t.TempDir()))
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(time.Minute))
		time.Sleep(10 * time.Second)
		status := caster.Spectator.Load().Status()
		if v := status.Matches[0].Viewers[0]; status.Role != "caster" || v.Phase != node.Counting || v.AirsInSeconds < 9 || v.AirsInSeconds > 12 {
			t.Errorf("the caster's status is %+v", status)
		}
		<-game.Done
		next := s.Record(site, p, s.Noise(10*time.Second))
		s.cast(game, harness.Slack, caster)
		s.cast(next, harness.Slack, second)
		s.OnTime(game, harness.Slack, viewers...)
		for _, other := range []*stage.Site{site, viewers[0].Site, viewers[1].Site, viewers[2].Site} {
			if booth.Met(other.Machine) {
				t.Errorf("the caster was in touch with %s", other.Name)
			}
		}
		time.Sleep(10 * time.Minute) // the host puts the plays away
		s.cast(game, time.Hour, s.SiteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestCasterMakesNothingReadableSoonerForOthers(t *testing.T) {
	harness.Run(t, harness.Direct(harness.WithCaster(node.Settings{})), world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		booth := s.SiteOf("carol")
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
	harness.Run(t, harness.WithCaster(node.Settings{}), world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		booth := s.SiteOf("carol")
		spy, err := booth.NewRogue(rogue.Config{})
		s.Must(err)
		proof, err := spy.CasterProof(booth.Ticket.String())
		s.Must(err)
		tr := s.recordTruth(site, p, s.Noise(15*time.Second))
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
				if n, secret := secrets[[32]byte(f.Payload[i:])]; secret && (n == 0 || f.At.Sub(tr.sealed(n)) < harness.CasterDelay) {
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
		thief, err := s.Site("thief").NewRogue(rogue.Config{})
		s.Must(err)
		for _, request := range []rogue.Message{wants, slices.Clone(wants).Bytes(1, proof)} {
			if !thief.Ask(thief.Host.ID, "cast/1", request, 2*time.Second).Refusal || len(thief.Frames()) > 2 {
				t.Error("the host took a spectator for a caster")
			}
		}
	})
}

func TestCasterOutlastsOutagesAndNotItsTicket(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{}), harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		caster, later := s.SiteOf("carol").Watch(node.Pick{}), s.SiteOf("carol").Watch(node.Pick{Round: 2})
		game := s.Record(site, p, s.Noise(90*time.Second))
		s.At(30 * time.Second)
		mend := caster.Site.Cut()
		s.At(40 * time.Second)
		if got := caster.Viewer.Load().Progress(); got.Phase != node.Stalled || !strings.Contains(got.Reason, "host") {
			t.Errorf("without the host, the caster says %+v", got)
		}
		mend()
		s.At(time.Minute)
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.cast(game, 25*time.Second, caster)

		old := s.SiteOf("carol")
		_, err := s.Match.ReissueSeat("carol")
		s.Must(err)
		for _, w := range []*stage.Watcher{later, old.Watch(node.Pick{Round: 1})} {
			if !w.Wait(20*time.Second) || !errors.Is(w.Err, node.ErrInvalid) || len(w.Bytes()) > 0 {
				t.Errorf("the old ticket gave %d bytes and %v", len(w.Bytes()), w.Err)
			}
		}
		s.cast(game, time.Hour, s.SiteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestCasterIsToldOfAPlayCutShort(t *testing.T) {
	harness.Run(t, harness.WithCaster(node.Settings{Grace: 10 * time.Second}), harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		caster := s.SiteOf("carol").Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(20 * time.Second)
		s.Must(site.Kill())
		if !caster.Wait(time.Minute) || !errors.Is(caster.Err, node.ErrIncomplete) || len(caster.Bytes()) < 15_000 {
			t.Errorf("the caster got %d bytes and %v", len(caster.Bytes()), caster.Err)
		}
		s.Must(caster.Audit(&game.Timeline, harness.CasterDelay))
	})
}

func TestCasterSeesTheGameThatTheSeatsAgreeOn(t *testing.T) {
	harness.Run(t, harness.WithCaster(harness.SameGame(3)), harness.Lossy, func(s scene) {
		viewer, caster, game := s.Site("viewer").Watch(node.Pick{}), s.SiteOf("carol").Watch(node.Pick{}), s.Noise(time.Minute)
		seats := s.Seat(nil, s.Fork(game, 20*time.Second, time.Minute), game, game)
		s.At(55 * time.Second) // the caster has been switched
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.cast(seats[1].Game, 15*time.Second, caster)
		if lags := caster.Lags(&seats[1].Game.Timeline); slices.Max(lags[:len(lags)*25/60]) > harness.CasterDelay+harness.Slack {
			t.Errorf("the switch left the caster %v behind", slices.Max(lags[:len(lags)*25/60]))
		}
		s.agreed(seats[1], 15*time.Second, viewer)
		time.Sleep(10 * time.Minute)
		s.cast(seats[1].Game, time.Hour, s.SiteOf("carol").Watch(node.Pick{Round: 1}))
	})
}

func TestShieldedPlayerMeetsOnlyTheHostAndItsRelays(t *testing.T) {
	harness.Run(t, node.Settings{Shield: true}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice") // its ticket names no relay
		game, viewers := s.Record(site, p, s.Noise(2*time.Minute)), s.Audience(5, node.Pick{})
		spy, err := s.Site("spy").NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		spy.Roam(100)
		s.At(20 * time.Second)
		_, err = s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		s.At(harness.Delay + 20*time.Second)
		s.Must(s.Server.Kill())
		s.OnTime(game, harness.Slack+2*time.Second, viewers...)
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
