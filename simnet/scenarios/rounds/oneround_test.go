package rounds

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestGameRemadeUnderOneID(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		first, again func(s scene, shared []stage.Write) harness.Take
		gap          time.Duration
		seat         int
	}{
		"after it has aired":      {gap: time.Minute},
		"while it is on the air":  {gap: second},
		"by another seat":         {gap: time.Minute, seat: 1},
		"when it has been put by": {gap: 10 * time.Minute},
		"with a long start in common": {gap: second,
			first: func(s scene, g []stage.Write) harness.Take {
				return harness.Take{Writes: s.Fork(g, 6*second, 8*second)}
			},
			again: func(_ scene, g []stage.Write) harness.Take { return harness.Take{Writes: g} }},
		"after a crash in the lobby": {gap: 30 * second, seat: 1,
			first: func(scene, []stage.Write) harness.Take { return harness.Take{Head: "first map", Crashes: true} }},
		"after a crash, with another head": {gap: second,
			first: func(_ scene, g []stage.Write) harness.Take {
				return harness.Take{Head: "first map", Writes: g[:20], Crashes: true}
			},
			again: func(_ scene, g []stage.Write) harness.Take { return harness.Take{Head: "other map", Writes: g} }},
		"as a longer one, once it is whole": {gap: time.Minute, seat: 1,
			first: func(_ scene, g []stage.Write) harness.Take { return harness.Take{Writes: g[:20]} },
			again: func(_ scene, g []stage.Write) harness.Take { return harness.Take{Writes: g} }},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
				shared := s.Noise(12 * second)
				first, again := harness.Take{Head: "first map", Writes: s.Noise(4 * second)}, harness.Take{Head: "other map", Writes: s.Noise(8 * second)}
				if c.first != nil {
					first = c.first(s, shared)
				}
				if c.again != nil {
					again = c.again(s, shared)
				}
				first.ID, again.ID = "1", "1"
				site, p := s.Player("seat0")
				<-s.Take(site, p, first).Done
				time.Sleep(c.gap)
				archive, _ := os.ReadFile(s.Archive("", 1)) // it may be still to come
				if c.seat != 0 {
					site, p = s.Player(fmt.Sprint("seat", c.seat))
				}
				<-s.Take(site, p, again).Done
				s.Rounds(first, again)
				if now, err := os.ReadFile(s.Archive("", 1)); err != nil || archive != nil && !bytes.Equal(now, archive) {
					t.Errorf("the first round's archive has changed: %v", err)
				}
			})
		})
	}
}

func TestGameThatIsRecordedAgainAirsOnce(t *testing.T) {
	for name, c := range map[string]struct {
		id      string
		cut     int
		seat    string
		crashes bool
	}{
		"sent again":                   {"1", 40, "seat0", false},
		"sent later by another seat":   {"1", 40, "seat1", false},
		"rejoined after a crash":       {"1", 20, "seat0", true},
		"taken over by another seat":   {"1", 20, "seat1", true},
		"without an id, from a cut PC": {"", 40, "seat1", false},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
				game := harness.Take{ID: c.id, Head: "map", Writes: s.Noise(8 * time.Second)}
				site, p := s.Player("seat0")
				other, q := s.Player(c.seat)
				first := s.Take(site, p, harness.Take{ID: game.ID, Head: game.Head, Writes: game.Writes[:c.cut], Crashes: c.crashes})
				if c.id == "" {
					mend := other.Cut()
					s.Take(other, q, game)
					time.Sleep(10 * time.Minute)
					mend()
				} else {
					<-first.Done
					time.Sleep(time.Minute)
					<-s.Take(other, q, game).Done
				}
				s.Rounds(game)
			})
		})
	}
}

// A recorder that follows a folder ends a play only some seconds after the next has begun.
func TestNextGameBeginsBeforeTheLastHasEnded(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		header := s.Noise(2 * time.Second)
		var games []harness.Take
		for range 3 {
			games = append(games, harness.Take{Writes: slices.Concat(header, s.Noise(8 * time.Second)[len(header):], []stage.Write{{At: 13 * time.Second}})})
		}
		alice, p := s.Player("seat0")
		bob, q := s.Player("seat1")
		for _, game := range games {
			s.Take(alice, p, game)
			s.Take(bob, q, game)
			time.Sleep(11 * time.Second)
		}
		s.Rounds(games...)
		for _, round := range s.Match.Status().Rounds {
			if len(round.Plays) != 2 || round.Plays[0].Diverged+round.Plays[1].Diverged != "" {
				t.Errorf("round %d has %+v", round.Number, round.Plays)
			}
		}
	})
}

func TestTwoGamesAtOnceAreTwoRounds(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(4)), harness.Lossy, func(s scene) {
		games := []harness.Take{{ID: "1", Writes: s.Noise(8 * time.Second)}, {ID: "1", Writes: s.Noise(8 * time.Second)}}
		for i := range 4 {
			site, p := s.Player(fmt.Sprint("seat", i))
			s.Take(site, p, games[i%2])
			if i == 0 {
				time.Sleep(2 * time.Second)
			}
		}
		s.Rounds(games...)
	})
}

func TestWholeRoundIsNotLengthenedByASeatThatComesBack(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		game := s.Noise(30 * time.Second)
		seats := s.Seat(nil, game[:75], game)
		time.Sleep(8 * time.Second)
		mend := seats[1].Site.Cut()
		_, _, err := s.Exported("", 1)
		s.Must(err)
		archive, err := os.ReadFile(s.Archive("", 1))
		s.Must(err)
		mend()
		s.Rounds(harness.Take{Writes: game[:75]})
		if now, err := os.ReadFile(s.Archive("", 1)); err != nil || !bytes.Equal(now, archive) {
			t.Errorf("the archive has changed: %v", err)
		}
	})
}

func TestClosedMatchStartsNoRoundForAReusedID(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		site, p := s.Player("seat0")
		first := harness.Take{ID: "1", Writes: s.Noise(4 * time.Second)}
		<-s.Take(site, p, first).Done
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(5 * time.Second)
		<-s.Take(site, p, harness.Take{ID: "1", Writes: s.Noise(4 * time.Second)}).Done
		if err := s.Within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) {
			t.Errorf("the player is told %v", err)
		}
		s.Rounds(first)
	})
}

// A filler rewrites the start of its body as it ends.
type filler struct {
	*node.Recorder
	at   int
	with string
}

func (f filler) Close() error {
	if f.with == "leaves" {
		return harness.Leaver{Recorder: f.Recorder}.Close()
	}
	if f.with != "" {
		if err := f.WriteRecord(node.Record{Section: node.Rewrite, Offset: uint64(f.at), Data: []byte(f.with)}); err != nil {
			return err
		}
	}
	return f.Recorder.Close()
}

func TestSeatsVoteOnRewrites(t *testing.T) {
	for name, c := range map[string]struct {
		fills []string
		want  string
	}{
		"all agree":                       {[]string{"good", "good"}, "good"},
		"the followed seat is outvoted":   {[]string{"evil", "good", "good"}, "good"},
		"one seat alone":                  {[]string{"evil", ""}, ""},
		"the followed seat has left":      {[]string{"leaves", "good"}, "good"},
		"each fills in its own, one wins": {[]string{"mine", "ours"}, "mine"},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(3)), harness.Lossy, func(s scene) {
				game := harness.Take{Head: "head", Writes: s.Noise(20 * time.Second)}
				for i, fill := range c.fills {
					site, p := s.Player(fmt.Sprint("seat", i))
					r, err := p.Record(node.PlayConfig{})
					s.Must(err)
					head, writes := game.Head+"of another length"[:i], game.Writes
					s.Must(r.WriteRecord(node.Record{Section: node.Head, Data: []byte(head)}))
					if i == 0 {
						time.Sleep(harness.HeadStart)
					}
					if fill == "leaves" {
						writes = writes[:50]
					}
					site.Play(filler{r, len(head), fill}, writes)
				}
				want := game.Bytes()
				copy(want[len(game.Head):], c.want)
				watched, err := s.Finished(node.Pick{Round: 1})
				exported, _, exportErr := s.Exported("", 1)
				if !bytes.Equal(watched, want) || !bytes.Equal(exported, want) || err != nil || exportErr != nil {
					t.Errorf("watched %.8q (%v) and exported %.8q (%v), want %.8q", watched, err, exported, exportErr, want)
				}
			})
		})
	}
}

func TestSlowGameHasEverySeatsVote(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(3)), harness.Lossy, func(s scene) {
		game := stage.Noise(7, 1, time.Second, time.Minute)
		wrong := slices.Concat(game[:30], stage.Noise(8, 1, time.Second, time.Minute)[30:])
		for _, seat := range s.Seat(nil, wrong, game, game) {
			<-seat.Game.Done
		}
		s.Rounds(harness.Take{Writes: game})
	})
}

func TestSeatThatLeftCleanlyRejoinsItsRound(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		game := harness.Take{ID: "1", Head: "map", Writes: s.Noise(12 * time.Second)}
		site, p := s.Player("seat0")
		other, q := s.Player("seat1")
		s.Take(site, p, harness.Take{ID: game.ID, Head: game.Head, Writes: game.Writes[:20]})
		<-s.Take(other, q, harness.Take{ID: game.ID, Head: game.Head, Writes: game.Writes[:40], Crashes: true}).Done
		time.Sleep(3 * time.Second)
		<-s.Take(site, p, game).Done
		s.Rounds(game)
	})
}

func TestRestartLetsNoRoundIntoAClosedMatch(t *testing.T) {
	harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
		site, p := s.Player("seat0")
		first := harness.Take{ID: "1", Writes: s.Noise(8 * time.Second)}
		<-s.Take(site, p, first).Done
		s.Must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(5 * time.Second)
		again := s.Take(site, p, harness.Take{ID: "1", Writes: s.Fork(first.Writes, 6*time.Second, 20*time.Second)})
		time.Sleep(3 * time.Second)
		s.Must(errors.Join(s.Server.Kill(), s.StartHost()))
		<-again.Done
		s.Rounds(first)
	})
}

func TestTinyGamesAreOneRoundEach(t *testing.T) {
	for _, id := range []string{"", "1"} {
		for _, seats := range []int{1, 3} {
			t.Run(fmt.Sprintf("id %q, %d seats", id, seats), func(t *testing.T) {
				harness.Run(t, harness.ShortDelay(harness.SameGame(3)), harness.Lossy, func(s scene) {
					var games []harness.Take
					for _, body := range []string{"abcdef", "abc", "", "abcdefg", "x"} {
						games = append(games, harness.Take{ID: id, Writes: []stage.Write{{Data: []byte(body)}, {At: 2 * time.Second}}})
					}
					var takes []func(harness.Take)
					for i := range seats {
						site, p := s.Player(fmt.Sprint("seat", i))
						takes = append(takes, func(k harness.Take) { s.Take(site, p, k) })
					}
					for _, game := range games {
						for _, take := range takes {
							take(game)
						}
						time.Sleep(8 * time.Second)
					}
					s.Rounds(games...)
				})
			})
		}
	}
}

// One seat was out of touch for the whole evening, and its journals come all at once.
func TestLateJournalsFindTheirRounds(t *testing.T) {
	for _, id := range []string{"", "1"} {
		t.Run("id "+id, func(t *testing.T) {
			harness.Run(t, harness.ShortDelay(harness.SameGame(2)), harness.Lossy, func(s scene) {
				site, p := s.Player("seat0")
				other, q := s.Player("seat1")
				mend := other.Cut()
				var games []harness.Take
				for i := range 20 {
					games = append(games, harness.Take{ID: id, Writes: s.Noise(2 * time.Second)})
					s.Take(other, q, games[i])
					<-s.Take(site, p, games[i]).Done
					time.Sleep(3 * time.Second)
				}
				mend()
				s.Must(s.Within(5*time.Minute, q.WaitConfirmed))
				if got := s.Match.Status().Rounds; len(got) != len(games) {
					t.Errorf("%d games became %d rounds", len(games), len(got))
				}
			})
		})
	}
}

func TestRestartAtEachStageKeepsGamesApart(t *testing.T) {
	for _, id := range []string{"", "1"} {
		for _, at := range []time.Duration{300, 2500, 6500, 9300, 11500, 17000, 20000} {
			t.Run("id "+id, func(t *testing.T) {
				harness.Run(t, harness.ShortDelay(harness.SameGame(3)), harness.Lossy, func(s scene) {
					var takes []func(harness.Take)
					for i := range 3 {
						site, p := s.Player(fmt.Sprint("seat", i))
						takes = append(takes, func(k harness.Take) { s.Take(site, p, k) })
					}
					header := s.Noise(2 * time.Second)
					var games []harness.Take
					for range 3 {
						games = append(games, harness.Take{ID: id, Writes: slices.Concat(header, s.Noise(6 * time.Second)[len(header):])})
					}
					go func() {
						for _, game := range games {
							for _, take := range takes {
								take(game)
							}
							time.Sleep(9 * time.Second)
						}
					}()
					time.Sleep(at * time.Millisecond)
					s.Must(errors.Join(s.Server.Kill(), s.StartHost()))
					time.Sleep(30 * time.Second)
					s.Rounds(games...)
				})
			})
		}
	}
}

func TestSpectatorsKeepUpWithAFastGame(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s scene) {
		viewer, site := s.NewSite("viewer", stage.HostLink()).Watch(node.Pick{}), s.NewSite("alice", stage.HostLink())
		p, err := site.NewPlayer("alice")
		s.Must(err)
		game := s.Record(site, p, stage.Noise(1, 5_000_000, 100*time.Millisecond, 4*time.Second))
		s.OnTime(game, harness.Slack, viewer)
	})
}

// A player who leaves adds a few bytes that nobody else has.
func TestLeaversLastWordsMakeNoRound(t *testing.T) {
	for name, leaverIsLate := range map[string]bool{"its copy comes first": false, "its copy comes last": true} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{SameGame: true, Players: []string{"stays", "leaves"}, Delay: time.Minute}, harness.Lossy, func(s scene) {
				game := s.Noise(20 * time.Second)
				stays, p := s.Player("stays")
				leaves, q := s.Player("leaves")
				mend := map[bool]*stage.Site{false: stays, true: leaves}[leaverIsLate].Cut()
				s.Take(stays, p, harness.Take{ID: "1", Writes: game})
				s.Take(leaves, q, harness.Take{ID: "1", Writes: s.Fork(game, 5*time.Second, 5400*time.Millisecond), Crashes: true})
				time.Sleep(22 * time.Second)
				mend()
				s.Rounds(harness.Take{Writes: game})
			})
		})
	}
}

func TestSeatThatIsBackFirstAfterAnOutageStartsNoRound(t *testing.T) {
	harness.Run(t, node.Settings{SameGame: true, Players: []string{"first", "other"}, Delay: time.Minute}, harness.Lossy, func(s scene) {
		game := harness.Take{ID: "1", Writes: stage.Noise(7, 100, 200*time.Millisecond, 20*time.Second)}
		first, p := s.Player("first")
		other, q := s.Player("other")
		mendOther := other.Cut()
		s.Take(first, p, game)
		s.Take(other, q, game)
		time.Sleep(3 * time.Second)
		mendFirst := first.Cut()
		s.Must(s.Server.Kill())
		time.Sleep(40 * time.Second)
		s.Must(s.StartHost())
		mendOther()
		time.Sleep(5 * time.Second)
		mendFirst()
		s.Rounds(game)
	})
}
