package faf

import (
	"context"
	"io"
	"log/slog"
	"net"
	"regexp"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
)

const (
	head = "Supreme Commander v1\x00\r\n\x00map\x00\r\n\x1a\x00" + "\x01\x00\x00\x00m" + "\x01\x00\x00\x00s" +
		"\x01ann\x00\x03\x00\x00\x00" + "\x00" + "\x02\x01\x00\x00\x00a\x00\xff\x01\x00\x00\x00b\xff" + "seed"
	step  = "\x00\x07\x00\x01\x00\x00\x00"
	order = "\x0c\x07\x00move"
	end   = "\x17\x03\x00"

	anyPort = "127.0.0.1:0"
	// patience only keeps a broken test from hanging.
	patience = 30 * time.Second
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func receive[T any](t *testing.T, c <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-c:
	case <-time.After(patience):
		t.Fatal("nothing came")
	}
	return value
}

type fakePlay struct {
	id, head, body string
	closedWith     error
	write          func() error
	closed         chan<- *fakePlay
}

func (p *fakePlay) WriteRecord(r node.Record) error {
	if r.Section == node.Head {
		p.head += "[" + string(r.Data) + "]"
	} else {
		p.body += string(r.Data)
	}
	if p.write != nil {
		return p.write()
	}
	return nil
}

func (*fakePlay) SetPaused(bool) {}
func (p *fakePlay) Close() error { return p.CloseWithError(nil) }

func (p *fakePlay) CloseWithError(err error) error {
	p.closedWith = err
	p.closed <- p
	return nil
}

// fakeSeat's plays call write, if it is set, for each record.
func fakeSeat(write func() error) (gametest.Seat, <-chan *fakePlay) {
	closed := make(chan *fakePlay, 8)
	return func(id []byte) (games.Play, error) {
		return &fakePlay{id: string(id), write: write, closed: closed}, nil
	}, closed
}

// A fakeRound gives the strings that it is sent as records, and then err.
type fakeRound struct {
	ctx     context.Context
	records chan string
	err     error
}

func finishedRound(err error, records ...string) *fakeRound {
	r := &fakeRound{context.Background(), make(chan string, len(records)), err}
	for _, record := range records {
		r.records <- record
	}
	close(r.records)
	return r
}

func (r *fakeRound) Next() (node.Record, error) {
	select {
	case data, ok := <-r.records:
		if !ok {
			return node.Record{}, r.err
		}
		return node.Record{Data: []byte(data)}, nil
	case <-r.ctx.Done():
		return node.Record{}, r.ctx.Err()
	}
}

type logLines chan string

func (l logLines) Write(p []byte) (int, error) {
	select {
	case l <- string(p):
	default:
	}
	return len(p), nil
}

// A bench is one end of the game, running until stop or the end of the test.
type bench struct {
	addr string
	log  logLines
	stop func()
	done chan error
}

func start(t *testing.T, run func(context.Context, *slog.Logger) error) *bench {
	ctx, stop := context.WithCancel(t.Context())
	b := &bench{log: make(logLines, 64), stop: stop, done: make(chan error, 1)}
	go func() {
		defer close(b.done)
		b.done <- run(ctx, slog.New(slog.NewTextHandler(b.log, nil)))
	}()
	t.Cleanup(func() { check(t, receive(t, b.done)) })
	b.addr = b.logged(t, `127\.0\.0\.1:\d+`)
	return b
}

func (b *bench) logged(t *testing.T, pattern string) (found string) {
	t.Helper()
	for found == "" {
		found = regexp.MustCompile(pattern).FindString(receive(t, b.log))
	}
	return found
}

func (b *bench) dial(t *testing.T, says string) net.Conn {
	t.Helper()
	conn, err := net.Dial("tcp", b.addr)
	check(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	check(t, conn.SetDeadline(time.Now().Add(patience)))
	_, err = io.WriteString(conn, says)
	check(t, err)
	return conn
}

func expect(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	got := make([]byte, len(want))
	if _, err := io.ReadFull(conn, got); err != nil || string(got) != want {
		t.Fatalf("got %.200q, %v; want %.200q", got, err, want)
	}
}

func expectClosed(t *testing.T, conn net.Conn) {
	t.Helper()
	n, err := conn.Read(make([]byte, 1))
	if timeout, ok := err.(net.Error); n > 0 || ok && timeout.Timeout() {
		t.Fatalf("got %d bytes, %v; want the connection closed", n, err)
	}
}
