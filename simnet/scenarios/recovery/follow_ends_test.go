package recovery

import (
	"os"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
)

// isTerminated stops the recorder as a service manager does.
func (e *evening) isTerminated(want error) {
	e.T.Helper()
	e.stop = e.terminate
	e.quits(func() {}, want)
}

func (e *evening) wasTold(what string, times int) {
	e.T.Helper()
	if said := e.alice.Said(); strings.Count(said, what) != times {
		e.T.Errorf("want %q %d times in: %s", what, times, said)
	}
}

// playOpen plays with the file open, and then closes it.
func (f *replayFile) playOpen(seconds int) {
	if runtime.GOOS != "linux" {
		f.T.Skip("the system cannot be asked about a running game's file")
	}
	open, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	f.Must(err)
	f.play(seconds)
	f.Must(open.Close())
}

func TestRestartOfAServiceInAPauseSplitsNoGame(t *testing.T) {
	for _, followed := range []string{"", "game.rep"} {
		t.Run("following "+followed, func(t *testing.T) {
			anEvening(t, followed, func(e *evening) {
				f := e.game("game.rep")
				f.play(5)
				time.Sleep(20 * time.Second)
				e.isTerminated(node.ErrIncomplete)
				e.start()
				time.Sleep(20 * time.Second)
				f.play(5)
				e.gives(f)
			})
		})
	}
}

func TestServiceThatIsStoppedAfterAGameEndsItWhole(t *testing.T) {
	for name, play := range map[string]func(f *replayFile){
		"it has filled in its header": func(f *replayFile) {
			f.add(make([]byte, 4))
			f.play(5)
			f.rewrite(0, "size")
		},
		"it has let go of its file": func(f *replayFile) { f.playOpen(5) },
		"it was written in one go":  func(f *replayFile) { f.grow(5000) },
		"it has long been still": func(f *replayFile) {
			f.play(5)
			time.Sleep(time.Minute)
		},
	} {
		t.Run(name, func(t *testing.T) {
			anEvening(t, "game.rep", func(e *evening) {
				f := e.game("game.rep")
				play(f)
				time.Sleep(time.Second)
				e.stop = e.terminate
				e.gives(f)
			})
		})
	}
}

func TestGameThatHasClosedItsFileInOnePauseMayInAnother(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		f := e.game("game.rep")
		f.playOpen(3)
		time.Sleep(50 * time.Second)
		f.playOpen(3)
		beside := e.game("beside.rep")
		beside.play(70)
		e.isTerminated(node.ErrIncomplete)
		e.start()
		f.playOpen(3)
		e.gives(f, beside)
	})
}

func TestNextGameEndsNoPauseWhereGamesArePlayedSideBySide(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		left, right := e.game("left.rep"), e.game("right.rep")
		for range 5 {
			left.grow(3000)
			right.grow(1000)
		}
		third := e.game("third.rep")
		third.play(30)
		left.play(2)
		e.gives(left, right, third)
	})
}

func TestGameThatGoesOnAfterItsEndAirsWholeOnceMore(t *testing.T) {
	const told = "gone on after its play had ended"
	t.Run("a limit that is too short", func(t *testing.T) {
		anEvening(t, "", func(e *evening) {
			e.quits(func() {}, nil)
			e.startWith(node.FollowConfig{Idle: 3 * time.Second})
			f := e.game("game.rep")
			f.play(3)
			start := *f
			for range 4 {
				time.Sleep(20 * time.Second)
				f.grow(1000)
			}
			e.gives(&start, f)
			e.wasTold(told, 1)
		})
	})
	for _, followed := range []string{"", "game.rep"} {
		t.Run("while no recorder follows "+followed, func(t *testing.T) {
			anEvening(t, followed, func(e *evening) {
				f := e.game("game.rep")
				f.play(3)
				start := *f
				e.quits(func() {}, nil)
				f.play(3)
				for range 2 {
					e.start()
					time.Sleep(10 * time.Second)
					e.quits(func() {}, nil)
				}
				e.start()
				e.gives(&start, f)
				e.wasTold(told, 1)
				e.wasTold("stays private", 0)
			})
		})
	}
}

func TestReplayThatIsCopiedInAfterARestartStaysPrivate(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		first := e.game("1.rep")
		first.play(4)
		e.quits(func() {}, nil)
		e.start()
		e.game("from a friend.rep").grow(50_000)
		time.Sleep(5 * time.Second)
		second := e.game("2.rep")
		second.play(4)
		e.gives(first, second)
		e.wasTold("from a friend.rep", 1)
	})
}

func TestGameThatEndedAfterItsHeaderIsNotTheStartOfOthers(t *testing.T) {
	anEvening(t, "", func(e *evening) {
		aborted := e.game("1.rep")
		aborted.grow(5000)
		e.quits(func() {}, nil)
		private := e.game("2.rep")
		private.add(aborted.final)
		private.play(2)
		e.start()
		time.Sleep(10 * time.Second)
		e.gives(aborted)
	})
}
