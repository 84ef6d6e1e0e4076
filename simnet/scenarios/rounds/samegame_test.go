package rounds

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// agreed checks that the viewers and the archive have one seat's copy, and that no
// byte came early even by the first seat's clock.
func (s scene) agreed(winner harness.Seating, late time.Duration, viewers ...*stage.Watcher) node.Report {
	s.T.Helper()
	<-winner.Game.Done
	for _, w := range viewers {
		if !w.Wait(20*time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), winner.Game.Bytes()) {
			s.T.Fatalf("%s got %d of %d bytes: %v, %+v", w.Site.Name, len(w.Bytes()), len(winner.Game.Bytes()), w.Err, w.Viewer.Load().Progress())
		}
		if lags := w.Lags(&winner.Game.Timeline); slices.Min(lags) < s.Settings.Delay || slices.Max(lags) > s.Settings.Delay+late {
			s.T.Errorf("%s was from %v to %v behind", w.Site.Name, slices.Min(lags), slices.Max(lags))
		}
	}
	return s.Archived("", 1, winner.Game)
}

func diverged(report node.Report) (lines []string) {
	for _, p := range report.Plays {
		if p.Diverged != "" {
			lines = append(lines, p.Seat+" "+p.Diverged)
		}
	}
	slices.Sort(lines)
	return lines
}

func TestSameGameVotes(t *testing.T) {
	const minute, half = time.Minute, 30 * time.Second
	for name, c := range map[string]struct {
		copies   func(s scene, game []stage.Write) [][]stage.Write
		leavers  []int
		winner   int
		diverged []string
	}{
		"two against the fastest": {winner: 1, diverged: []string{"seat0 at byte 30000 of the game, in its block 35, where it was outvoted"},
			copies: func(s scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{s.Fork(g, half, minute), g, g} }},
		"one against one": {winner: 0, diverged: []string{"seat1 at byte 30000 of the game, in its block 31, where it lost a tie"},
			copies: func(s scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{g, s.Fork(g, half, minute)} }},
		"two against two": {winner: 0, diverged: []string{"seat1 at byte 30000 of the game, in its block 31, where it lost a tie", "seat3 at byte 30000 of the game, in its block 31, where it lost a tie"},
			copies: func(s scene, g []stage.Write) [][]stage.Write {
				other := s.Fork(g, half, minute)
				return [][]stage.Write{g, other, g, other}
			}},
		"a leaver with a tail of its own": {winner: 1, leavers: []int{0}, diverged: []string{"seat0 at byte 30000 of the game, in its block 35, where it lost a tie"},
			copies: func(s scene, g []stage.Write) [][]stage.Write {
				return [][]stage.Write{s.Fork(g, half, half+time.Second), g}
			}},
		"the followed seat ends early": {winner: 1,
			copies: func(s scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{s.Fork(g, half, half), g} }},
	} {
		t.Run(name, func(t *testing.T) {
			game := stage.Noise(99, 1000, 200*time.Millisecond, minute)
			harness.Run(t, harness.SameGame(4), harness.Lossy, func(s scene) {
				viewers := s.Audience(3, node.Pick{})
				s.At(5 * time.Second)
				copies := c.copies(s, game)
				for _, writes := range copies { // so that no write falls on a block's edge
					for i := range writes {
						writes[i].At = time.Duration(i)*200*time.Millisecond + 50*time.Millisecond
					}
				}
				seats := s.Seat(c.leavers, copies...)
				report := s.agreed(seats[c.winner], harness.Slack, viewers...)
				if got := diverged(report); !slices.Equal(got, c.diverged) {
					t.Errorf("the report says %q", got)
				}
				for _, p := range s.Round("", 1).Plays {
					if (p.Diverged != "") != strings.Contains(strings.Join(c.diverged, ""), p.Seat) || p.Followed && p.Diverged != "" {
						t.Errorf("the status says %+v", p)
					}
				}
				time.Sleep(10 * time.Minute) // the host puts the plays away
				s.agreed(seats[c.winner], time.Hour, s.Site("latecomer").Watch(node.Pick{Round: 1}))
			})
		})
	}
}

func TestSixteenSeatsAreDownloadedOnce(t *testing.T) {
	settings := harness.SameGame(16)
	settings.Delay, settings.Lead = 20*time.Second, 4*time.Second
	harness.Run(t, settings, harness.Lossy, func(s scene) {
		viewers, game := s.Audience(6, node.Pick{}), stage.Noise(99, 10_000, 200*time.Millisecond, 40*time.Second)
		s.At(5 * time.Second)
		seats := s.Seat(nil, slices.Repeat([][]stage.Write{game}, 16)...)
		s.At(harness.HeadStart + 20*time.Second)
		var total int64
		for _, w := range viewers { // what it took to meet 16 players is not the game
			down, _ := w.Site.Traffic()
			total -= down
		}
		s.Must(seats[0].Site.Kill())
		s.Must(seats[1].Site.Kill())
		<-seats[2].Game.Done
		s.Whole(seats[2].Game, viewers...)
		for _, w := range viewers {
			down, _ := w.Site.Traffic()
			total += down
		}
		if copies := float64(total) / 6 / 400_000; copies > 1.6 {
			t.Errorf("a spectator downloaded %.2f copies", copies)
		}
		if report := s.agreed(seats[2], harness.Slack, viewers...); len(report.Plays) != 16 {
			t.Errorf("the archive has %d plays", len(report.Plays))
		}
	})
}

func TestFollowedPlayerAndHostBothDie(t *testing.T) {
	harness.Run(t, harness.Direct(harness.SameGame(3)), harness.Lossy, func(s scene) {
		viewers, game := s.Audience(4, node.Pick{}), s.Noise(90*time.Second)
		s.At(5 * time.Second)
		// The next seat in line has diverged, and nobody is left to say so.
		seats := s.Seat(nil, game, s.Fork(game, 20*time.Second, 90*time.Second), game)
		s.At(harness.Delay + 45*time.Second)
		s.Must(s.Server.Kill())
		s.Must(seats[0].Site.Kill())
		s.Whole(seats[2].Game, viewers...)
		s.Must(s.StartHost())
		s.agreed(seats[2], harness.Slack+10*time.Second, viewers...)
	})
}

func TestViewersCheckOtherSeatsWithoutTheHost(t *testing.T) {
	harness.Run(t, harness.Direct(harness.SameGame(3)), harness.Lossy, func(s scene) {
		viewers, game := s.Audience(4, node.Pick{}), s.Noise(90*time.Second)
		s.At(5 * time.Second)
		seats := s.Seat(nil, game, s.Fork(game, 20*time.Second, 90*time.Second), game)
		s.At(time.Minute) // before anything has been compared
		s.Must(s.Server.Kill())
		s.At(harness.Delay + 45*time.Second)
		s.Must(seats[0].Site.Kill())
		s.Whole(seats[2].Game, viewers...)
	})
}

func TestSameGameSurvivesARestartAndIsCompletedLater(t *testing.T) {
	harness.Run(t, harness.SameGame(2), harness.Lossy, func(s scene) {
		viewer, game := s.Site("viewer").Watch(node.Pick{}), s.Noise(time.Minute)
		seats := s.Seat([]int{0}, game[:100], game)
		s.At(40 * time.Second)
		mend := seats[1].Site.Cut()
		s.At(harness.Delay + 30*time.Second) // the second seat is being followed
		s.Must(s.Server.Kill())
		s.Must(s.StartHost())
		s.Short(seats[1].Game, viewer)
		time.Sleep(10 * time.Minute)
		mend()
		time.Sleep(20 * time.Second)
		s.agreed(seats[1], time.Hour, s.Site("latecomer").Watch(node.Pick{Round: 1}))
	})
}

func TestRoundThatEverySeatLeavesIsIncomplete(t *testing.T) {
	harness.Run(t, harness.SameGame(2), harness.Lossy, func(s scene) {
		viewer, game := s.Site("viewer").Watch(node.Pick{}), s.Noise(30*time.Second)
		seats := s.Seat([]int{0, 1}, game[:100], game)
		<-seats[1].Game.Done
		s.Short(seats[1].Game, viewer)
		got, report, err := s.Exported("", 1)
		if !errors.Is(err, node.ErrIncomplete) || len(got) != 30_000 || !bytes.Equal(got, viewer.Bytes()) || !strings.Contains(viewer.Err.Error(), report.Problem) {
			t.Errorf("the archive has %d bytes (%v), and the viewer %d (%v)", len(got), err, len(viewer.Bytes()), viewer.Err)
		}
	})
}

func TestRoundsHaveOneHeadAndOneTail(t *testing.T) {
	harness.Run(t, harness.SameGame(2), harness.Lossy, func(s scene) {
		viewers := []*stage.Watcher{s.Site("one").Watch(node.Pick{}), s.Site("two").Watch(node.Pick{Round: 2})}
		_, first := s.Player("seat0")
		_, second := s.Player("seat1")
		for _, id := range []string{"a", "b"} { // the two games overlap, and their ids tell them apart
			for i, p := range []*node.Player{first, second} {
				r, err := p.Record(node.PlayConfig{GameID: []byte(id)})
				s.Must(err)
				s.Must(r.WriteRecord(node.Record{Section: node.Head, Data: fmt.Append(nil, "head", i, " ")}))
				_, err = io.WriteString(r, strings.Repeat(id, 3+2*i))
				s.Must(err)
				s.Must(r.WriteRecord(node.Record{Section: node.Tail, Data: fmt.Append(nil, " tail", i)}))
				s.Must(r.Close())
				time.Sleep(time.Second)
			}
		}
		for i, want := range []string{"head0 aaaaa tail1", "head0 bbbbb tail1"} {
			got, _, err := s.Exported("", i+1)
			if w := viewers[i]; !w.Wait(time.Minute) || w.Err != nil || string(w.Bytes()) != want || string(got) != want || err != nil {
				t.Errorf("round %d: watched %q (%v), exported %q (%v)", i+1, w.Bytes(), w.Err, got, err)
			}
		}
	})
}

func TestHeldPauseDoesNotCountTowardsTheDelay(t *testing.T) {
	for name, resumes := range map[string]bool{"resumed": true, "ended while paused": false} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{HoldPauses: true}, harness.Lossy, func(s scene) {
				const pause = 10 * time.Minute
				_, p := s.Player("alice")
				viewer := s.Site("viewer").Watch(node.Pick{})
				r, err := p.Record(node.PlayConfig{})
				s.Must(err)
				s.At(10 * time.Second)
				_, err = io.WriteString(r, "before")
				s.Must(err)
				s.At(time.Minute)
				r.SetPaused(true)
				s.At(time.Minute + pause)
				if r.SetPaused(!resumes); resumes {
					time.Sleep(5 * time.Second)
				}
				s.Must(r.Close())
				s.Must(s.Within(harness.Delay+10*time.Second, p.WaitReleased))
				viewer.Wait(2 * harness.Delay)
				came, _ := viewer.TimeOf(0)
				if lag := came.Sub(s.Began) - 10*time.Second; viewer.Err != nil || lag < harness.Delay+pause || lag > harness.Delay+pause+harness.Slack+time.Second {
					t.Errorf("the byte came after %v: %v", lag, viewer.Err)
				}
			})
		})
	}
}

// The followed seat ends cleanly, and the host is lost before it can say that the other goes on.
func TestOnlySourceLostIsNotTheEndOfTheGame(t *testing.T) {
	settings := harness.WithCaster(harness.SameGame(2))
	settings.Shield, settings.Delay, settings.Lead = true, harness.CasterDelay, 2*time.Second
	harness.Run(t, settings, world.Weather{}, func(s scene) {
		viewers, game := []*stage.Watcher{s.Site("viewer").Watch(node.Pick{}), s.SiteOf("carol").Watch(node.Pick{})}, s.Noise(time.Minute)
		for i := 100; i < len(game); i++ {
			game[i].At += 10 * time.Second
		}
		seats := s.Seat(nil, game[:100], game)
		s.At(harness.HeadStart + 44*time.Second)
		mend := s.Server.Cut()
		time.Sleep(time.Minute)
		mend()
		s.Whole(seats[1].Game, viewers...)
	})
}

func TestRelayCarriesASameGameRoundToItsEnd(t *testing.T) {
	harness.Run(t, harness.SameGame(2), harness.Lossy, func(s scene) {
		_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		viewers, game := s.Audience(2, node.Pick{}), s.Noise(30*time.Second)
		seats := s.Seat(nil, game, game)
		s.At(time.Minute)
		s.Must(s.Server.Kill())
		s.Whole(seats[0].Game, viewers...)
	})
}

// Cut off from the followed seat, the viewer turns to one that then dies.
func TestViewerThatWentItsOwnWayComesBack(t *testing.T) {
	settings := harness.SameGame(2)
	settings.Delay, settings.Lead = 20*time.Second, 2*time.Second
	harness.Run(t, harness.Direct(settings), world.Weather{}, func(s scene) {
		viewer, game := s.Site("viewer").Watch(node.Pick{}), s.Noise(time.Minute)
		seats := s.Seat(nil, game, game)
		s.At(30 * time.Second)
		mendHost, mendSeat := s.Part(viewer.Site.Machine, s.Server.Machine), s.Part(viewer.Site.Machine, seats[0].Site.Machine)
		s.At(55 * time.Second)
		s.Must(seats[1].Site.Kill())
		if !strings.Contains(viewer.Site.Said(), "seat=seat1") {
			t.Fatal("the viewer did not turn to the other seat")
		}
		s.At(3 * time.Minute)
		if got := viewer.Viewer.Load().Progress(); got.Phase != node.Stalled {
			t.Errorf("without any seat, the viewer says %+v", got)
		}
		mendHost()
		mendSeat()
		s.Whole(seats[0].Game, viewer)
	})
}
