package springcapture

import (
	"context"
	"io"
	"log/slog"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

var gameOver = springmsg.Short(springmsg.GameOver, []byte{0, 1})

// A bot is a joiner that runs beside the test. Its fields may be read after [pass].
type bot struct {
	ends   []error // of its plays: nil while open, io.EOF if whole
	stop   func()
	ended  bool
	result error
}

type play struct {
	*bot
	number int
}

func (play) WriteRecord(node.Record) error    { return nil }
func (play) SetPaused(bool)                   {}
func (p play) Close() error                   { return p.CloseWithError(io.EOF) }
func (p play) CloseWithError(err error) error { p.ends[p.number] = err; return nil }

func join(t *testing.T, s *server, change func(*joiner)) *bot {
	ctx, cancel := context.WithCancel(t.Context())
	b := &bot{stop: cancel}
	seat := gametest.Seat(func([]byte) (games.Play, error) {
		b.ends = append(b.ends, nil)
		return play{b, len(b.ends) - 1}, nil
	})
	j := &joiner{rec: &recorder{seat: seat, log: slog.New(slog.DiscardHandler)}, server: serverAddress, open: s.open,
		hello: springmsg.Hello{Name: "bot", Password: "secret", Version: engine}}
	if change != nil {
		change(j)
	}
	go func() { b.result, b.ended = j.run(ctx), true }()
	return b
}

func pass(d time.Duration) {
	time.Sleep(d)
	synctest.Wait()
}

// playing returns a server whose game has begun.
func playing() *server {
	s := &server{}
	s.start(1)
	s.arrive(0)
	s.broadcast(springmsg.NewFrame)
	return s
}

func TestItJoinsAfterThePlayersAndLeavesWithTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		b := join(t, s, nil)
		for game, end := range []error{io.EOF, errAbandoned} {
			pass(time.Minute)
			s.start(byte(game))
			if pass(25 * time.Second); s.visits != game || len(b.ends) != game {
				t.Fatal("it came before a player")
			}
			s.arrive(0)
			s.arrive(1)
			pass(20 * time.Second)
			s.broadcast(springmsg.NewFrame, springmsg.PlayerLeft, 0, 1)
			if pass(10 * time.Second); !s.occupied() || !s.loaded || s.lines > 20*(game+1) {
				t.Fatalf("it is not in the game, or cost the players %d lines", s.lines)
			}
			if end == io.EOF {
				s.broadcast(gameOver...)
			}
			s.broadcast(springmsg.PlayerLeft, 1, 1)
			if pass(time.Second / 10); s.occupied() || b.ends[game] != end {
				t.Fatalf("it stayed, or its play ended with %v", b.ends[game])
			}
			pass(3 * time.Second)
			s.do(func() { s.up = false })
		}
	})
}

func TestAServerThatLivesOnGetsFewVisitsAndNoSecondPlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := playing()
		b := join(t, s, nil)
		pass(10 * time.Second)
		s.broadcast(springmsg.PlayerLeft, 0, 1)
		if pass(2 * time.Minute); s.stale > 0 || s.visits > 5 || len(b.ends) != 1 || s.occupied() {
			t.Errorf("%d visits, %d returns into the old link and the plays %v", s.visits, s.stale, b.ends)
		}
	})
}

func TestAPlayerWhoReturnsBeforeTheStartKeepsThePlay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := &server{}
		s.start(1)
		s.arrive(0)
		b := join(t, s, nil)
		pass(10 * time.Second)
		s.broadcast(springmsg.PlayerLeft, 0, 1)
		pass(time.Second)
		s.arrive(0)
		if pass(10 * time.Second); !s.occupied() || !slices.Equal(b.ends, []error{nil}) {
			t.Errorf("got the plays %v", b.ends)
		}
	})
}

func TestARecorderThatIsStartedAgainGetsANewLink(t *testing.T) {
	for name, lost := range map[string]int{"after a goodbye": 0, "after a crash": 3} {
		synctest.Test(t, func(t *testing.T) {
			s := playing()
			first := join(t, s, nil)
			pass(10*time.Second + time.Millisecond)
			s.do(func() { s.lose = lost })
			first.stop()
			synctest.Wait()
			second := join(t, s, nil)
			if pass(30 * time.Second); s.stale > 0 || s.visits != 2 || len(second.ends) != 1 {
				t.Errorf("%s: %d visits, %d returns into the old link: %v", name, s.visits, s.stale, second.result)
			}
		})
	}
}

func TestWhatIsWrongIsSaidAndHarmsNoPlayer(t *testing.T) {
	for want, change := range map[string]func(*joiner){
		`ignores the version "2025.04.08"`: func(j *joiner) { j.hello.Version = springmsg.VersionOf("2025.04.08") },
		`another engine than "105.1"`:      func(j *joiner) { j.hello.Version = springmsg.VersionOf("105.1") },
		`another engine than ""`:           func(j *joiner) { j.hello.Version = springmsg.Version{} },
		`says "Incorrect password"`:        func(j *joiner) { j.hello.Password = "guess" },
	} {
		// No single loss makes it come early.
		for lost := range 2 {
			synctest.Test(t, func(t *testing.T) {
				s := &server{lose: lost}
				s.start(1)
				b := join(t, s, change)
				if pass(10 * time.Second); !s.arrive(0) {
					t.Errorf("%s: the player is locked out", want)
				}
				if pass(time.Hour); b.result == nil || !strings.Contains(b.result.Error(), want) || s.lines > 40 || len(b.ends) > 0 {
					t.Errorf("got %v after %d lines, want %s", b.result, s.lines, want)
				}
			})
		}
	}
}

func TestOnceEndsWithItsGameOrWithoutAServer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		once := func(j *joiner) { j.once = true }
		s := playing()
		b, lonely := join(t, s, once), join(t, &server{}, once)
		if pass(5 * time.Minute); b.ended || lonely.result == nil {
			t.Fatalf("got %v in a game, and %v without a server", b.result, lonely.result)
		}
		s.broadcast(append(gameOver, springmsg.PlayerLeft, 0, 1)...)
		if pass(10 * time.Second); !b.ended || b.result != nil || !slices.Equal(b.ends, []error{io.EOF}) {
			t.Errorf("got %v and the plays %v", b.result, b.ends)
		}
	})
}
