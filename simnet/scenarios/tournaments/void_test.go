package tournaments

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// eachKind runs a test on a match of ann's own rounds, and on a same-game match.
func eachKind(t *testing.T, test func(s scene, channel string)) {
	for name, channel := range map[string]string{"own": "ann", "same game": ""} {
		t.Run(name, func(t *testing.T) {
			runWith(t, node.Settings{SameGame: channel == ""}, func(s scene) { test(s, channel) })
		})
	}
}

func (s scene) keysOut() int { return len(s.Keys.Arrivals()) }

func TestFalseStartNeverAirs(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			eachKind(t, func(s scene, channel string) {
				s.pair("semi", "ann", "bob")
				ann, pick := s.entrant("ann"), node.Pick{Seat: "ann"}
				waiting := []*stage.Watcher{s.siteOf("").Watch(pick), s.siteOf("dan").Watch(pick)}
				byNumber := s.siteOf("").Watch(node.Pick{Seat: "ann", Round: 1})
				time.Sleep(3 * time.Second)
				falseStart := s.Record(ann.Site, ann.Player, s.Noise(2*time.Second))
				time.Sleep(4 * time.Second)
				if s.Must(s.match("semi").Void("", 1)); restart {
					time.Sleep(time.Second)
					s.Must(errors.Join(s.Server.Kill(), s.StartHost()))
				}
				if time.Sleep(2 * delay); s.keysOut() > 0 || !errors.Is(byNumber.Err, node.ErrVoid) {
					t.Errorf("%d keys came out, and the round's viewer ended with %v", s.keysOut(), byNumber.Err)
				}
				remake := s.Record(ann.Site, ann.Player, s.Noise(gameLength))
				time.Sleep(delay)
				if public := s.match("semi").PublicStatus(); len(public.Rounds) != 1 || !strings.HasSuffix(public.Headline, "game 1") {
					t.Errorf("the public sees %+v", public)
				}
				s.Whole(remake, append(waiting, s.siteOf("").Watch(pick))...)
				s.Must(s.Host.CloseMatch("semi"))
				s.await("the closing", func() bool { return s.match("semi").PublicStatus().Closed })
				s.archives("semi", channel, falseStart, remake)
				if state := ann.Status().Matches[0].Rounds[0].State; state != node.Void {
					t.Errorf("the player calls it %s", state)
				}
			})
		})
	}
}

func TestVoidStopsARoundOnTheAir(t *testing.T) {
	eachKind(t, func(s scene, _ string) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		viewer := s.siteOf("").Watch(node.Pick{Seat: "ann"})
		game := s.Record(ann.Site, ann.Player, s.Noise(time.Minute))
		time.Sleep(delay + 10*time.Second)
		s.Must(semi.Void("Ann", 1))
		if !viewer.Wait(2*time.Second) || !errors.Is(viewer.Err, node.ErrVoid) || !errors.Is(viewer.Err, node.ErrIncomplete) {
			t.Fatalf("the viewer goes on, or ends with %v", viewer.Err)
		}
		s.Short(game, viewer)
		s.Must(semi.Void("", 1))
		testkit.WantError(t, semi.Void("", 2), node.ErrInvalid, "no such round 2")
		testkit.WantError(t, semi.Void("zed", 1), node.ErrInvalid, "no seat")
	})
}

func TestVoidDoesNotTellThatTheGameBeforeHasEnded(t *testing.T) {
	eachKind(t, func(s scene, _ string) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		fan, err := s.spectator("").Match(context.Background(), "semi")
		s.Must(err)
		first := s.siteOf("").Watch(node.Pick{Seat: "ann"})
		game := s.play(ann)
		ended := time.Now()
		s.Record(ann.Site, ann.Player, s.Noise(2*time.Second))
		time.Sleep(4 * time.Second)
		s.Must(semi.Void("", 2))
		told := s.await("the void", func() bool {
			changes, _ := fan.Changes(0)
			return slices.ContainsFunc(changes.Rounds, func(r node.Round) bool { return r.State == node.Void })
		})
		if s.Whole(game, first); told.Sub(ended) < delay-2*time.Second {
			t.Errorf("it was told after %v", told.Sub(ended))
		}
	})
}

func TestRemakeJoinsNoVoidRound(t *testing.T) {
	runWith(t, node.Settings{SameGame: true}, func(s scene) {
		semi, ann, bob := s.pair("semi", "ann", "bob"), s.entrant("ann"), s.entrant("bob")
		viewer, game := s.siteOf("").Watch(node.Pick{}), s.Noise(time.Minute)
		s.Take(ann.Site, ann.Player, harness.Take{ID: "7", Writes: game})
		time.Sleep(5 * time.Second)
		s.Must(semi.Void("", 1))
		time.Sleep(2 * time.Second)
		s.Whole(s.Take(bob.Site, bob.Player, harness.Take{ID: "7", Writes: game}), viewer)
	})
}

func TestRestoredHostKeepsARoundVoid(t *testing.T) {
	run(t, func(s scene) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		viewer := s.siteOf("").Watch(node.Pick{Seat: "ann"})
		s.Record(ann.Site, ann.Player, s.Noise(2*time.Second))
		time.Sleep(3 * time.Second)
		backup := filepath.Join(t.TempDir(), "backup")
		s.Must(errors.Join(s.Server.Snapshot(backup), semi.Void("", 1)))
		time.Sleep(3 * time.Second)
		s.restore(backup)
		s.Whole(s.play(ann), viewer)
		if rounds := s.match("semi").Status().Rounds; rounds[0].State != node.Void {
			t.Errorf("the rounds are %+v", rounds)
		}
	})
}

func TestFoldersAndGamesLeaveVoidRoundsOut(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		dir, lateDir := t.TempDir(), t.TempDir()
		written, fed := s.mirrored(s.spectator(""), dir, mirror.Config{}), s.feed(s.spectator(""), node.Pick{Seat: "ann"})
		ann := s.entrant("ann")
		time.Sleep(3 * time.Second)
		s.play(ann)
		s.Must(s.match("semi").Void("", 1)) // before it airs
		onAir := s.Record(ann.Site, ann.Player, s.Noise(2*delay))
		time.Sleep(delay + 10*time.Second)
		s.Must(s.match("semi").Void("", 2))
		<-onAir.Done
		disputed := s.play(ann)
		time.Sleep(2 * delay)
		s.Must(s.match("semi").Void("", 3))
		real := s.play(ann)
		s.Must(s.Host.CloseTournament("cup"))

		if tally := written(); tally.Whole != 1 || tally.Incomplete != 0 {
			t.Errorf("the tally is %+v", tally)
		}
		part, err := os.ReadFile(filepath.Join(dir, "semi/ann/002.void-1.replay"))
		if err != nil || len(part) == 0 || !bytes.HasPrefix(onAir.Bytes(), part) {
			t.Errorf("%d bytes were kept of the round that was on the air: %v", len(part), err)
		}
		s.Must(os.Remove(filepath.Join(dir, "semi/ann/002.void-1.replay")))
		s.hasFiles(dir, map[string]*stage.Game{"semi/ann/003.void-1.replay": disputed, "semi/ann/004.replay": real})
		s.showed("the game", fed(), onAir, disputed, real)

		s.mirrored(s.spectator(""), lateDir, mirror.Config{})()
		s.hasFiles(lateDir, map[string]*stage.Game{"semi/ann/004.replay": real})
		s.showed("a latecomer's game", s.feed(s.spectator(""), node.Pick{Match: "semi", Seat: "ann"})(), real)
	})
}

func TestVoidOfASubstitutesFirstRoundSparesTheFirstGame(t *testing.T) {
	run(t, func(s scene) {
		semi, ann, cy := s.pair("semi", "ann", "bob"), s.entrant("ann"), s.entrant("cy")
		time.Sleep(3 * time.Second)
		first := s.play(ann)
		_, err := semi.AddSeat("cy")
		s.Must(err)
		time.Sleep(time.Minute)
		s.Record(cy.Site, cy.Player, s.Noise(gameLength))
		second := s.play(ann)
		testkit.WantError(t, semi.Void("", 1), node.ErrInvalid, "round 1 of cy is a later game than round 1 of ann")
		s.rounds("semi", "ann", first, second)
		s.Must(errors.Join(semi.Void("cy", 1), semi.Void("", 2)))
	})
}
