package faf

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
)

const hello = "P/42/ann.SCFAreplay\x00"

func startCapture(t *testing.T, server string, seat gametest.Seat) *bench {
	return start(t, func(ctx context.Context, logger *slog.Logger) error {
		return Game{}.Capture(ctx, games.CaptureConfig{Listen: anyPort, Server: server, Logger: logger}, seat)
	})
}

func TestCaptureRoundAfterRound(t *testing.T) {
	seat, closed := fakeSeat(nil)
	b := startCapture(t, "", seat)
	check(t, b.dial(t, "").Close()) // a lobby that is left is no play
	for _, c := range []struct{ sent, body, problem string }{
		{step + order + end, step + order + end, "<nil>"},
		{step + end + order[:4], step + end, "<nil>"},
		{step + order, step + order, "left before the end"},
		{step + order[:4], step, fmt.Sprintf("at byte %d, it is cut short", len(head+step)+3)},
		{step + "\x05\x02\x00", step, fmt.Sprintf("at byte %d, command 5", len(head+step))},
	} {
		game := b.dial(t, "")
		for _, one := range []byte(hello + head + c.sent) {
			_, err := game.Write([]byte{one})
			check(t, err)
		}
		check(t, game.Close())
		p := receive(t, closed)
		if p.id != "42" || p.head != "["+head+"]" || p.body != c.body || !strings.Contains(fmt.Sprint(p.closedWith), c.problem) {
			t.Errorf("%q was recorded as %+v", c.sent, p)
		}
	}
}

func TestCaptureRecordsAtOnceAndStops(t *testing.T) {
	written := make(chan bool, 2)
	seat, closed := fakeSeat(func() error { written <- true; return nil })
	b := startCapture(t, "", seat)
	b.dial(t, hello+head+step+order[:2])
	receive(t, written)
	receive(t, written)
	b.stop()
	if p := receive(t, closed); p.body != step || p.closedWith != errStopped {
		t.Errorf("got %+v", p)
	}
}

func TestCaptureTurnsStrangersAway(t *testing.T) {
	seat, closed := fakeSeat(nil)
	b := startCapture(t, "", seat)
	for sent, want := range map[string]string{
		"G/42/ann\x00":                         "at byte 0, the greeting",
		"P/x/ann\x00":                          "at byte 2, the greeting",
		"P/" + strings.Repeat("1", 2000):       "at byte 1024, the greeting",
		hello + "Supper":                       "at byte 3, it does not start",
		hello + head[:32] + "\xff\xff\xff\xff": "at byte 36, the head would be over",
	} {
		expectClosed(t, b.dial(t, sent))
		b.logged(t, want)
	}
	if len(closed) > 0 {
		t.Error("a play was opened")
	}
}

func TestConnectionsAreBounded(t *testing.T) {
	b := startCapture(t, "", nil)
	for range maxConnections {
		b.dial(t, "")
	}
	expectClosed(t, b.dial(t, ""))
}

func TestForwardingOutlivesTheRecording(t *testing.T) {
	full, stuck := errors.New("the disk is full"), make(chan struct{})
	failing, _ := fakeSeat(func() error { return full })
	hanging, _ := fakeSeat(func() error { <-stuck; return nil })
	working, _ := fakeSeat(nil)
	defer close(stuck)
	for _, c := range []struct {
		seat  gametest.Seat
		first string
	}{
		{working, hello + head}, {working, hello + "no replay"}, {failing, hello + head}, {hanging, hello + head},
		{func([]byte) (games.Play, error) { return nil, full }, hello + head},
	} {
		listener, err := net.Listen("tcp", anyPort)
		check(t, err)
		game := startCapture(t, listener.Addr().String(), c.seat).dial(t, c.first)
		server, err := listener.Accept()
		check(t, err)
		check(t, server.SetDeadline(time.Now().Add(patience)))
		expect(t, server, c.first)
		for range 3 {
			_, err = io.WriteString(game, step+order)
			check(t, err)
			expect(t, server, step+order)
		}
		check(t, game.Close())
		expectClosed(t, server)
		check(t, errors.Join(server.Close(), listener.Close()))
	}
}

func TestRecordingOutlivesTheServer(t *testing.T) {
	listener, err := net.Listen("tcp", anyPort)
	check(t, err)
	seat, closed := fakeSeat(nil)
	b := startCapture(t, listener.Addr().String(), seat)
	check(t, listener.Close())
	game := b.dial(t, hello+head)
	b.logged(t, "replay server does not get")
	_, err = io.WriteString(game, step+end)
	check(t, errors.Join(err, game.Close()))
	if p := receive(t, closed); p.body != step+end || p.closedWith != nil {
		t.Errorf("got %+v", p)
	}
}

func TestQueueGivesUpOnItsReader(t *testing.T) {
	q := newQueue()
	q.put(make([]byte, maxQueued))
	q.put([]byte{1})
	if n, err := io.Copy(io.Discard, q); n != maxQueued || err != errBehind {
		t.Errorf("got %d, %v", n, err)
	}
}

func FuzzCapture(f *testing.F) {
	f.Add(hello + head + step + order + end)
	f.Fuzz(func(t *testing.T, sent string) {
		seat, closed := fakeSeat(nil)
		if record(strings.NewReader(sent), seat, slog.New(slog.DiscardHandler)) {
			p := <-closed
			if _, stream, _ := strings.Cut(sent, "\x00"); !strings.HasPrefix(stream, p.head[1:len(p.head)-1]+p.body) {
				t.Errorf("%+v is no prefix of what was sent", p)
			}
		}
	})
}
