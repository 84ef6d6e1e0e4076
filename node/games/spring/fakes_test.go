package spring

import (
	"bytes"
	"context"
	"io"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/gametest"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
	"github.com/delaycast/delaycast/simnet/testkit"
)

const patience = 30 * time.Second

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A journal collects a log.
type journal struct {
	mu   sync.Mutex
	text strings.Builder
}

func (j *journal) Write(b []byte) (int, error) {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.Write(b)
}

func (j *journal) String() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return j.text.String()
}

func (j *journal) logger() *slog.Logger { return slog.New(slog.NewTextHandler(j, nil)) }

// await returns the last group of a pattern, once the log matches it.
func (j *journal) await(t testing.TB, pattern string) string {
	t.Helper()
	var match []string
	re := regexp.MustCompile(pattern)
	testkit.Eventually(t, patience, pattern, func() bool { match = re.FindStringSubmatch(j.String()); return match != nil })
	return match[len(match)-1]
}

// A task is a call of the game that runs beside the test.
type task struct {
	journal
	cancel func()
	done   chan struct{}
	err    error
}

func start(t testing.TB, run func(context.Context, *slog.Logger) error) *task {
	ctx, cancel := context.WithCancel(context.Background())
	k := &task{cancel: cancel, done: make(chan struct{})}
	go func() {
		defer close(k.done)
		k.err = run(ctx, k.logger())
	}()
	t.Cleanup(func() {
		cancel()
		if <-k.done; t.Failed() {
			t.Log(k.String())
		}
	})
	return k
}

func (k *task) wait(t testing.TB, limit time.Duration) error {
	t.Helper()
	select {
	case <-k.done:
	case <-time.After(limit):
		t.Fatal("the call does not return")
	}
	return k.err
}

func (k *task) address(t testing.TB) string { return k.await(t, `address=(\S+)`) }

func capture(t testing.TB, cfg games.CaptureConfig, seat gametest.Seat) *task {
	return start(t, func(ctx context.Context, log *slog.Logger) error {
		cfg.Logger = log
		return Game{}.Capture(ctx, cfg, seat)
	})
}

func serve(t testing.TB, cfg games.ServeConfig, rounds ...games.Round) *task {
	return start(t, func(ctx context.Context, log *slog.Logger) error {
		cfg.Logger, cfg.Listen = log, "127.0.0.1:0"
		return Game{}.Serve(ctx, cfg, func(context.Context) (games.Round, error) {
			if len(rounds) == 0 {
				return nil, io.EOF
			}
			round := rounds[0]
			rounds = rounds[1:]
			return round, nil
		})
	})
}

// A fakeSeat keeps its plays in memory.
type fakeSeat struct {
	mu    sync.Mutex
	plays []*fakePlay
}

type fakePlay struct {
	mu      sync.Mutex
	id      []byte
	began   time.Time
	records []node.Record
	pauses  []bool
	end     error // io.EOF after Close
}

func (s *fakeSeat) open(id []byte) (games.Play, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := &fakePlay{id: id, began: time.Now()}
	s.plays = append(s.plays, p)
	return p, nil
}

func (s *fakeSeat) count() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.plays)
}

func (s *fakeSeat) play(t testing.TB, i int) *fakePlay {
	t.Helper()
	testkit.Eventually(t, 4*patience, "a play", func() bool { return s.count() > i })
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.plays[i]
}

func (p *fakePlay) WriteRecord(r node.Record) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	r.Time, r.Data = time.Since(p.began), bytes.Clone(r.Data)
	p.records = append(p.records, r)
	return p.end
}

func (p *fakePlay) SetPaused(paused bool) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses = append(p.pauses, paused)
}

func (p *fakePlay) Close() error { return p.CloseWithError(io.EOF) }

func (p *fakePlay) CloseWithError(err error) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.end = err
	return nil
}

func (p *fakePlay) state() ([]node.Record, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Clip(p.records), p.end
}

func (p *fakePlay) ending(t testing.TB) (end error) {
	t.Helper()
	testkit.Eventually(t, patience, "the play's end", func() bool { _, end = p.state(); return end != nil })
	return end
}

func (p *fakePlay) body() (body []byte) {
	records, _ := p.state()
	for _, r := range records {
		if r.Section == node.Body {
			body = append(body, r.Data...)
		}
	}
	return body
}

// decode returns the script and the messages of what has been recorded.
func (p *fakePlay) decode(t testing.TB) (script string, messages [][]byte) {
	t.Helper()
	d := springmsg.Decoder{
		OnSetup:   func(_ springmsg.Version, s springmsg.Setup) error { script = s.Script; return nil },
		OnMessage: func(m []byte) error { messages = append(messages, bytes.Clone(m)); return nil },
	}
	records, _ := p.state()
	for _, r := range records {
		if err := d.Add(r); err != nil {
			t.Fatal(err)
		}
	}
	return script, messages
}

type roundFunc func() (node.Record, error)

func (f roundFunc) Next() (node.Record, error) { return f() }

// delayed stands in for the network.
func (p *fakePlay) delayed(t testing.TB, delay time.Duration) games.Round {
	next := 0
	return roundFunc(func() (node.Record, error) {
		for ; t.Context().Err() == nil; time.Sleep(5 * time.Millisecond) {
			if records, end := p.state(); next < len(records) {
				next++
				time.Sleep(time.Until(p.began.Add(records[next-1].Time + delay)))
				return records[next-1], nil
			} else if end != nil {
				return node.Record{}, end
			}
		}
		return node.Record{}, t.Context().Err()
	})
}

// roundOf cuts a body anywhere, as a change of seats may.
func roundOf(head node.Record, body []byte, size int, end error) games.Round {
	records := []node.Record{head}
	for piece := range slices.Chunk(body, size) {
		records = append(records, node.Record{Data: piece})
	}
	return roundFunc(func() (r node.Record, err error) {
		if len(records) == 0 {
			return r, end
		}
		r, records = records[0], records[1:]
		return r, nil
	})
}

func count(messages [][]byte, ids ...byte) (n int) {
	for _, m := range messages {
		if slices.Contains(ids, m[0]) {
			n++
		}
	}
	return n
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Errorf("got %v, want an error with %q", err, text)
	}
}
