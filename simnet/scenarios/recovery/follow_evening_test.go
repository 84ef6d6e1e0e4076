package recovery

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// An evening is a recorder that follows a folder, or a file in it.
type evening struct {
	scene
	alice         *stage.Site
	dir, followed string
	// stop is Ctrl-C, and terminate a service manager's SIGTERM.
	stop, terminate func() error
}

func anEvening(t *testing.T, file string, test func(*evening)) {
	harness.Run(t, brief, world.Weather{}, func(s scene) {
		e := &evening{scene: s, alice: s.Site("alice"), dir: t.TempDir()}
		e.followed = filepath.Join(e.dir, file)
		e.start()
		test(e)
	})
}

func (e *evening) start() { e.startWith(node.FollowConfig{}) }

func (e *evening) startWith(cfg node.FollowConfig) {
	stopWith := e.followingAs("alice", e.alice, e.followed, cfg)
	e.stop = func() error { return stopWith(nil) }
	e.terminate = func() error { return stopWith(node.ErrMayResume) }
}

func (e *evening) game(name string) *replayFile { return e.create(filepath.Join(e.dir, name)) }

// quits stops the recorder as a signal does, while the game does something.
func (e *evening) quits(meanwhile func(), want error) {
	e.T.Helper()
	done := make(chan struct{})
	go func() {
		defer close(done)
		meanwhile()
	}()
	if err := e.stop(); !errors.Is(err, want) {
		e.T.Errorf("got %v, want %v", err, want)
	}
	time.Sleep(time.Second)
	e.Must(e.alice.Stop())
	<-done
}

// gives ends the evening, whose rounds must be these games.
func (e *evening) gives(games ...*replayFile) (last *fileCopy) {
	e.T.Helper()
	e.Must(e.stop())
	for i, game := range games {
		last = e.mirrored(i+1, game)
	}
	e.hasRounds(len(games))
	return last
}

func TestRestartsLoseAndRepeatNoGame(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		first := e.game("1.rep")
		first.play(3)
		second := e.game("2.rep.tmp")
		second.play(20)
		e.quits(func() { second.play(4) }, node.ErrIncomplete)
		second.rename(filepath.Join(e.dir, "2.rep"))
		e.start()
		time.Sleep(5 * time.Second)
		e.quits(func() {}, nil)

		e.game("private.rep").play(2)
		third := e.game("3.rep")
		third.play(2)
		e.start()
		third.play(5)
		e.gives(first, second, third)
		if said := e.alice.Said(); strings.Count(said, "no recorder ran") != 1 || !strings.Contains(said, "private.rep") {
			t.Errorf("the player was told: %s", said)
		}
	})
}

func TestGameThatHoldsItsFileOpenIsNotOver(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "windows" {
		t.Skip("the system does not say who has a file open")
	}
	anEvening(t, "", func(e *evening) {
		paused := e.game("1.rep")
		held, err := os.OpenFile(paused.path, os.O_WRONLY, 0)
		e.Must(err)
		paused.play(2)
		beside := e.game("2.rep")
		beside.play(10)
		e.quits(func() {}, node.ErrIncomplete)
		e.start()
		paused.play(2)
		e.Must(held.Close())
		e.gives(paused, beside)
	})
}

func TestPausesAndHeadersSplitNoGame(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		f := e.game("game.rep.tmp")
		f.add(make([]byte, 4))
		f.play(3)
		for turn := range 3 {
			for second := range 3 {
				f.grow(1000)
				f.rewrite(0, fmt.Sprint("t", turn, second))
			}
			e.game(fmt.Sprint(turn, ".txt")).grow(100)
			time.Sleep(time.Minute)
		}
		f.rename(filepath.Join(e.dir, "game.rep"))
		if name := e.gives(f).Viewer.Load().Progress().File; name != "alice/001-game.rep" {
			t.Errorf("the copy is called %s", name)
		}
	})
}

func TestReservedZerosAreNotTheGame(t *testing.T) {
	for name, spare := range map[string]int{"cut off": 0, "kept": 700_000} {
		t.Run(name, func(t *testing.T) {
			anEvening(t, "", func(e *evening) {
				f := e.game("game.rep")
				e.Must(os.Truncate(f.path, 4<<20))
				time.Sleep(time.Second)
				f.play(3)
				f.add(make([]byte, 600_000))
				f.play(3)
				live := e.Site("live").Watch(node.Pick{Round: 1})
				if time.Sleep(20 * time.Second); !bytes.Equal(live.Bytes(), bytes.TrimRight(f.first, "\x00")) {
					t.Errorf("the copy has %d bytes of %d", len(live.Bytes()), len(f.first))
				}
				f.add(make([]byte, spare))
				e.Must(os.Truncate(f.path, int64(len(f.first))))
				e.gives(f)
			})
		})
	}
}

func TestLongerVersionIsTheSameGame(t *testing.T) {
	for _, followed := range []string{"", "game.rep"} {
		t.Run("following "+followed, func(t *testing.T) {
			anEvening(t, followed, func(e *evening) {
				f := e.game("game.rep")
				f.grow(3 << 20)
				for range 2 {
					f.path = filepath.Join(e.dir, ".next")
					e.Must(os.WriteFile(f.path, f.first, 0o600))
					f.grow(5000)
					f.rename(filepath.Join(e.dir, "game.rep"))
					time.Sleep(time.Second)

					e.Must(os.WriteFile(f.path, f.first[:len(f.first)/3], 0o600))
					time.Sleep(500 * time.Millisecond)
					f.writeAt(f.first, 0)
					f.grow(5000)
				}
				e.gives(f)
			})
		})
	}
}

func TestFileTruncatedBeforeItWasReadIsIncomplete(t *testing.T) {
	anEvening(t, "game.rep", func(e *evening) {
		f := e.game("game.rep")
		f.grow(1000)
		// Reading takes no virtual time until 64 MiB wait to be sealed, so truncate at the first wait.
		f.append(90 << 20)
		time.Sleep(30 * time.Millisecond)
		e.Must(os.Truncate(f.path, 0))
		e.Must(e.stop())
		time.Sleep(3 * time.Minute)
		if got, _, err := e.Exported("alice", 1); errors.Is(err, node.ErrIncomplete) == bytes.Equal(got, f.first) || !bytes.HasPrefix(f.first, got) {
			t.Errorf("%d bytes of %d: %v", len(got), len(f.first), err)
		}
	})
}

// pgn returns a file of some boards, each after so many moves.
func pgn(lead []byte, result string, plies ...int) []byte {
	file := bytes.Clone(lead)
	for board, n := range plies {
		file = fmt.Appendf(file, "[Event \"Open\"]\n[Round \"1.%d\"]\n[White \"W%d\"]\n[Result %q]\n\n", board, board, result)
		for ply := range n {
			file = fmt.Appendf(file, "%c%d {[%%clk 1:%d:%02d]} ", 'a'+(ply*3+board)%8, 1+ply*5%8, 59-ply, board)
		}
		file = fmt.Appendf(file, "%s\n\n", result)
	}
	return file
}

func TestResavedFileIsOneRoundOfTrueStates(t *testing.T) {
	for name, c := range map[string]struct {
		lead   int
		rename bool
	}{"in place": {0, false}, "by renaming": {0, true}, "a long file": {3 << 20, false}} {
		t.Run(name, func(t *testing.T) {
			anEvening(t, "games.pgn", func(e *evening) {
				var lead []byte
				for i := 0; len(lead) < c.lead; i++ {
					lead = fmt.Appendf(lead, "; round %d\n", i)
				}
				var versions [][]byte
				for n := range 8 {
					versions = append(versions, pgn(lead, "*", n, 2*n, n/2))
				}
				versions = append(versions, pgn(lead, "*", 7, 13, 3), pgn(lead, "1-0", 8, 14, 4))
				for i, version := range versions {
					path := e.followed
					if c.rename {
						path += ".new"
					}
					e.Must(errors.Join(os.WriteFile(path, version, 0o600), os.Rename(path, e.followed)))
					if time.Sleep(2 * time.Second); i == 4 {
						e.crash(e.alice, seeded())
						_ = e.stop() // its word does not count
						e.start()
					}
				}
				e.Must(e.stop())

				stream := e.Site("pipe").Watch(node.Pick{Round: 1})
				if !stream.Wait(time.Minute) || !errors.Is(stream.Err, node.ErrIncomplete) || !bytes.Equal(stream.Bytes(), versions[0]) {
					t.Errorf("a stream has %d bytes, and %v", len(stream.Bytes()), stream.Err)
				}
				viewer, err := stream.Spectator.Load().Watch(context.Background(), node.Pick{Round: 1})
				e.Must(err)
				var state []byte
				var seen []int
				for r, err := viewer.NextEdit(); err == nil; r, err = viewer.NextEdit() {
					if r.Section == node.Revision {
						state = state[:r.Offset]
					}
					if state = append(state, r.Data...); len(state) > len(lead) {
						seen = append(seen, slices.IndexFunc(versions, func(v []byte) bool { return bytes.Equal(v, state) }))
					}
				}
				if len(seen) != len(versions) || slices.Contains(seen, -1) {
					t.Errorf("the copy went through the versions %v", seen)
				}
				time.Sleep(time.Minute)
				if got, _, err := e.Exported("alice", 1); err != nil || !bytes.Equal(got, versions[len(versions)-1]) {
					t.Errorf("the archive differs from the last version: %v", err)
				}
				e.hasRounds(1)
			})
		})
	}
}

func TestSeatsAgreeOnAResavedFile(t *testing.T) {
	harness.Run(t, node.Settings{Delay: brief.Delay, SameGame: true, Players: []string{"alice"}}, world.Weather{}, func(s scene) {
		path := filepath.Join(t.TempDir(), "game.pgn")
		stop := s.following(s.Site("alice"), path, node.FollowConfig{})
		stream := s.Site("pipe").Watch(node.Pick{Round: 1})
		for n := range 40 {
			s.Must(os.WriteFile(path, pgn(nil, "*", n), 0o600))
			time.Sleep(time.Second)
		}
		live := len(stream.Bytes())
		s.Must(stop())
		if !stream.Wait(time.Minute) || stream.Err != nil || live == 0 || !bytes.Equal(stream.Bytes(), pgn(nil, "*", 39)) {
			t.Errorf("a stream had %d bytes in mid-game, and ends with %v: %s", live, stream.Err, stream.Bytes())
		}
	})
}

func TestRestartsDoNotEndASlowGame(t *testing.T) {
	for _, gap := range []time.Duration{3 * time.Second, 12 * time.Second} {
		t.Run(gap.String(), func(t *testing.T) {
			anEvening(t, "game.rep", func(e *evening) {
				f := e.game("game.rep")
				next := func() {
					time.Sleep(gap)
					f.append(1000)
				}
				for range 3 {
					next()
				}
				time.Sleep(100 * time.Millisecond)
				for range 2 {
					e.quits(next, node.ErrIncomplete)
					e.start()
				}
				e.gives(f)
			})
		})
	}
}

func TestPauseAfterARestartIsNoEndOfAGameThatUpdatesItsHeader(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		f := e.game("game.rep")
		f.add(make([]byte, 4))
		for turn := range 4 {
			f.grow(3000)
			f.rewrite(0, fmt.Sprint("t", turn))
		}
		time.Sleep(2 * time.Second)
		e.crash(e.alice, seeded())
		_ = e.stop() // its word does not count
		e.start()
		time.Sleep(time.Minute)
		f.play(2)
		e.gives(f)
	})
}

func TestGameThatIsPutBackInAFileAirsOnce(t *testing.T) {
	anEvening(t, "game.rep", func(e *evening) {
		first := e.game("game.rep")
		first.play(3)
		second := e.game("game.rep")
		second.play(4)
		e.Must(os.WriteFile(e.followed, first.final, 0o600))
		time.Sleep(5 * time.Second)
		e.gives(first, second)
	})
}

func TestNextGameOfTheSameSizeIsNotTakenForTheLast(t *testing.T) {
	for _, followed := range []string{"", "game.rep"} {
		t.Run("following "+followed, func(t *testing.T) {
			anEvening(t, followed, func(e *evening) {
				first := e.game("game.rep")
				first.play(3)
				time.Sleep(10 * time.Millisecond)
				second := e.game("game.rep")
				second.grow(3000)
				time.Sleep(3 * time.Second)
				e.gives(first, second)
			})
		})
	}
}

func TestGameThatTrimsItsFileJustBeforeTheStopIsWhole(t *testing.T) {
	anEvening(t, "game.rep", func(e *evening) {
		f := e.game("game.rep")
		f.play(3)
		f.writeAt(make([]byte, 100), len(f.final))
		time.Sleep(time.Second)
		e.Must(os.Truncate(f.path, int64(len(f.final))))
		e.Must(e.stop())
		time.Sleep(time.Minute)
		if got, _, err := e.Exported("alice", 1); err != nil || !bytes.Equal(got, f.final) {
			t.Errorf("%d bytes of %d: %v", len(got), len(f.final), err)
		}
	})
}

// crowd returns the files of ten games that are played side by side.
func (e *evening) crowd() (games []*replayFile) {
	for i := range 10 {
		games = append(games, e.game(fmt.Sprint(i, ".rep")))
		games[i].append(3000)
		growAll(games, 1)
	}
	growAll(games, 2)
	return games
}

func growAll(games []*replayFile, seconds int) {
	for range seconds {
		for _, game := range games {
			game.append(10)
		}
		time.Sleep(time.Second)
	}
}

// archives ends the evening, whose rounds must be these games in any order.
func (e *evening) archives(games []*replayFile) {
	e.T.Helper()
	e.Must(e.stop())
	time.Sleep(2 * brief.Delay)
	e.hasRounds(len(games))
	for i := range len(games) {
		got, _, err := e.Exported("alice", i+1)
		if games = slices.DeleteFunc(games, func(f *replayFile) bool { return bytes.Equal(f.final, got) }); err != nil {
			e.T.Errorf("round %d: %v", i+1, err)
		}
	}
	for _, game := range games {
		e.T.Errorf("no round is %s", filepath.Base(game.path))
	}
}

func TestManyFilesSurviveARestart(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		games := e.crowd()
		e.quits(func() { growAll(games, 3) }, node.ErrIncomplete)
		e.start()
		growAll(games, 10)
		e.archives(games)
	})
}

func TestTheLatestOfManyFilesEndFirstAndSurviveACrash(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		games := e.crowd()
		growAll(games[:8], 3)
		e.Must(e.alice.Kill())
		_ = e.stop() // its word does not count
		e.start()
		growAll(games[:8], 10)
		e.archives(games)
	})
}

func TestManyFilesEndNoPause(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		games := e.crowd()
		growAll(games[1:], 10)
		growAll(games, 2)
		e.archives(games)
	})
}

func TestManyGamesThatGoOnWhileNoRecorderRunsAirOnceMore(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		var games []*replayFile
		for i := range 17 {
			games = append(games, e.game(fmt.Sprint(i, ".rep")))
			games[i].append(3000)
		}
		growAll(games, 4)
		time.Sleep(10 * time.Second)
		e.Must(e.stop())
		growAll(games, 2)
		e.start()
		time.Sleep(10 * time.Second)
		e.Must(e.stop())
		e.hasRounds(2 * len(games))
	})
}
