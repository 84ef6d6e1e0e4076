package tournaments

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// Each act follows the end of a game in the semi-final, and would tell that it has ended.
func TestOrganiserSpoilsNothing(t *testing.T) {
	acts := map[string]struct {
		do   func(scene) error
		seen func(*node.Spectator) bool
		// forCasters says that it must not be late for them either.
		forCasters bool
	}{
		"a pairing": {
			func(s scene) error { s.pair("final", "ann", "cy"); return nil },
			func(v *node.Spectator) bool { return listed(v, "final").Name != "" }, true,
		},
		"a score": {
			func(s scene) error { return s.match("semi").SetScore("1 – 0") },
			func(v *node.Spectator) bool { return listed(v, "semi").Headline == "semi: ann v bob, 1-0" }, true,
		},
		"another match's title": {
			func(s scene) error { return s.match("other").SetTitle("Who meets Ann?", 3) },
			func(v *node.Spectator) bool { return listed(v, "other").BestOf == 3 }, true,
		},
		"a substitute": {
			func(s scene) error { _, err := s.match("other").AddSeat("bob"); return err },
			func(v *node.Spectator) bool { return len(listed(v, "other").Seats) == 3 }, false,
		},
		"a removal": {
			func(s scene) error { return s.match("other").RemoveSeat("di") },
			func(v *node.Spectator) bool { return len(listed(v, "other").Seats) == 1 }, false,
		},
		"a loser's leaving": {
			func(s scene) error { return s.cup().RemoveSeat("bob") },
			func(v *node.Spectator) bool { return len(v.Status().Tournaments[0].Seats) == 3 }, false,
		},
		"another match's closing": {
			func(s scene) error { return s.Host.CloseMatch("other") },
			func(v *node.Spectator) bool { return listed(v, "other").Closed }, false,
		},
		"the closing": {
			func(s scene) error { return s.Host.CloseTournament("cup") },
			func(v *node.Spectator) bool { return v.Status().Tournaments[0].Closed || listed(v, "other").Closed }, false,
		},
	}
	for name, act := range acts {
		for _, restart := range []bool{false, true} {
			t.Run(fmt.Sprint(name, ", restart ", restart), func(t *testing.T) {
				run(t, func(s scene) {
					s.pair("semi", "ann", "bob")
					s.pair("other", "cy", "di")
					fan, caster := s.spectator(""), s.spectator("dan")
					s.play(s.entrant("ann"))
					ended := time.Now()
					if s.Must(act.do(s)); restart {
						s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
					}
					toCaster := s.await("the caster to know", func() bool { return act.seen(caster) || act.seen(fan) }).Sub(ended)
					toFan := s.await("the fan to know", func() bool { return act.seen(fan) }).Sub(ended)
					if toCaster < delay/4 || toFan < delay || !restart && (toFan > delay+5*time.Second || act.forCasters && toCaster > delay/4+3*time.Second) {
						t.Errorf("the caster knew after %v, and the fan after %v", toCaster, toFan)
					}
				})
			})
		}
	}
}

func TestGameInOneMatchDoesNotTellOfAnother(t *testing.T) {
	run(t, func(s scene) {
		s.pair("second", "ann", "cy")
		s.pair("first", "ann", "bob")
		ann, fan := s.entrant("ann"), s.spectator("")
		s.play(ann)
		s.Must(s.Host.CloseMatch("first"))
		ended := time.Now()
		s.Record(ann.Site, ann.Player, s.Noise(gameLength))
		if told := s.await("the round", func() bool { return len(listed(fan, "second").Rounds) > 0 }).Sub(ended); told < delay/2 {
			t.Errorf("the next game is listed after %v", told)
		}
	})
}

func TestHeadlineAndChangesReachTheAudience(t *testing.T) {
	run(t, func(s scene) {
		fan := s.spectator("")
		changed := fan.Changed()
		semi, err := s.Host.OpenMatch("semi", node.Settings{Tournament: "CUP", Players: []string{"Ann", "bob"}, Title: "Semi-final", BestOf: 3})
		s.Must(err)
		<-changed
		ann := s.entrant("ann")
		s.play(ann)
		s.Must(semi.SetScore("1:0"))
		s.Record(ann.Site, ann.Player, s.Noise(time.Minute))
		var seen []string
		for {
			changed = fan.Changed()
			if m := listed(fan, "semi"); len(m.Rounds) > 0 {
				seen = slices.Compact(append(seen, fmt.Sprint(m.Headline, " ", m.Rounds[0].State)))
			}
			if strings.HasSuffix(strings.Join(seen, ""), "Semi-final: ann v bob, game 2, 1-0 on air") {
				return
			}
			select {
			case <-changed:
			case <-time.After(2 * delay):
				t.Fatalf("the last headlines were %q", seen)
			}
		}
	})
}

func TestChatAndMutesAreTheTournaments(t *testing.T) {
	run(t, func(s scene) {
		semi := s.pair("semi", "ann", "bob")
		s.pair("final", "ann", "cy")
		var inMatch []*node.Spectator
		for _, name := range []string{"semi", "final"} {
			in, err := s.spectator("").Match(context.Background(), name)
			s.Must(err)
			inMatch = append(inMatch, in)
		}
		ctx, cancel := context.WithCancel(context.Background())
		defer cancel()
		heard := inMatch[0].Listen(ctx)
		s.Must(inMatch[1].JoinChat(ctx, "fan"))
		time.Sleep(5 * time.Second)
		s.Must(inMatch[1].Say(node.Message{Text: "gg"}))
		if m := <-heard; m.Text != "gg" {
			t.Errorf("heard %+v", m)
		}
		s.Must(semi.Mute("fan", true))
		time.Sleep(5 * time.Second)
		testkit.WantError(t, inMatch[1].Say(node.Message{Text: "again"}), node.ErrInvalid, "muted")
	})
}

func TestChangesOfAJoinedMatchAreTheTournamentsToo(t *testing.T) {
	run(t, func(s scene) {
		semi, fan := s.pair("semi", "ann", "bob"), s.spectator("")
		_, err := fan.Match(context.Background(), "semi")
		s.Must(err)
		for _, score := range []string{"1-0", "1-1", "2-1"} {
			changed := fan.Changed()
			s.Must(semi.SetScore(score))
			for ; listed(fan, "semi").Score != score; changed = fan.Changed() {
				select {
				case <-changed:
				case <-time.After(time.Minute):
					t.Fatalf("nothing told of the score %s", score)
				}
			}
		}
	})
}

func TestSubstituteTakesOverItsSideOfTheScore(t *testing.T) {
	run(t, func(s scene) {
		semi, fan, bob := s.pair("semi", "ann", "bob"), s.spectator(""), s.entrant("bob")
		s.Must(semi.SetScore("1-0"))
		add := func(seat string) error {
			_, err := semi.AddSeat(seat)
			return err
		}
		before := "semi: ann v bob, 1-0"
		for _, step := range []struct {
			change func() error
			want   string
		}{
			{func() error { return errors.Join(add("cy"), semi.RemoveSeat("ann")) }, "semi: cy v bob, 1-0"},
			{func() error { return errors.Join(semi.RemoveSeat("cy"), add("di")) }, "semi: di v bob, 1-0"},
			{func() error { return errors.Join(add("ann"), s.cup().RemoveSeat("di")) }, "semi: ann v bob, 1-0"},
			{func() error { return errors.Join(add("cy"), semi.RemoveSeat("bob")) }, "semi: ann v cy, 1-0"},
		} {
			s.play(bob)
			s.Must(step.change())
			time.Sleep(delay / 4)
			if got := listed(fan, "semi").Headline; !strings.HasPrefix(got, strings.TrimSuffix(before, " 1-0")) {
				t.Errorf("before the game had aired, %q became %q", before, got)
			}
			time.Sleep(2 * delay)
			if got, own := listed(fan, "semi").Headline, semi.Status().Headline; got != step.want || own != step.want {
				t.Errorf("the audience reads %q and the organiser %q, want %q", got, own, step.want)
			}
			before = step.want
		}
	})
}

func TestSubstituteWhoStartsAtOnceSpoilsNothing(t *testing.T) {
	eachKind(t, func(s scene, channel string) {
		semi, ann, cy := s.pair("semi", "ann", "bob"), s.entrant("ann"), s.entrant("cy")
		ctx := context.Background()
		fan, err := s.spectator("").Match(ctx, "semi")
		s.Must(err)
		caster, err := s.spectator("dan").Match(ctx, "semi")
		s.Must(err)
		s.play(ann)
		ended := time.Now()
		s.Must(ann.WaitConfirmed(ctx))
		_, err = semi.AddSeat("cy")
		s.Must(errors.Join(err, semi.RemoveSeat("ann")))
		game := s.Record(cy.Site, cy.Player, s.Noise(gameLength))
		for _, who := range []struct {
			name      string
			spectator *node.Spectator
			delay     time.Duration
		}{{"dan", caster, delay / 4}, {"", fan, delay}} {
			knew := s.await("the substitute", func() bool {
				m := listed(who.spectator, "semi")
				return slices.Contains(m.Seats, "cy") || slices.ContainsFunc(m.Rounds, func(r node.Round) bool { return r.Seat == "cy" })
			}).Sub(ended)
			if knew < who.delay || knew > who.delay+3*time.Second {
				t.Errorf("with a delay of %v, the substitute was known after %v", who.delay, knew)
			}
			pick := node.Pick{Seat: "cy", Round: map[string]int{"ann": 1, "": 2}[channel]}
			viewer, err := who.spectator.Watch(ctx, pick)
			s.Must(err)
			if got, err := io.ReadAll(viewer); err != nil || !bytes.Equal(got, game.Bytes()) || time.Since(ended) > who.delay+gameLength+5*time.Second {
				t.Errorf("with a delay of %v, %d bytes of its game had come after %v: %v", who.delay, len(got), time.Since(ended), err)
			}
		}
		s.await("the headline", func() bool { return listed(caster, "semi").Headline == "semi: cy v bob" })
	})
}
