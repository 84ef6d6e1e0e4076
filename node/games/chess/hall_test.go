package chess

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/simnet/testkit"
)

var board = testkit.PGN

// A hall is a folder that is followed in virtual time, and the seat that records it.
type hall struct {
	games.Seat
	*testing.T
	dir, memory string
	stop        func(cause error) error

	mu    sync.Mutex
	plays []*play
}

type play struct {
	games.Play
	node.PlayConfig
	hall     *hall
	began    time.Time
	records  []node.Record
	board    Board
	versions []string
	void     atomic.Bool
	end      error // io.EOF if whole
}

func inHall(t *testing.T, test func(*hall)) {
	synctest.Test(t, func(t *testing.T) { test(&hall{T: t, dir: t.TempDir(), memory: filepath.Join(t.TempDir(), "aired")}) })
}

func (h *hall) Record(cfg node.PlayConfig) (games.Play, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.plays = append(h.plays, &play{PlayConfig: cfg, hall: h, began: time.Now()})
	return h.plays[len(h.plays)-1], nil
}

func (h *hall) Resume(_ context.Context, cfg node.PlayConfig, read func(node.Record) error) (games.Play, error) {
	for _, p := range h.plays {
		if p.Source == cfg.Source && errors.Is(p.end, node.ErrMayResume) {
			for _, record := range p.records {
				testkit.Check(h, read(record))
			}
			return p, p.CloseWithError(errOpen)
		}
	}
	return nil, fs.ErrNotExist
}

var errOpen = errors.New("it goes on")

func (p *play) WriteRecord(record node.Record) error {
	p.hall.mu.Lock()
	defer p.hall.mu.Unlock()
	record.Time = time.Since(p.began)
	err := p.board.Apply(record)
	p.records, p.versions = append(p.records, record), append(p.versions, string(p.board.Version()))
	return err
}

func (p *play) IsVoid() bool { return p.void.Load() }

func (p *play) CloseWithError(reason error) error {
	p.hall.mu.Lock()
	defer p.hall.mu.Unlock()
	if p.end = reason; reason == nil {
		p.end = io.EOF
	}
	return nil
}

// follow starts the recorder on a file of the folder or, with no name, on all of it.
func (h *hall) follow(name string, idle time.Duration) {
	ctx, cancel := context.WithCancelCause(h.Context())
	done := make(chan error, 1)
	cfg := games.CaptureConfig{Follow: h.path(name), Files: node.FollowConfig{Idle: idle}, Memory: h.memory, Logger: slog.New(slog.DiscardHandler)}
	go func() { done <- Game{}.Capture(ctx, cfg, h) }()
	h.stop = func(cause error) error { cancel(cause); return <-done }
	time.Sleep(pollGap / 2)
}

func (h *hall) path(name string) string { return filepath.Join(h.dir, name) }

// put writes a file, dated some time ago by the virtual clock.
func (h *hall) put(name, text string, age time.Duration) {
	testkit.Check(h, os.MkdirAll(filepath.Dir(h.path(name)), 0o700))
	testkit.Check(h, os.WriteFile(h.path(name), []byte(text), 0o600))
	testkit.Check(h, os.Chtimes(h.path(name), time.Now().Add(-age), time.Now().Add(-age)))
}

// save writes a file, and leaves it for a second.
func (h *hall) save(name, text string) {
	h.put(name, text, 0)
	time.Sleep(time.Second)
}

// aired wants these versions, for each round.
func (h *hall) aired(rounds ...[]string) {
	h.Helper()
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.plays) != len(rounds) {
		h.Fatalf("there are %d rounds, not %d", len(h.plays), len(rounds))
	}
	for i, want := range rounds {
		if got := h.plays[i].versions; !slices.Equal(got, want) {
			h.Errorf("round %d has the %d versions\n%.600q\nand not the %d\n%.600q", i+1, len(got), got, len(want), want)
		}
	}
}
