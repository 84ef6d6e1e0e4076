package faf

import (
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
)

type pausingPlay struct {
	fakePlay
	paused atomic.Bool
}

func (p *pausingPlay) SetPaused(paused bool) { p.paused.Store(paused) }

func TestGameThatStandsStillIsPaused(t *testing.T) {
	const (
		// Two players, of whom the first may pause once and the second always.
		head = "Supreme Commander v1\x00abcmap\x00abcd\x00\x00\x00\x00\x00\x00\x00\x00" +
			"\x02a\x00\x01\x00\x00\x00b\x00\xff\xff\xff\xff\x00\x00seed"
		first, second, nobody = "\x01\x04\x00\x00", "\x01\x04\x00\x01", "\x01\x04\x00\xff"
		pause, resume         = "\x04\x03\x00", "\x05\x03\x00"
	)
	synctest.Test(t, func(t *testing.T) {
		play := &pausingPlay{fakePlay: fakePlay{closed: make(chan *fakePlay, 1)}}
		r, w := io.Pipe()
		go record(r, gametest.Seat(func([]byte) (games.Play, error) { return play, nil }), slog.New(slog.DiscardHandler))
		for _, c := range []struct {
			what, sent string
			then       time.Duration
			paused     bool
		}{
			{"loading", hello + head + order, time.Minute, false},
			{"a lag", step, stallTime - time.Millisecond, false},
			{"no ticks", step, stallTime, true},
			{"orders without ticks", order, time.Second, true},
			{"ticks again", step, 0, false},
			{"a pause, in which the stream goes on", first + pause + strings.Repeat(step, 9), 0, true},
			{"resumed by the other", second + resume + step, 0, false},
			{"no pause left", first + pause + nobody + pause + step, 0, false},
			{"pauses without limit", second + pause + resume + pause + step, 0, true},
			{"the score screen", end, time.Minute, false},
		} {
			_, err := io.WriteString(w, c.sent)
			check(t, err)
			time.Sleep(c.then)
			if synctest.Wait(); play.paused.Load() != c.paused {
				t.Errorf("%s: paused should be %t", c.what, c.paused)
			}
		}
		check(t, w.Close())
	})
}
