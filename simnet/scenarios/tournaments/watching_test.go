package tournaments

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// mirrored writes the tournament into dir until it closes.
func (s scene) mirrored(spectator *node.Spectator, dir string, cfg mirror.Config) (wait func() mirror.Tally) {
	folder, err := mirror.Open(dir, spectator.Ticket())
	s.Must(err)
	var tally mirror.Tally
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
		defer cancel()
		var err error
		tally, err = folder.Follow(ctx, spectator, cfg)
		done <- errors.Join(err, ctx.Err(), folder.Close())
	}()
	return func() mirror.Tally {
		s.T.Helper()
		s.Must(<-done)
		return tally
	}
}

func (s scene) hasFiles(dir string, want map[string]*stage.Game) {
	s.T.Helper()
	if found, _ := filepath.Glob(filepath.Join(dir, "[^.]*", "[^.]*", "*")); len(found) != len(want) {
		s.T.Errorf("the folder has %v", found)
	}
	for name, game := range want {
		if got, err := os.ReadFile(filepath.Join(dir, name)); err != nil || !bytes.Equal(got, game.Bytes()) {
			s.T.Errorf("%s has %d bytes of %d: %v", name, len(got), len(game.Bytes()), err)
		}
	}
}

func TestEveryMatchGoesIntoItsFolder(t *testing.T) {
	run(t, func(s scene) {
		dir, annsDir, lateDir := t.TempDir(), t.TempDir(), t.TempDir()
		all, anns := s.mirrored(s.spectator(""), dir, mirror.Config{}), s.mirrored(s.spectator("dan"), annsDir, mirror.Config{Seat: "ann"})
		ann, cy := s.entrant("ann"), s.entrant("cy")
		want, wantAnns := map[string]*stage.Game{}, map[string]*stage.Game{}
		for i := range 5 {
			name, player, seat := fmt.Sprint("heat ", i), cy, "cy"
			if i%2 == 0 {
				player, seat = ann, "ann"
			}
			s.pair(name, seat, "bob")
			time.Sleep(5 * time.Second)
			file := name + "/" + seat + "/001.replay"
			if want[file] = s.play(player); seat == "ann" {
				wantAnns[file] = want[file]
			}
			time.Sleep(5 * time.Second)
			s.Must(s.Host.CloseMatch(name))
		}
		s.Must(s.Host.CloseTournament("cup"))
		if got, hers := all(), anns(); got.Whole != 5 || got.Incomplete != 0 || hers.Whole != 3 {
			t.Errorf("the tallies are %+v and %+v", got, hers)
		}
		s.hasFiles(dir, want)
		s.hasFiles(annsDir, wantAnns)

		// A latecomer is in few matches at once, and comes back only for what it lacks.
		late := s.spectator("")
		var mu sync.Mutex
		var placed []string
		cfg := mirror.Config{OnEvent: func(e mirror.Event) {
			mu.Lock()
			defer mu.Unlock()
			if e.Kind == mirror.Placed {
				placed = append(placed, e.Match)
			}
			if joined := slices.DeleteFunc(late.Status().Matches, func(m node.MatchStatus) bool { return len(m.Rounds) == 0 }); len(joined) > 3 {
				t.Errorf("it is in %d closed matches", len(joined))
			}
		}}
		s.mirrored(late, lateDir, cfg)()
		s.Must(os.Remove(filepath.Join(lateDir, "heat 3/cy/001.replay")))
		placed = nil
		if got := s.mirrored(late, lateDir, cfg)(); got.Whole != 5 || !slices.Equal(placed, []string{"heat 3"}) {
			t.Errorf("started again, it wrote %v: %+v", placed, got)
		}
		s.hasFiles(lateDir, want)
	})
}

// A showing is what a game got of one round.
type showing struct {
	data    []byte
	dropped bool
}

// feed reads a sequence as a bridge does, until it ends.
func (s scene) feed(spectator *node.Spectator, pick node.Pick) (wait func() []showing) {
	var shown []showing
	done := make(chan error, 1)
	go func() {
		ctx, cancel := context.WithTimeout(context.Background(), 20*time.Minute)
		defer cancel()
		rounds := &games.Sequence{Spectator: spectator, Pick: pick, OnEnd: func(node.Progress, error) {}}
		round, err := rounds.Next(ctx)
		for ; err == nil && ctx.Err() == nil; round, err = rounds.Next(ctx) {
			var got showing
			record, err := round.Next()
			for ; err == nil; record, err = round.Next() {
				got.data = append(got.data, record.Data...)
			}
			if got.dropped = games.ContextOf(ctx, round).Err() != nil || errors.Is(err, node.ErrVoid); err != io.EOF && !got.dropped {
				done <- err
				return
			} else if got.data != nil {
				shown = append(shown, got)
			}
		}
		done <- ctx.Err()
	}()
	return func() []showing {
		s.T.Helper()
		s.Must(<-done)
		return shown
	}
}

func (s scene) showed(who string, got []showing, want ...*stage.Game) {
	s.T.Helper()
	if len(got) != len(want) {
		s.T.Fatalf("%s was shown %d rounds, want %d", who, len(got), len(want))
	}
	for i, game := range want {
		if g := got[i]; !bytes.HasPrefix(game.Bytes(), g.data) || g.dropped == (len(g.data) == len(game.Bytes())) {
			s.T.Errorf("%s's round %d has %d bytes of another game's %d, dropped: %v", who, i+1, len(g.data), len(game.Bytes()), g.dropped)
		}
	}
}

func TestGameIsFedFromMatchToMatch(t *testing.T) {
	for name, same := range map[string]bool{"own games": false, "the same game": true} {
		t.Run(name, func(t *testing.T) {
			runWith(t, node.Settings{SameGame: same}, func(s scene) {
				fan, cysFan, finalOnly := s.feed(s.spectator(""), node.Pick{}), s.feed(s.spectator(""), node.Pick{Seat: "CY"}), s.feed(s.spectator(""), node.Pick{Match: "final"})
				bob, cy := s.entrant("bob"), s.entrant("cy")
				s.pair("semi", "ann", "bob")
				time.Sleep(5 * time.Second)
				first := s.play(bob)
				time.Sleep(15 * time.Second)
				second := s.play(bob)
				time.Sleep(5 * time.Second)
				s.Must(s.Host.CloseMatch("semi"))
				time.Sleep(2 * delay)
				between := s.feed(s.spectator(""), node.Pick{})
				time.Sleep(10 * time.Second)
				s.pair("final", "bob", "cy")
				time.Sleep(5 * time.Second)
				third := s.play(cy)
				time.Sleep(5 * time.Second)
				s.Must(s.Host.CloseMatch("final"))
				s.showed("the final's fan", finalOnly(), third)
				s.Must(s.Host.CloseTournament("cup"))
				s.showed("the fan", fan(), first, second, third)
				s.showed("cy's fan", cysFan(), third)
				s.showed("who came between matches", between(), third)
			})
		})
	}
}

func TestCasterSwitchesBetweenMatches(t *testing.T) {
	run(t, func(s scene) {
		caster, ann, di := s.spectator("dan"), s.entrant("ann"), s.entrant("di")
		feed := s.feed(caster, node.Pick{})
		s.pair("one", "ann", "bob")
		s.pair("two", "cy", "di")
		time.Sleep(5 * time.Second)
		first := s.Record(ann.Site, ann.Player, s.Noise(2*time.Minute))
		time.Sleep(5 * time.Second)
		second := s.Record(di.Site, di.Player, s.Noise(30*time.Second))
		follows := func(want node.Following) {
			t.Helper()
			time.Sleep(5 * time.Second)
			if got, viewers := caster.Status().Following, listed(caster, want.Match).Viewers; *got != want || len(viewers) != 1 || viewers[0].Phase != node.Playing {
				t.Fatalf("it follows %+v with %+v, want %+v", *got, viewers, want)
			}
		}
		time.Sleep(10 * time.Second)
		follows(node.Following{Match: "one", Seat: "ann"})
		for _, bad := range [][2]string{{"three", ""}, {"two", "ann"}, {"", "eve"}} {
			if err := caster.Follow(bad[0], bad[1]); !errors.Is(err, node.ErrInvalid) {
				t.Errorf("following %v gave %v", bad, err)
			}
		}
		s.Must(caster.Follow("TWO", ""))
		follows(node.Following{Match: "two", Seat: "di", ChosenMatch: "two"})

		// The choice ends with its match, and the other is shown from its start.
		<-second.Done
		s.Must(s.Host.CloseMatch("two"))
		s.await("the match to close", func() bool { return listed(caster, "two").Closed })
		follows(node.Following{Match: "one", Seat: "ann"})
		<-first.Done
		s.Must(s.Host.CloseTournament("cup"))
		got := feed()
		if s.showed("the caster", got, first, second, first); !got[0].dropped || got[1].dropped || got[2].dropped {
			t.Error("only the first should be dropped")
		}
	})
}

func TestBehindHoldsBackTheBracket(t *testing.T) {
	const behind = 30 * time.Second
	run(t, func(s scene) {
		site := s.siteOf("")
		site.Config.Behind = behind
		slow, err := site.NewSpectator()
		s.Must(err)
		fan := s.spectator("")
		for _, step := range []struct {
			do    func()
			shown func(node.MatchStatus) bool
		}{
			{func() { s.pair("semi", "ann", "bob") }, func(m node.MatchStatus) bool { return m.Name != "" }},
			{func() { s.Must(s.match("semi").SetScore("1-0")) }, func(m node.MatchStatus) bool { return m.Score != "" }},
			{func() { s.Must(s.Host.CloseMatch("semi")) }, func(m node.MatchStatus) bool { return m.Closed }},
		} {
			step.do()
			known := s.await("the fan to know", func() bool { return step.shown(listed(fan, "semi")) })
			changed := slow.Changed()
			late := s.await("the slow fan to know", func() bool { return step.shown(listed(slow, "semi")) }).Sub(known)
			if <-changed; late < behind-2*time.Second || late > behind+2*time.Second {
				t.Errorf("it knew %v later", late)
			}
		}
	})
}

func TestFolderOfAWithdrawnCasterWaitsNoLonger(t *testing.T) {
	for _, open := range []bool{false, true} {
		t.Run(fmt.Sprint("open match ", open), func(t *testing.T) {
			run(t, func(s scene) {
				if open {
					s.pair("semi", "ann", "bob")
				}
				dan := s.spectator("dan")
				folder, err := mirror.Open(s.T.TempDir(), dan.Ticket())
				s.Must(err)
				defer func() { s.Must(folder.Close()) }()
				ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
				defer cancel()
				time.AfterFunc(10*time.Second, func() {
					if _, err := s.cup().ReissueSeat("dan"); err != nil {
						s.T.Error(err)
					}
				})
				_, err = folder.Follow(ctx, dan, mirror.Config{})
				testkit.WantError(t, err, node.ErrInvalid, "has been replaced")
			})
		})
	}
}
