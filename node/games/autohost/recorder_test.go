package autohost

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A game stays on each server until the test ends that game, which it knows by its password.
type game struct {
	games.Game
	mu sync.Mutex
	on map[string]chan error
}

func (*game) CheckJoin(cfg games.CaptureConfig) error {
	if cfg.Name == "" {
		return node.ErrInvalid
	}
	return nil
}

func (g *game) Capture(ctx context.Context, cfg games.CaptureConfig, _ games.Seat) (err error) {
	end := make(chan error)
	g.mu.Lock()
	if g.on[cfg.Password] != nil || !cfg.Once {
		panic("a game is joined twice, or for good")
	}
	g.on[cfg.Password] = end
	g.mu.Unlock()
	select {
	case err = <-end:
	case <-ctx.Done():
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	delete(g.on, cfg.Password)
	return err
}

func TestOrdersLastUntilTheirGamesEnd(t *testing.T) {
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		g, log := &game{on: map[string]chan error{}}, &strings.Builder{}
		logger := slog.New(slog.NewTextHandler(log, nil))
		start := func() (*Recorder, func()) {
			r, err := Open(dir, node.Ticket{}, g, logger)
			if err != nil {
				t.Fatal(err)
			}
			ctx, cancel := context.WithCancel(t.Context())
			go r.Run(ctx, nil)
			return r, func() { cancel(); synctest.Wait(); r.Close() }
		}
		joined := func(passwords ...string) {
			t.Helper()
			if synctest.Wait(); len(g.on) != len(passwords) || slices.ContainsFunc(passwords, func(p string) bool { return g.on[p] == nil }) {
				t.Fatalf("it is in %v, want %v", g.on, passwords)
			}
		}
		r, stop := start()
		add := func(server, password string) {
			t.Helper()
			if err := r.Add(Order{Server: server, Name: "bot", Password: password}); err != nil {
				t.Fatal(err)
			}
		}
		add("a:1", "pw1")
		add("a:2", "pw2")
		add("a:1", "pw1")
		joined("pw1", "pw2")
		if _, err := Open(dir, node.Ticket{}, g, logger); !errors.Is(err, node.ErrInvalid) || !errors.Is(r.Add(Order{}), node.ErrInvalid) {
			t.Errorf("a second recorder gets %v, or an empty order is taken", err)
		}
		if info, _ := os.Stat(r.path); info.Mode().Perm() != 0o600 && runtime.GOOS != "windows" {
			t.Errorf("the passwords' file has the mode %v", info.Mode())
		}
		stop()
		joined()
		r, stop = start()
		joined("pw1", "pw2")
		add("a:1", "pw3")
		joined("pw2", "pw3")
		g.on["pw2"] <- errors.New("no such name")
		joined("pw3")
		g.on["pw3"] <- nil
		joined()
		stop()
		r, stop = start()
		defer stop()
		if joined(); strings.Contains(log.String(), "pw") || !strings.Contains(log.String(), `server=a:2 err="no such name"`) {
			t.Errorf("the log is %s", log)
		}
		for i := range maxOrders {
			add(fmt.Sprint("b:", i), fmt.Sprint(i))
		}
		if err := r.Add(Order{Server: "c:1", Name: "bot"}); !errors.Is(err, node.ErrUnreachable) {
			t.Errorf("one game too many gets %v", err)
		}
	})
}
