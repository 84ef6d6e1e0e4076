package rounds

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/chess"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
	"github.com/delaycast/delaycast/simnet/testkit"
)

// A pgnCopy is a spectator's file, and when it came to hold each version.
type pgnCopy struct {
	*stage.Site
	mu       sync.Mutex
	versions []string
	times    []time.Time
	done     chan error
}

func (*pgnCopy) Write([]byte) (int, error) { return 0, errors.ErrUnsupported }
func (*pgnCopy) CanEdit() bool             { return true }

func (c *pgnCopy) Replace(version []byte) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.versions, c.times = append(c.versions, string(version)), append(c.times, time.Now())
	return nil
}

func (s scene) pgnCopy(name string) *pgnCopy {
	c := &pgnCopy{Site: s.Site(name), done: make(chan error, 1)}
	spectator, err := c.NewSpectator()
	s.Must(err)
	viewer, err := spectator.Watch(context.Background(), node.Pick{FromKeyframe: true})
	s.Must(err)
	go func() { c.done <- chess.Game{}.Export(c, viewer) }()
	return c
}

// followPGN records a file with a new player on a site, until stop.
func (s scene) followPGN(site *stage.Site, path string) (stop func(cause error) error) {
	player, err := site.NewPlayer("alice")
	s.Must(err)
	ctx, cancel := context.WithCancelCause(context.Background())
	done := make(chan error, 1)
	cfg := games.CaptureConfig{Follow: path, Memory: path + ".aired", Logger: slog.New(slog.DiscardHandler)}
	go func() { done <- chess.Game{}.Capture(ctx, cfg, games.SeatOf(player, nil)) }()
	return func(cause error) error { cancel(cause); return <-done }
}

func TestAMoveAmong150BoardsCostsLittleAndComesADelayLater(t *testing.T) {
	const delay, moves = 10 * time.Second, 30
	harness.Run(t, node.Settings{Players: []string{"alice"}, Game: chess.Name, Delay: delay}, world.Weather{Loss: 0.02}, func(s scene) {
		path, site, boards := filepath.Join(t.TempDir(), "games.pgn"), s.Site("alice"), make([]string, 150)
		savedAt, last := map[string]time.Time{}, ""
		save := func() {
			last = strings.Join(boards, "")
			savedAt[last] = time.Now()
			s.Must(os.WriteFile(path, []byte(last), 0o600))
		}
		for i := range boards {
			boards[i] = testkit.PGN(1, i, 40, "*")
		}
		save()
		stop, fan := s.followPGN(site, path), s.pgnCopy("fan")
		var onHost chess.Board
		aired := s.Match.Aired("alice", 1)
		cost := func(second func(n int)) int64 {
			before, _ := fan.Traffic()
			for n := range moves + 12 {
				if time.Sleep(time.Second); n < moves {
					second(n)
				}
				if s.Must(aired.Read(onHost.Apply)); time.Since(savedAt[string(onHost.Version())]) < delay {
					t.Fatal("the host's reader is early")
				}
			}
			after, _ := fan.Traffic()
			return after - before
		}
		time.Sleep(delay + 5*time.Second)
		idle := cost(func(int) {})
		busy := cost(func(n int) { boards[n*5] = testkit.PGN(1, n*5, 41, "*"); save() })
		if each := (busy - idle) / moves; each >= 1000 || string(onHost.Version()) != last {
			t.Errorf("a move costs %d bytes, and the host shows %d bytes of %d", each, len(onHost.Version()), len(last))
		} else {
			t.Logf("a move in a file of %d bytes costs %d, and an idle second %d", len(last), each, idle/(moves+12))
		}

		late, newest := s.pgnCopy("late"), last
		testkit.WantError(t, stop(node.ErrMayResume), node.ErrIncomplete)
		s.Must(site.Stop())
		boards[0] = testkit.PGN(1, 0, 42, "1-0")
		save()
		stop = s.followPGN(site, path)
		time.Sleep(5 * time.Second)
		s.Must(errors.Join(stop(nil), <-fan.done, <-late.done))
		for i, version := range fan.versions {
			if at, saved := savedAt[version]; !saved || fan.times[i].Sub(at) < delay {
				t.Errorf("version %d is false, or came after %v", i, fan.times[i].Sub(at))
			}
		}
		if len(fan.versions) != moves+2 || !slices.Equal(late.versions, []string{newest, last}) {
			t.Errorf("the fan had %d versions, and the late one %d", len(fan.versions), len(late.versions))
		}
	})
}
