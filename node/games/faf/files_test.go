package faf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
)

func TestReplayKeepsThePace(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var times []time.Duration
		start, body := time.Now(), step+order+step+end
		seat, closed := fakeSeat(func() error { times = append(times, time.Since(start)); return nil })
		check(t, Game{}.Replay(t.Context(), strings.NewReader(head+body), 2, seat))
		if p := <-closed; p.id != "" || p.head != "["+head+"]" || p.body != body || p.closedWith != nil || fmt.Sprint(times) != "[0s 0s 50ms 100ms]" {
			t.Errorf("got %+v at %v", p, times)
		}
	})
}

func TestReplayStoppedEarly(t *testing.T) {
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for ctx, body := range map[context.Context]string{t.Context(): step, stopped: step + end} {
		seat, closed := fakeSeat(nil)
		err := Game{}.Replay(ctx, strings.NewReader(head+body), 100, seat)
		if p := <-closed; !errors.Is(err, node.ErrIncomplete) || p.closedWith == nil || p.body != step {
			t.Errorf("got %v and %+v", err, p)
		}
	}
}

func TestReplayRefusesBadFiles(t *testing.T) {
	const hour = "\x00\x07\x00\xa0\x8c\x00\x00"
	bad := []string{"{}", head + step[:5], head + "\x00\x08\x00ticks", head + "\x00\x07\x00\xff\xff\xff\xff", head + strings.Repeat(hour, 100)}
	for n := range len(head) {
		bad = append(bad, head[:n])
	}
	for _, file := range bad {
		if err := (Game{}).Replay(t.Context(), strings.NewReader(file), 1, nil); !errors.Is(err, node.ErrInvalid) || !strings.Contains(err.Error(), "at byte ") {
			t.Errorf("%q: got %v", file, err)
		}
	}
}

func TestExportWritesWholeCommands(t *testing.T) {
	file := head + step + order
	for n := range len(file) + 1 {
		var out strings.Builder
		err := Game{}.Export(&out, finishedRound(node.ErrIncomplete, strings.Split(file[:n], "")...))
		want := ""
		for _, whole := range []string{head, head + step, file} {
			if len(whole) <= n {
				want = whole
			}
		}
		if err != node.ErrIncomplete || out.String() != want {
			t.Errorf("cut at %d: got %q, %v", n, out.String(), err)
		}
	}
	if err := (Game{}).Export(io.Discard, finishedRound(io.EOF, file[:len(file)-1])); err == nil || !strings.Contains(err.Error(), "at byte ") {
		t.Errorf("a whole round that ends inside a command: got %v", err)
	}
}

func FuzzExport(f *testing.F) {
	f.Add(head[:20], head[20:]+step+order+end)
	f.Fuzz(func(t *testing.T, a, b string) {
		var out strings.Builder
		err := Game{}.Export(&out, finishedRound(io.EOF, a, b))
		if !strings.HasPrefix(a+b, out.String()) || err == nil && out.String() != a+b || err != nil && !strings.Contains(err.Error(), "at byte ") {
			t.Errorf("got %q, %v", out.String(), err)
		}
	})
}
