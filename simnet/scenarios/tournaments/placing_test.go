package tournaments

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestEachGameGoesToItsMatch(t *testing.T) {
	run(t, func(s scene) {
		ann, fan, caster, relaySite := s.entrant("ann"), s.siteOf(""), s.siteOf("dan"), s.Site("relay")
		relay, err := relaySite.NewRelay(s.cup().RelayTicket())
		s.Must(err)
		var games []*stage.Game
		for _, name := range []string{"semi", "final"} {
			pick := node.Pick{Match: name, Seat: "ann", Round: 1}
			viewer, booth := fan.Watch(pick), caster.Watch(pick)
			s.pair(name, "ann", "bob")
			time.Sleep(3 * time.Second)
			if next := ann.Status().Tournaments[0].Next; next != name {
				t.Errorf("the next game is said to go to %q, not to %s", next, name)
			}
			games = append(games, s.play(ann))
			s.Must(s.Host.CloseMatch(name))
			s.play(ann) // a friendly game
			s.Whole(games[len(games)-1], booth)
			s.OnTime(games[len(games)-1], harness.Slack, viewer)
			s.NeverMet(ann.Site, viewer)
		}
		s.rounds("semi", "ann", games[0])
		s.rounds("final", "ann", games[1])
		if unsent := s.unsent(ann.Site); len(unsent) != 2 || unsent[0].Match != "" || strings.Count(ann.Said(), "is in no match") != 2 {
			t.Errorf("the unsent plays are %+v, and the player was told: %s", unsent, ann.Said())
		}
		if status := relay.Status(); len(status.Matches) != 2 || len(status.Matches[1].Rounds) != 1 {
			t.Errorf("the relay has %+v", status.Matches)
		}
		s.Must(s.Within(time.Minute, ann.WaitReleased))
	})
}

func TestGameBetweenMatchesNeverLeavesTheMachine(t *testing.T) {
	run(t, func(s scene) {
		ann := s.entrant("ann")
		s.pair("others", "bob", "cy")
		time.Sleep(5 * time.Second)
		_, before := ann.Traffic()
		game := s.Record(ann.Site, ann.Player, stage.Noise(1, 100_000, 200*time.Millisecond, gameLength))
		time.Sleep(gameLength / 2)
		s.pair("semi", "ann", "bob") // too late for this game
		<-game.Done
		time.Sleep(time.Minute)
		s.Must(ann.Stop())
		ann = s.startAt(ann.Site)
		time.Sleep(time.Minute)
		if _, after := ann.Traffic(); after-before > 100_000 || len(s.match("semi").Status().Rounds) > 0 || strings.Count(ann.Said(), "is in no match") != 1 {
			t.Errorf("the player has sent %d bytes, and was told: %s", after-before, ann.Said())
		}
	})
}

func TestPlaysOutOfTouchArePlacedByTheirAge(t *testing.T) {
	for _, restart := range []bool{false, true} {
		t.Run(fmt.Sprint("restart ", restart), func(t *testing.T) {
			run(t, func(s scene) {
				ann := s.entrant("ann")
				time.Sleep(3 * time.Second)
				mend := ann.Cut()
				var games []*stage.Game
				for _, name := range []string{"semi", "final"} {
					s.pair(name, "ann", "bob")
					time.Sleep(2 * time.Second)
					games = append(games, s.play(ann))
					s.Must(s.Host.CloseMatch(name))
					time.Sleep(2 * time.Second)
					s.play(ann)
				}
				if s.match("semi").PublicStatus().Closed {
					t.Error("the match is over while a recorder that has vanished may have its game")
				}
				if restart {
					s.Must(errors.Join(ann.Kill(), s.Server.Kill(), s.StartHost()))
					ann = s.startAt(ann.Site)
				}
				mend()
				s.rounds("semi", "ann", games[0])
				s.rounds("final", "ann", games[1])
				s.await("the friendly games to be known", func() bool { return len(s.unsent(ann.Site)) == 2 })
			})
		})
	}
}

func TestMatchWithOtherSettingsGetsAPlayRecordedOutOfTouch(t *testing.T) {
	run(t, func(s scene) {
		ann := s.entrant("ann")
		mend := ann.Cut()
		_, err := s.Host.OpenMatch("semi", node.Settings{Tournament: "cup", Players: []string{"ann"}, SameGame: true, Interval: 3 * time.Second})
		s.Must(err)
		time.Sleep(time.Second)
		first := s.Record(ann.Site, ann.Player, s.Noise(time.Minute))
		time.Sleep(10 * time.Second)
		mend()
		<-first.Done
		s.Must(s.Within(time.Minute, ann.WaitConfirmed))
		time.Sleep(time.Minute)
		second := s.play(ann)
		s.rounds("semi", "", first, second)
		if unsent := s.unsent(ann.Site); len(unsent) > 0 {
			t.Errorf("the unsent plays are %+v", unsent)
		}
	})
}

func TestUnsentPlayCanBeSentOrDiscarded(t *testing.T) {
	run(t, func(s scene) {
		ann := s.entrant("ann")
		forgotten, other := s.play(ann), s.play(ann)
		s.play(ann)
		time.Sleep(time.Second)
		s.pair("semi", "ann", "bob")
		s.pair("secret", "cy", "di")
		unsent := s.unsent(ann.Site)
		testkit.WantError(t, ann.SendUnsent(context.Background(), unsent[0].ID, "secret"), node.ErrInvalid, "choose one of semi")
		testkit.WantError(t, ann.SendUnsent(context.Background(), "nothing", "semi"), node.ErrInvalid, unsent[2].ID)
		s.Must(ann.SendUnsent(context.Background(), unsent[0].ID, "SEMI"))
		s.rounds("semi", "ann", forgotten)

		alone := s.Site("alone")
		alone.Config.Dir = ann.Config.Dir
		p, err := alone.NewPlayer("alice")
		s.Must(errors.Join(err, p.SendUnsent(context.Background(), unsent[1].ID, ""), node.DiscardUnsent(alone.Config.Dir, unsent[2].ID)))
		s.Archived("alice", 1, other)
		if left := s.unsent(ann.Site); len(left) > 0 {
			t.Errorf("the unsent plays are %+v", left)
		}
	})
}

func TestRefusedPlayNamesItsMatchOnce(t *testing.T) {
	run(t, func(s scene) {
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(5 * time.Second)
		site, p := s.Player("alice")
		<-s.Record(site, p, s.Noise(3*time.Second)).Done
		testkit.WantError(t, s.Within(time.Minute, p.WaitConfirmed), node.ErrInvalid, `"match"`, "closed")
		for range 2 {
			s.Must(site.Stop())
			p, err := site.NewPlayer("alice")
			s.Must(errors.Join(err, s.Within(time.Minute, p.WaitConfirmed)))
		}
		if unsent := s.unsent(site); len(unsent) != 1 || unsent[0].Match != stage.MatchName || strings.Count(site.Said(), "cannot be delivered") != 1 {
			t.Errorf("the unsent plays are %+v, and the player was told: %s", unsent, site.Said())
		}
	})
}

func TestTicketsFollowTheTournament(t *testing.T) {
	run(t, func(s scene) {
		old, semi := s.entrant("ann"), s.pair("semi", "ann", "bob")
		_, err := semi.AddSeat("zed")
		testkit.WantError(t, err, node.ErrInvalid, "add that one to it first")
		_, err = semi.ReissueSeat("ann")
		s.Must(err)
		_, err = s.cup().AddCaster("eve")
		s.Must(errors.Join(err, s.cup().RemoveSeat("bob")))
		if got := semi.Settings(); !slices.Equal(got.Players, []string{"ann"}) || !slices.Equal(got.Casters, []string{"dan", "eve"}) {
			t.Errorf("the match has %+v", got)
		}
		<-s.Record(old.Site, old.Player, s.Noise(time.Second)).Done
		testkit.WantError(t, s.Within(time.Minute, old.WaitConfirmed), node.ErrInvalid, "replaced")
		booth := s.siteOf("eve").Watch(node.Pick{Seat: "ann"})
		game := s.play(s.entrant("ann"))
		s.Whole(game, booth)
		s.rounds("semi", "ann", game)
	})
}

func TestOrganiserSeesWhoIsReady(t *testing.T) {
	run(t, func(s scene) {
		ann, bob := s.entrant("ann"), s.entrant("bob")
		s.entrant("cy")
		s.spectator("dan")
		s.Record(bob.Site, bob.Player, s.Noise(time.Minute))
		time.Sleep(3 * time.Second)
		ann.Cut()
		time.Sleep(20 * time.Second)
		want := []node.Presence{{Name: "ann"}, {Name: "bob", Connected: true}, {Name: "cy", Connected: true, Ready: true}, {Name: "dan", Connected: true, Ready: true}}
		got := s.pair("semi", "ann", "bob", "cy").Status().Presence
		if !slices.EqualFunc(got, want, func(a, b node.Presence) bool { a.Kind = ""; return a == b }) {
			t.Errorf("got %+v", got)
		}
	})
}

func TestUnsentPlayThatAClosedMatchRefusesStaysAsItWas(t *testing.T) {
	run(t, func(s scene) {
		s.pair("semi", "ann", "bob")
		s.Must(s.Host.CloseMatch("semi"))
		ann := s.entrant("ann")
		time.Sleep(3 * time.Second)
		game := s.play(ann)
		time.Sleep(time.Second)
		id := s.unsent(ann.Site)[0].ID
		testkit.WantError(t, ann.SendUnsent(context.Background(), id, "semi"), node.ErrInvalid, "closed before that game began", "open one")
		s.pair("final", "ann", "cy")
		testkit.WantError(t, ann.SendUnsent(context.Background(), id, "semi"), node.ErrInvalid, "choose one of final")
		s.Must(ann.SendUnsent(context.Background(), id, "final"))
		s.rounds("final", "ann", game)
	})
}

func TestWithdrawnPlayerIsPromisedNoMatch(t *testing.T) {
	run(t, func(s scene) {
		semi, ann := s.pair("semi", "ann", "bob"), s.entrant("ann")
		next := func() string { return ann.Status().Tournaments[0].Next }
		s.await("the match", func() bool { return next() == "semi" })
		_, err := semi.ReissueSeat("ann")
		s.Must(err)
		s.await("no match", func() bool { return next() == "" })
	})
}
