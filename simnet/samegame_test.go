package simnet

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
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func sameGame(seats int) node.Settings {
	settings := node.Settings{SameGame: true}
	for i := range seats {
		settings.Players = append(settings.Players, fmt.Sprint("seat", i))
	}
	return settings
}

// A seating is one seat with its copy of the game.
type seating struct {
	site *stage.Site
	game *stage.Game
}

// A leaver ends its play as one who has left a game that goes on.
type leaver struct{ *node.Recorder }

func (l leaver) Close() error { return l.CloseWithError(errors.New("the player left")) }

// headStart is how long the first seat records before the game begins. Spectators
// start on the play that reaches the host first, which must not be left to chance.
const headStart = 4 * time.Second

// seat starts each seat's copy, a little after the one before. Those whose index is
// in leavers end before the game does.
func (s *scene) seat(leavers []int, copies ...[]stage.Write) (seats []seating) {
	for i, writes := range copies {
		site, p := s.player(fmt.Sprint("seat", i))
		r, err := p.Record(node.PlayConfig{})
		if s.must(err); i == 0 {
			time.Sleep(headStart)
		}
		var sink io.WriteCloser = r
		if slices.Contains(leavers, i) {
			sink = leaver{r}
		}
		seats = append(seats, seating{site, site.Play(sink, writes)})
		time.Sleep(300 * time.Millisecond / time.Duration(len(copies)-1))
	}
	return seats
}

// fork returns a game that goes its own way at a moment, and ends at another.
func (s *scene) fork(game []stage.Write, at, end time.Duration) []stage.Write {
	const step = 200 * time.Millisecond
	own := slices.Concat(game[:at/step], s.noise(end)[at/step:])
	if at < end {
		own[at/step].Data[0] = ^game[at/step].Data[0]
	}
	return own
}

// agreed checks that the viewers and the archive have one seat's copy, and that no
// byte came early even by the first seat's clock.
func (s *scene) agreed(winner seating, late time.Duration, viewers ...*stage.Watcher) node.Report {
	s.t.Helper()
	<-winner.game.Done
	for _, w := range viewers {
		if !w.Wait(20*time.Minute) || w.Err != nil || !bytes.Equal(w.Bytes(), winner.game.Bytes()) {
			s.t.Fatalf("%s got %d of %d bytes: %v, %+v", w.Site.Name, len(w.Bytes()), len(winner.game.Bytes()), w.Err, w.Viewer.Load().Progress())
		}
		if lags := w.Lags(&winner.game.Timeline); slices.Min(lags) < s.Settings.Delay || slices.Max(lags) > s.Settings.Delay+late {
			s.t.Errorf("%s was from %v to %v behind", w.Site.Name, slices.Min(lags), slices.Max(lags))
		}
	}
	return s.archived("", 1, winner.game)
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
		copies   func(s *scene, game []stage.Write) [][]stage.Write
		leavers  []int
		winner   int
		diverged []string
	}{
		"two against the fastest": {winner: 1, diverged: []string{"seat0 at byte 30000 of the game, in its block 35, where it was outvoted"},
			copies: func(s *scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{s.fork(g, half, minute), g, g} }},
		"one against one": {winner: 0, diverged: []string{"seat1 at byte 30000 of the game, in its block 31, where it lost a tie"},
			copies: func(s *scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{g, s.fork(g, half, minute)} }},
		"two against two": {winner: 0, diverged: []string{"seat1 at byte 30000 of the game, in its block 31, where it lost a tie", "seat3 at byte 30000 of the game, in its block 31, where it lost a tie"},
			copies: func(s *scene, g []stage.Write) [][]stage.Write {
				other := s.fork(g, half, minute)
				return [][]stage.Write{g, other, g, other}
			}},
		"a leaver with a tail of its own": {winner: 1, leavers: []int{0}, diverged: []string{"seat0 at byte 30000 of the game, in its block 35, where it lost a tie"},
			copies: func(s *scene, g []stage.Write) [][]stage.Write {
				return [][]stage.Write{s.fork(g, half, half+time.Second), g}
			}},
		"the followed seat ends early": {winner: 1,
			copies: func(s *scene, g []stage.Write) [][]stage.Write { return [][]stage.Write{s.fork(g, half, half), g} }},
	} {
		t.Run(name, func(t *testing.T) {
			game := stage.Noise(99, 1000, 200*time.Millisecond, minute)
			act(t, sameGame(4), lossy, func(s *scene) {
				viewers := s.audience(3, node.Pick{})
				s.at(5 * time.Second)
				copies := c.copies(s, game)
				for _, writes := range copies { // so that no write falls on a block's edge
					for i := range writes {
						writes[i].At = time.Duration(i)*200*time.Millisecond + 50*time.Millisecond
					}
				}
				seats := s.seat(c.leavers, copies...)
				report := s.agreed(seats[c.winner], slack, viewers...)
				if got := diverged(report); !slices.Equal(got, c.diverged) {
					t.Errorf("the report says %q", got)
				}
				for _, p := range s.round("", 1).Plays {
					if (p.Diverged != "") != strings.Contains(strings.Join(c.diverged, ""), p.Seat) || p.Followed && p.Diverged != "" {
						t.Errorf("the status says %+v", p)
					}
				}
				time.Sleep(10 * time.Minute) // the host puts the plays away
				s.agreed(seats[c.winner], time.Hour, s.site("latecomer").Watch(node.Pick{Round: 1}))
			})
		})
	}
}

func TestSixteenSeatsAreDownloadedOnce(t *testing.T) {
	settings := sameGame(16)
	settings.Delay, settings.Lead = 20*time.Second, 4*time.Second
	act(t, settings, lossy, func(s *scene) {
		viewers, game := s.audience(6, node.Pick{}), stage.Noise(99, 10_000, 200*time.Millisecond, 40*time.Second)
		s.at(5 * time.Second)
		seats := s.seat(nil, slices.Repeat([][]stage.Write{game}, 16)...)
		s.at(headStart + 20*time.Second)
		var total int64
		for _, w := range viewers { // what it took to meet 16 players is not the game
			down, _ := w.Site.Traffic()
			total -= down
		}
		s.must(seats[0].site.Kill())
		s.must(seats[1].site.Kill())
		<-seats[2].game.Done
		s.whole(seats[2].game, viewers...)
		for _, w := range viewers {
			down, _ := w.Site.Traffic()
			total += down
		}
		if copies := float64(total) / 6 / 400_000; copies > 1.6 {
			t.Errorf("a spectator downloaded %.2f copies", copies)
		}
		if report := s.agreed(seats[2], slack, viewers...); len(report.Plays) != 16 {
			t.Errorf("the archive has %d plays", len(report.Plays))
		}
	})
}

func TestFollowedPlayerAndHostBothDie(t *testing.T) {
	act(t, direct(sameGame(3)), lossy, func(s *scene) {
		viewers, game := s.audience(4, node.Pick{}), s.noise(90*time.Second)
		s.at(5 * time.Second)
		// The next seat in line has diverged, and nobody is left to say so.
		seats := s.seat(nil, game, s.fork(game, 20*time.Second, 90*time.Second), game)
		s.at(delay + 45*time.Second)
		s.must(s.Server.Kill())
		s.must(seats[0].site.Kill())
		s.whole(seats[2].game, viewers...)
		s.must(s.StartHost())
		s.agreed(seats[2], slack+10*time.Second, viewers...)
	})
}

func TestViewersCheckOtherSeatsWithoutTheHost(t *testing.T) {
	act(t, direct(sameGame(3)), lossy, func(s *scene) {
		viewers, game := s.audience(4, node.Pick{}), s.noise(90*time.Second)
		s.at(5 * time.Second)
		seats := s.seat(nil, game, s.fork(game, 20*time.Second, 90*time.Second), game)
		s.at(time.Minute) // before anything has been compared
		s.must(s.Server.Kill())
		s.at(delay + 45*time.Second)
		s.must(seats[0].site.Kill())
		s.whole(seats[2].game, viewers...)
	})
}

func TestSameGameSurvivesARestartAndIsCompletedLater(t *testing.T) {
	act(t, sameGame(2), lossy, func(s *scene) {
		viewer, game := s.site("viewer").Watch(node.Pick{}), s.noise(time.Minute)
		seats := s.seat([]int{0}, game[:100], game)
		s.at(40 * time.Second)
		mend := seats[1].site.Cut()
		s.at(delay + 30*time.Second) // the second seat is being followed
		s.must(s.Server.Kill())
		s.must(s.StartHost())
		s.short(seats[1].game, viewer)
		time.Sleep(10 * time.Minute)
		mend()
		time.Sleep(20 * time.Second)
		s.agreed(seats[1], time.Hour, s.site("latecomer").Watch(node.Pick{Round: 1}))
	})
}

func TestRoundThatEverySeatLeavesIsIncomplete(t *testing.T) {
	act(t, sameGame(2), lossy, func(s *scene) {
		viewer, game := s.site("viewer").Watch(node.Pick{}), s.noise(30*time.Second)
		seats := s.seat([]int{0, 1}, game[:100], game)
		<-seats[1].game.Done
		s.short(seats[1].game, viewer)
		got, report, err := s.exported("", 1)
		if !errors.Is(err, node.ErrIncomplete) || len(got) != 30_000 || !bytes.Equal(got, viewer.Bytes()) || !strings.Contains(viewer.Err.Error(), report.Problem) {
			t.Errorf("the archive has %d bytes (%v), and the viewer %d (%v)", len(got), err, len(viewer.Bytes()), viewer.Err)
		}
	})
}

func TestRoundsHaveOneHeadAndOneTail(t *testing.T) {
	act(t, sameGame(2), lossy, func(s *scene) {
		viewers := []*stage.Watcher{s.site("one").Watch(node.Pick{}), s.site("two").Watch(node.Pick{Round: 2})}
		_, first := s.player("seat0")
		_, second := s.player("seat1")
		for _, id := range []string{"a", "b"} { // the two games overlap, and their ids tell them apart
			for i, p := range []*node.Player{first, second} {
				r, err := p.Record(node.PlayConfig{GameID: []byte(id)})
				s.must(err)
				s.must(r.WriteRecord(node.Record{Section: node.Head, Data: fmt.Append(nil, "head", i, " ")}))
				_, err = io.WriteString(r, strings.Repeat(id, 3+2*i))
				s.must(err)
				s.must(r.WriteRecord(node.Record{Section: node.Tail, Data: fmt.Append(nil, " tail", i)}))
				s.must(r.Close())
				time.Sleep(time.Second)
			}
		}
		for i, want := range []string{"head0 aaaaa tail1", "head0 bbbbb tail1"} {
			got, _, err := s.exported("", i+1)
			if w := viewers[i]; !w.Wait(time.Minute) || w.Err != nil || string(w.Bytes()) != want || string(got) != want || err != nil {
				t.Errorf("round %d: watched %q (%v), exported %q (%v)", i+1, w.Bytes(), w.Err, got, err)
			}
		}
	})
}

func TestHeldPauseDoesNotCountTowardsTheDelay(t *testing.T) {
	for name, resumes := range map[string]bool{"resumed": true, "ended while paused": false} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{HoldPauses: true}, lossy, func(s *scene) {
				const pause = 10 * time.Minute
				_, p := s.player("alice")
				viewer := s.site("viewer").Watch(node.Pick{})
				r, err := p.Record(node.PlayConfig{})
				s.must(err)
				s.at(10 * time.Second)
				_, err = io.WriteString(r, "before")
				s.must(err)
				s.at(time.Minute)
				r.SetPaused(true)
				s.at(time.Minute + pause)
				if r.SetPaused(!resumes); resumes {
					time.Sleep(5 * time.Second)
				}
				s.must(r.Close())
				s.must(s.within(delay+10*time.Second, p.WaitReleased))
				viewer.Wait(2 * delay)
				came, _ := viewer.TimeOf(0)
				if lag := came.Sub(s.began) - 10*time.Second; viewer.Err != nil || lag < delay+pause || lag > delay+pause+slack+time.Second {
					t.Errorf("the byte came after %v: %v", lag, viewer.Err)
				}
			})
		})
	}
}

// The followed seat ends cleanly, and the host is lost before it can say that the other goes on.
func TestOnlySourceLostIsNotTheEndOfTheGame(t *testing.T) {
	settings := withCaster(sameGame(2))
	settings.Shield, settings.Delay, settings.Lead = true, casterDelay, 2*time.Second
	act(t, settings, world.Weather{}, func(s *scene) {
		viewers, game := []*stage.Watcher{s.site("viewer").Watch(node.Pick{}), s.siteOf("carol").Watch(node.Pick{})}, s.noise(time.Minute)
		for i := 100; i < len(game); i++ {
			game[i].At += 10 * time.Second
		}
		seats := s.seat(nil, game[:100], game)
		s.at(headStart + 44*time.Second)
		mend := s.Server.Cut()
		time.Sleep(time.Minute)
		mend()
		s.whole(seats[1].game, viewers...)
	})
}

func TestRelayCarriesASameGameRoundToItsEnd(t *testing.T) {
	act(t, sameGame(2), lossy, func(s *scene) {
		_, err := s.site("relay").NewRelay(s.Match.RelayTicket())
		s.must(err)
		viewers, game := s.audience(2, node.Pick{}), s.noise(30*time.Second)
		seats := s.seat(nil, game, game)
		s.at(time.Minute)
		s.must(s.Server.Kill())
		s.whole(seats[0].game, viewers...)
	})
}

// Cut off from the followed seat, the viewer turns to one that then dies.
func TestViewerThatWentItsOwnWayComesBack(t *testing.T) {
	settings := sameGame(2)
	settings.Delay, settings.Lead = 20*time.Second, 2*time.Second
	act(t, direct(settings), world.Weather{}, func(s *scene) {
		viewer, game := s.site("viewer").Watch(node.Pick{}), s.noise(time.Minute)
		seats := s.seat(nil, game, game)
		s.at(30 * time.Second)
		mendHost, mendSeat := s.Part(viewer.Site.Machine, s.Server.Machine), s.Part(viewer.Site.Machine, seats[0].site.Machine)
		s.at(55 * time.Second)
		s.must(seats[1].site.Kill())
		if !strings.Contains(viewer.Site.Said(), "seat=seat1") {
			t.Fatal("the viewer did not turn to the other seat")
		}
		s.at(3 * time.Minute)
		if got := viewer.Viewer.Load().Progress(); got.Phase != node.Stalled {
			t.Errorf("without any seat, the viewer says %+v", got)
		}
		mendHost()
		mendSeat()
		s.whole(seats[0].game, viewer)
	})
}
