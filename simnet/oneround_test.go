package simnet

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// shortDelay is a match whose rounds are soon off the air.
func shortDelay(settings node.Settings) node.Settings {
	settings.Delay, settings.Grace = 10*time.Second, 20*time.Second
	return settings
}

// A take is one recording of a game.
type take struct {
	id, head string
	writes   []stage.Write
	crashes  bool
}

func (k take) bytes() []byte {
	data := []byte(k.head)
	for _, w := range k.writes {
		data = append(data, w.Data...)
	}
	return data
}

func (s *scene) take(site *stage.Site, p *node.Player, k take) *stage.Game {
	s.t.Helper()
	r, err := p.Record(node.PlayConfig{GameID: []byte(k.id)})
	s.must(err)
	if k.head != "" {
		s.must(r.WriteRecord(node.Record{Section: node.Head, Data: []byte(k.head)}))
	}
	if k.crashes {
		return site.Play(leaver{r}, k.writes)
	}
	return site.Play(r, k.writes)
}

// finished reads a round with a new spectator, with its rewrites in place.
func (s *scene) finished(pick node.Pick) ([]byte, error) {
	s.t.Helper()
	var file []byte
	w := s.site("latecomer").WatchWith(pick, func(r node.Record) {
		if r.Section == node.Rewrite {
			copy(file[r.Offset:], r.Data)
		} else {
			file = append(file, r.Data...)
		}
	})
	if !w.Wait(s.Settings.Delay + s.Settings.Grace + 2*time.Minute) {
		s.t.Fatalf("%+v has not finished: %+v", pick, w.Viewer.Load().Progress())
	}
	s.must(w.Site.Stop())
	return file, w.Err
}

// rounds checks that a same-game match has just these rounds, for spectators and in archives.
func (s *scene) rounds(want ...take) {
	s.t.Helper()
	time.Sleep(2*s.Settings.Delay + s.Settings.Grace)
	if got := s.Match.Status().Rounds; len(got) != len(want) {
		s.t.Fatalf("there are %d rounds, want %d: %+v", len(got), len(want), got)
	}
	for i, k := range want {
		exported, _, exportErr := s.exported("", i+1)
		watched, err := s.finished(node.Pick{Round: i + 1})
		if !bytes.Equal(watched, k.bytes()) || !bytes.Equal(exported, watched) || (err != nil) != k.crashes || (exportErr != nil) != k.crashes {
			s.t.Errorf("round %d: watched %d bytes (%v) and exported %d (%v), of %d", i+1, len(watched), err, len(exported), exportErr, len(k.bytes()))
		}
	}
}

func TestGameRemadeUnderOneID(t *testing.T) {
	const second = time.Second
	for name, c := range map[string]struct {
		first, again func(s *scene, shared []stage.Write) take
		gap          time.Duration
		seat         int
	}{
		"after it has aired":      {gap: time.Minute},
		"while it is on the air":  {gap: second},
		"by another seat":         {gap: time.Minute, seat: 1},
		"when it has been put by": {gap: 10 * time.Minute},
		"with a long start in common": {gap: second,
			first: func(s *scene, g []stage.Write) take { return take{writes: s.fork(g, 6*second, 8*second)} },
			again: func(_ *scene, g []stage.Write) take { return take{writes: g} }},
		"after a crash in the lobby": {gap: 30 * second, seat: 1,
			first: func(*scene, []stage.Write) take { return take{head: "first map", crashes: true} }},
		"after a crash, with another head": {gap: second,
			first: func(_ *scene, g []stage.Write) take { return take{head: "first map", writes: g[:20], crashes: true} },
			again: func(_ *scene, g []stage.Write) take { return take{head: "other map", writes: g} }},
		"as a longer one, once it is whole": {gap: time.Minute, seat: 1,
			first: func(_ *scene, g []stage.Write) take { return take{writes: g[:20]} },
			again: func(_ *scene, g []stage.Write) take { return take{writes: g} }},
	} {
		t.Run(name, func(t *testing.T) {
			act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
				shared := s.noise(12 * second)
				first, again := take{head: "first map", writes: s.noise(4 * second)}, take{head: "other map", writes: s.noise(8 * second)}
				if c.first != nil {
					first = c.first(s, shared)
				}
				if c.again != nil {
					again = c.again(s, shared)
				}
				first.id, again.id = "1", "1"
				site, p := s.player("seat0")
				<-s.take(site, p, first).Done
				time.Sleep(c.gap)
				archive, _ := os.ReadFile(s.Archive("", 1)) // it may be still to come
				if c.seat != 0 {
					site, p = s.player(fmt.Sprint("seat", c.seat))
				}
				<-s.take(site, p, again).Done
				s.rounds(first, again)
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
			act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
				game := take{id: c.id, head: "map", writes: s.noise(8 * time.Second)}
				site, p := s.player("seat0")
				other, q := s.player(c.seat)
				first := s.take(site, p, take{game.id, game.head, game.writes[:c.cut], c.crashes})
				if c.id == "" {
					mend := other.Cut()
					s.take(other, q, game)
					time.Sleep(10 * time.Minute)
					mend()
				} else {
					<-first.Done
					time.Sleep(time.Minute)
					<-s.take(other, q, game).Done
				}
				s.rounds(game)
			})
		})
	}
}

// A recorder that follows a folder ends a play only some seconds after the next has begun.
func TestNextGameBeginsBeforeTheLastHasEnded(t *testing.T) {
	act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
		header := s.noise(2 * time.Second)
		var games []take
		for range 3 {
			games = append(games, take{writes: slices.Concat(header, s.noise(8 * time.Second)[len(header):], []stage.Write{{At: 13 * time.Second}})})
		}
		alice, p := s.player("seat0")
		bob, q := s.player("seat1")
		for _, game := range games {
			s.take(alice, p, game)
			s.take(bob, q, game)
			time.Sleep(11 * time.Second)
		}
		s.rounds(games...)
		for _, round := range s.Match.Status().Rounds {
			if len(round.Plays) != 2 || round.Plays[0].Diverged+round.Plays[1].Diverged != "" {
				t.Errorf("round %d has %+v", round.Number, round.Plays)
			}
		}
	})
}

func TestTwoGamesAtOnceAreTwoRounds(t *testing.T) {
	act(t, shortDelay(sameGame(4)), lossy, func(s *scene) {
		games := []take{{id: "1", writes: s.noise(8 * time.Second)}, {id: "1", writes: s.noise(8 * time.Second)}}
		for i := range 4 {
			site, p := s.player(fmt.Sprint("seat", i))
			s.take(site, p, games[i%2])
			if i == 0 {
				time.Sleep(2 * time.Second)
			}
		}
		s.rounds(games...)
	})
}

func TestWholeRoundIsNotLengthenedByASeatThatComesBack(t *testing.T) {
	act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
		game := s.noise(30 * time.Second)
		seats := s.seat(nil, game[:75], game)
		time.Sleep(8 * time.Second)
		mend := seats[1].site.Cut()
		_, _, err := s.exported("", 1)
		s.must(err)
		archive, err := os.ReadFile(s.Archive("", 1))
		s.must(err)
		mend()
		s.rounds(take{writes: game[:75]})
		if now, err := os.ReadFile(s.Archive("", 1)); err != nil || !bytes.Equal(now, archive) {
			t.Errorf("the archive has changed: %v", err)
		}
	})
}

func TestClosedMatchStartsNoRoundForAReusedID(t *testing.T) {
	act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
		site, p := s.player("seat0")
		first := take{id: "1", writes: s.noise(4 * time.Second)}
		<-s.take(site, p, first).Done
		s.must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(5 * time.Second)
		<-s.take(site, p, take{id: "1", writes: s.noise(4 * time.Second)}).Done
		if err := s.within(time.Minute, p.WaitConfirmed); !errors.Is(err, node.ErrInvalid) {
			t.Errorf("the player is told %v", err)
		}
		s.rounds(first)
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
		return leaver{f.Recorder}.Close()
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
			act(t, shortDelay(sameGame(3)), lossy, func(s *scene) {
				game := take{head: "head", writes: s.noise(20 * time.Second)}
				for i, fill := range c.fills {
					site, p := s.player(fmt.Sprint("seat", i))
					r, err := p.Record(node.PlayConfig{})
					s.must(err)
					head, writes := game.head+"of another length"[:i], game.writes
					s.must(r.WriteRecord(node.Record{Section: node.Head, Data: []byte(head)}))
					if i == 0 {
						time.Sleep(headStart)
					}
					if fill == "leaves" {
						writes = writes[:50]
					}
					site.Play(filler{r, len(head), fill}, writes)
				}
				want := game.bytes()
				copy(want[len(game.head):], c.want)
				watched, err := s.finished(node.Pick{Round: 1})
				exported, _, exportErr := s.exported("", 1)
				if !bytes.Equal(watched, want) || !bytes.Equal(exported, want) || err != nil || exportErr != nil {
					t.Errorf("watched %.8q (%v) and exported %.8q (%v), want %.8q", watched, err, exported, exportErr, want)
				}
			})
		})
	}
}

func TestSlowGameHasEverySeatsVote(t *testing.T) {
	act(t, shortDelay(sameGame(3)), lossy, func(s *scene) {
		game := stage.Noise(7, 1, time.Second, time.Minute)
		wrong := slices.Concat(game[:30], stage.Noise(8, 1, time.Second, time.Minute)[30:])
		for _, seat := range s.seat(nil, wrong, game, game) {
			<-seat.game.Done
		}
		s.rounds(take{writes: game})
	})
}

func TestSeatThatLeftCleanlyRejoinsItsRound(t *testing.T) {
	act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
		game := take{id: "1", head: "map", writes: s.noise(12 * time.Second)}
		site, p := s.player("seat0")
		other, q := s.player("seat1")
		s.take(site, p, take{game.id, game.head, game.writes[:20], false})
		<-s.take(other, q, take{game.id, game.head, game.writes[:40], true}).Done
		time.Sleep(3 * time.Second)
		<-s.take(site, p, game).Done
		s.rounds(game)
	})
}

func TestRestartLetsNoRoundIntoAClosedMatch(t *testing.T) {
	act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
		site, p := s.player("seat0")
		first := take{id: "1", writes: s.noise(8 * time.Second)}
		<-s.take(site, p, first).Done
		s.must(s.Host.CloseMatch(stage.MatchName))
		time.Sleep(5 * time.Second)
		again := s.take(site, p, take{id: "1", writes: s.fork(first.writes, 6*time.Second, 20*time.Second)})
		time.Sleep(3 * time.Second)
		s.must(errors.Join(s.Server.Kill(), s.StartHost()))
		<-again.Done
		s.rounds(first)
	})
}

func TestTinyGamesAreOneRoundEach(t *testing.T) {
	for _, id := range []string{"", "1"} {
		for _, seats := range []int{1, 3} {
			t.Run(fmt.Sprintf("id %q, %d seats", id, seats), func(t *testing.T) {
				act(t, shortDelay(sameGame(3)), lossy, func(s *scene) {
					var games []take
					for _, body := range []string{"abcdef", "abc", "", "abcdefg", "x"} {
						games = append(games, take{id: id, writes: []stage.Write{{Data: []byte(body)}, {At: 2 * time.Second}}})
					}
					var takes []func(take)
					for i := range seats {
						site, p := s.player(fmt.Sprint("seat", i))
						takes = append(takes, func(k take) { s.take(site, p, k) })
					}
					for _, game := range games {
						for _, take := range takes {
							take(game)
						}
						time.Sleep(8 * time.Second)
					}
					s.rounds(games...)
				})
			})
		}
	}
}

// One seat was out of touch for the whole evening, and its journals come all at once.
func TestLateJournalsFindTheirRounds(t *testing.T) {
	for _, id := range []string{"", "1"} {
		t.Run("id "+id, func(t *testing.T) {
			act(t, shortDelay(sameGame(2)), lossy, func(s *scene) {
				site, p := s.player("seat0")
				other, q := s.player("seat1")
				mend := other.Cut()
				var games []take
				for i := range 20 {
					games = append(games, take{id: id, writes: s.noise(2 * time.Second)})
					s.take(other, q, games[i])
					<-s.take(site, p, games[i]).Done
					time.Sleep(3 * time.Second)
				}
				mend()
				s.must(s.within(5*time.Minute, q.WaitConfirmed))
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
				act(t, shortDelay(sameGame(3)), lossy, func(s *scene) {
					var takes []func(take)
					for i := range 3 {
						site, p := s.player(fmt.Sprint("seat", i))
						takes = append(takes, func(k take) { s.take(site, p, k) })
					}
					header := s.noise(2 * time.Second)
					var games []take
					for range 3 {
						games = append(games, take{id: id, writes: slices.Concat(header, s.noise(6 * time.Second)[len(header):])})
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
					s.must(errors.Join(s.Server.Kill(), s.StartHost()))
					time.Sleep(30 * time.Second)
					s.rounds(games...)
				})
			})
		}
	}
}

func TestSpectatorsKeepUpWithAFastGame(t *testing.T) {
	act(t, node.Settings{Delay: 4 * time.Second}, world.Weather{}, func(s *scene) {
		viewer, site := s.NewSite("viewer", stage.HostLink()).Watch(node.Pick{}), s.NewSite("alice", stage.HostLink())
		p, err := site.NewPlayer("alice")
		s.must(err)
		game := s.record(site, p, stage.Noise(1, 5_000_000, 100*time.Millisecond, 4*time.Second))
		s.onTime(game, slack, viewer)
	})
}

// A player who leaves adds a few bytes that nobody else has.
func TestLeaversLastWordsMakeNoRound(t *testing.T) {
	for name, leaverIsLate := range map[string]bool{"its copy comes first": false, "its copy comes last": true} {
		t.Run(name, func(t *testing.T) {
			act(t, node.Settings{SameGame: true, Players: []string{"stays", "leaves"}, Delay: time.Minute}, lossy, func(s *scene) {
				game := s.noise(20 * time.Second)
				stays, p := s.player("stays")
				leaves, q := s.player("leaves")
				mend := map[bool]*stage.Site{false: stays, true: leaves}[leaverIsLate].Cut()
				s.take(stays, p, take{id: "1", writes: game})
				s.take(leaves, q, take{id: "1", writes: s.fork(game, 5*time.Second, 5400*time.Millisecond), crashes: true})
				time.Sleep(22 * time.Second)
				mend()
				s.rounds(take{writes: game})
			})
		})
	}
}

func TestSeatThatIsBackFirstAfterAnOutageStartsNoRound(t *testing.T) {
	act(t, node.Settings{SameGame: true, Players: []string{"first", "other"}, Delay: time.Minute}, lossy, func(s *scene) {
		game := take{id: "1", writes: stage.Noise(7, 100, 200*time.Millisecond, 20*time.Second)}
		first, p := s.player("first")
		other, q := s.player("other")
		mendOther := other.Cut()
		s.take(first, p, game)
		s.take(other, q, game)
		time.Sleep(3 * time.Second)
		mendFirst := first.Cut()
		s.must(s.Server.Kill())
		time.Sleep(40 * time.Second)
		s.must(s.StartHost())
		mendOther()
		time.Sleep(5 * time.Second)
		mendFirst()
		s.rounds(game)
	})
}
