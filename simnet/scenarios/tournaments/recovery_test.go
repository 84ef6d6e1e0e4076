package tournaments

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestRestoredHostGetsItsMatchesBack(t *testing.T) {
	run(t, func(s scene) {
		s.pair("older", "ann", "cy")
		backup := filepath.Join(t.TempDir(), "backup")
		s.Must(s.Server.Snapshot(backup))
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		viewer := s.siteOf("").Watch(node.Pick{Match: "semi", Seat: "ann"})
		next := s.siteOf("").Watch(node.Pick{Match: "semi", Seat: "ann", Round: 2})
		s.Must(semi.SetScore("2-1"))
		time.Sleep(5 * time.Second)
		first := s.play(ann)
		s.restore(backup)
		second := s.play(ann)
		s.Whole(first, viewer)
		s.Whole(second, next)
		s.rounds("semi", "ann", first, second)
		if score, older := s.match("semi").Status().Score, s.match("older").Status().Rounds; score != "2-1" || len(older) > 0 {
			t.Errorf("the score is %q, and the older match has %+v", score, older)
		}
	})
}

func TestFinishedMatchesSleepAndCanBeWatched(t *testing.T) {
	run(t, func(s scene) {
		s.Must(s.Host.DeleteMatch(stage.MatchName))
		s.pair("semi", "ann", "bob")
		ann, fan := s.entrant("ann"), s.spectator("")
		s.spectator("dan")
		game := s.play(ann)
		s.Must(s.Host.CloseMatch("semi"))
		s.await("the match to sleep", func() bool { return len(s.Host.Live()) == 0 })
		s.Must(errors.Join(s.match("semi").SetScore("1-0"), s.Host.CloseTournament("cup")))
		s.await("the closing", func() bool { return fan.Status().Tournaments[0].Closed && listed(fan, "semi").Score == "1-0" })
		_, err := s.Host.OpenMatch("late", node.Settings{Tournament: "cup", Players: []string{"ann"}})
		testkit.WantError(t, err, node.ErrInvalid, "closed")
		_, err = fan.Match(context.Background(), "final")
		testkit.WantError(t, err, node.ErrInvalid, "choose one of semi")
		s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
		s.Whole(game, s.siteOf("").Watch(node.Pick{Seat: "ann"}))
	})
}

func TestDeletedTournamentLeavesNobodyWaiting(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		fan := s.spectator("")
		s.pair("mistake", "cy", "di")
		s.await("the match", func() bool { return listed(fan, "mistake").Name != "" })
		s.Must(s.Host.DeleteMatch("mistake"))
		s.await("the deletion", func() bool { return listed(fan, "mistake").Name == "" })
		waiting := []*stage.Watcher{s.siteOf("").Watch(node.Pick{Match: "semi", Seat: "ann"}), s.siteOf("dan").Watch(node.Pick{Match: "final"})}
		time.Sleep(5 * time.Second)
		s.Must(s.Host.DeleteTournament("cup"))
		for _, w := range waiting {
			if !w.Wait(time.Minute) || w.Err == nil {
				t.Errorf("%s goes on waiting", w.Site.Name)
			}
		}
		if len(s.Host.Matches()) != 1 || len(s.Host.Tournaments()) != 0 {
			t.Errorf("the host has %+v", s.Host.Status())
		}
	})
}

func TestRelayKeepsAMatchGoingWithoutTheHost(t *testing.T) {
	run(t, func(s scene) {
		_, err := s.Site("relay").NewRelay(s.cup().RelayTicket())
		s.Must(err)
		ann := s.entrant("ann")
		time.Sleep(5 * time.Second)
		s.pair("semi", "ann", "bob")
		game := s.Record(ann.Site, ann.Player, s.Noise(time.Minute))
		early, late := s.siteOf("").Watch(node.Pick{Seat: "ann"}), s.siteOf("")
		time.Sleep(delay + 10*time.Second)
		s.Must(s.Server.Kill())
		s.Whole(game, early, late.Watch(node.Pick{Seat: "ann"}))
	})
}

func TestPlayOfAMatchThatARestoreLostIsKept(t *testing.T) {
	run(t, func(s scene) {
		backup := filepath.Join(t.TempDir(), "backup")
		s.Must(s.Server.Snapshot(backup))
		s.pair("semi", "ann", "bob")
		ann := s.entrant("ann")
		game := s.play(ann)
		s.restore(backup)
		s.await("ann to be told", func() bool { return len(s.unsent(ann.Site)) == 1 })
		s.pair("semi", "ann", "bob")
		s.Must(s.Within(time.Minute, func(ctx context.Context) error { return ann.SendUnsent(ctx, s.unsent(ann.Site)[0].ID, "semi") }))
		s.rounds("semi", "ann", game)
	})
}

func TestGamesKeepTheirOrderThroughARestart(t *testing.T) {
	run(t, func(s scene) {
		ann := s.entrant("ann")
		mend := ann.Cut()
		s.pair("final", "ann", "bob")
		time.Sleep(time.Second)
		first := s.play(ann)
		s.Must(errors.Join(s.Server.Kill(), s.StartHost()))
		mend()
		s.await("ann to hear of the final", func() bool { return ann.Status().Tournaments[0].Next == "final" })
		s.rounds("final", "ann", first, s.play(ann))
	})
}

func TestRestoredHostSaysWhichRoundsItLacks(t *testing.T) {
	for _, sameGame := range []bool{false, true} {
		t.Run(fmt.Sprint("same game ", sameGame), func(t *testing.T) {
			runWith(t, node.Settings{SameGame: sameGame}, func(s scene) {
				s.pair("semi", "ann", "bob")
				ann, backup := s.entrant("ann"), filepath.Join(t.TempDir(), "backup")
				s.Must(s.Server.Snapshot(backup))
				viewer := s.siteOf("").Watch(node.Pick{Seat: "ann"})
				s.Whole(s.play(ann), viewer)
				time.Sleep(5 * time.Second)
				s.Must(ann.Stop())
				s.restore(backup)
				s.await("the loss to be told", func() bool { return s.hasLost("semi") })
				if round := s.match("semi").Status().Rounds[0]; round.State != node.Incomplete {
					t.Errorf("the lost round is %+v", round)
				}
			})
		})
	}
}

func TestRestoredHostCallsNoRoundLostForASpareCopy(t *testing.T) {
	runWith(t, node.Settings{SameGame: true}, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann, bob, writes, backup := s.entrant("ann"), s.entrant("bob"), s.Noise(gameLength), filepath.Join(t.TempDir(), "backup")
		s.Must(s.Server.Snapshot(backup))
		viewer, game := s.siteOf("").Watch(node.Pick{}), s.Record(ann.Site, ann.Player, writes)
		time.Sleep(3 * time.Second)
		s.Record(bob.Site, bob.Player, writes)
		s.Whole(game, viewer)
		time.Sleep(10 * time.Second)
		archives := filepath.Join(backup, "matches", "semi", "archive")
		s.Must(os.CopyFS(archives, os.DirFS(filepath.Join(s.match("semi").Dir(), "archive"))))
		s.Must(errors.Join(bob.Stop(), os.Remove(filepath.Join(archives, "bob-1.dcast"))))
		s.restore(backup)
		time.Sleep(time.Minute)
		if round := s.match("semi").Status().Rounds[0]; round.State != node.Whole || len(round.Plays) != 2 || s.hasLost("semi") {
			t.Errorf("the round is %+v, after %+v", round, s.match("semi").Events(0))
		}
	})
}

func TestPlayerHearsOfAClosingJustAfterARestart(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		ann := s.entrant("ann")
		next := func() string { return ann.Status().Tournaments[0].Next }
		s.await("ann to hear of the semi", func() bool { return next() == "semi" })
		s.Must(errors.Join(s.Server.Stop(), s.StartHost(), s.Host.CloseMatch("semi")))
		s.await("ann to be back", func() bool { return s.match("semi").Status().Presence[0].Connected })
		if time.Sleep(time.Second); next() != "" {
			t.Errorf("her next game goes to %s", next())
		}
	})
}

func (s scene) hasLost(match string) bool {
	m, err := s.Host.Match(match)
	return err == nil && slices.ContainsFunc(m.Events(0), func(e node.MatchEvent) bool { return e.Kind == "lost" })
}

func TestMatchEndsThoughARecorderDiedBeforeItsPlayWasPlaced(t *testing.T) {
	run(t, func(s scene) {
		semi, err := s.Host.OpenMatch("semi", node.Settings{Tournament: "cup", Players: []string{"ann", "bob"}, SameGame: true})
		s.Must(err)
		ann, bob, writes := s.entrant("ann"), s.entrant("bob"), s.Noise(2*gameLength)
		time.Sleep(3 * time.Second)
		mend := bob.Cut()
		game := s.Record(ann.Site, ann.Player, writes)
		s.Record(bob.Site, bob.Player, writes)
		time.Sleep(3 * time.Second)
		s.Must(bob.Kill())
		time.Sleep(5 * time.Second)
		mend()
		s.startAt(bob.Site)
		<-game.Done
		s.Must(s.Host.CloseMatch("semi"))
		s.await("the match to end", func() bool { return semi.PublicStatus().Closed })
		s.rounds("semi", "", game)
	})
}

func TestRestoredHostKnowsWhenAMatchWasClosed(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		fan, backup := s.spectator(""), filepath.Join(t.TempDir(), "backup")
		s.Must(s.Server.Snapshot(backup))
		time.Sleep(time.Second)
		s.Must(s.Host.CloseMatch("semi"))
		s.await("the closing", func() bool { return listed(fan, "semi").Closed })
		ann := s.entrant("ann")
		mend := ann.Cut()
		s.play(ann)
		s.restore(backup)
		mend()
		time.Sleep(2 * time.Minute)
		if kept, rounds := s.unsent(ann.Site), s.match("semi").Status().Rounds; len(kept) != 1 || len(rounds) > 0 {
			t.Errorf("of a game between matches ann has %+v, and the host %+v", kept, rounds)
		}
	})
}
