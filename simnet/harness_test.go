package simnet

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

const (
	delay = 3 * time.Minute
	lead  = 30 * time.Second
	// slack is what a spectator may be later than the delay: one block, the playout
	// buffer and the network.
	slack = 1750 * time.Millisecond
)

var lossy = world.Weather{Loss: 0.02}

// A scene is a stage with a test's assertions.
type scene struct {
	*stage.Stage
	t     *testing.T
	began time.Time
	seeds uint64
}

// act runs a test in virtual time. It also fails if a key came early, a number was
// sealed twice, or a goroutine is left.
func act(t *testing.T, settings node.Settings, weather world.Weather, test func(*scene)) {
	t.Helper()
	t.Parallel()
	actAlone(t, 1, settings, weather, test)
}

func actAlone(t *testing.T, seed uint64, settings node.Settings, weather world.Weather, test func(*scene)) {
	t.Helper()
	dir := t.TempDir()
	synctest.Test(t, func(t *testing.T) {
		if settings.Players == nil {
			settings.Players = []string{"alice"}
		}
		var log slog.Handler
		if os.Getenv("SIMNET_LOG") != "" {
			log = slog.NewTextHandler(t.Output(), nil)
		}
		st, err := stage.New(dir, world.New(seed, weather), settings, log)
		defer func() {
			if err := st.Close(); err != nil {
				t.Error(err)
			}
			time.Sleep(time.Minute) // libp2p's timers run out
		}()
		if err != nil {
			t.Fatal(err)
		}
		test(&scene{Stage: st, t: t, began: time.Now()})
		if err := st.Keys.Audit(st.Settings.Delay); err != nil {
			t.Error(err)
		}
	})
}

func (s *scene) must(err error) {
	s.t.Helper()
	if err != nil {
		s.t.Fatal(err)
	}
}

// at sleeps until d after the scene began.
func (s *scene) at(d time.Duration) { time.Sleep(d - time.Since(s.began)) }

func (s *scene) site(name string) *stage.Site { return s.NewSite(name, world.Link{}) }

func (s *scene) player(seat string) (*stage.Site, *node.Player) {
	s.t.Helper()
	site := s.site(seat)
	p, err := site.NewPlayer(seat)
	s.must(err)
	return site, p
}

// noise is a game of about 1 kB a second.
func (s *scene) noise(length time.Duration) []stage.Write {
	s.seeds++
	return stage.Noise(s.seeds, 1000, 200*time.Millisecond, length)
}

func (s *scene) record(site *stage.Site, p *node.Player, writes []stage.Write) *stage.Game {
	s.t.Helper()
	r, err := p.Record(node.PlayConfig{})
	s.must(err)
	return site.Play(r, writes)
}

func (s *scene) audience(size int, pick node.Pick) []*stage.Watcher {
	var watchers []*stage.Watcher
	for i := range size {
		watchers = append(watchers, s.site(fmt.Sprint("viewer", i)).Watch(pick))
	}
	return watchers
}

// within gives f a context that ends after d.
func (s *scene) within(d time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return f(ctx)
}

func (s *scene) finish(game *stage.Game, w *stage.Watcher) {
	s.t.Helper()
	if !w.Wait(s.Settings.Delay + s.Settings.Grace + 10*time.Minute) {
		var progress node.Progress
		if v := w.Viewer.Load(); v != nil {
			progress = v.Progress()
		}
		s.t.Fatalf("%s has not finished: %+v", w.Site.Name, progress)
	}
	s.must(w.Audit(&game.Timeline, w.Site.Delay(s.Settings.Delay)))
}

// whole checks that each watcher gets every byte, and none early.
func (s *scene) whole(game *stage.Game, watchers ...*stage.Watcher) {
	s.t.Helper()
	<-game.Done
	for _, w := range watchers {
		s.finish(game, w)
		if got, want := len(w.Bytes()), len(game.Bytes()); w.Err != nil || got != want || want == 0 {
			s.t.Fatalf("%s got %d of %d bytes: %v", w.Site.Name, got, want, w.Err)
		}
	}
}

// onTime is whole, with no byte more than late past the delay.
func (s *scene) onTime(game *stage.Game, late time.Duration, watchers ...*stage.Watcher) {
	s.t.Helper()
	s.whole(game, watchers...)
	for _, w := range watchers {
		if worst := slices.Max(w.Lags(&game.Timeline)) - s.Settings.Delay; worst > late {
			s.t.Errorf("%s had a byte %v past the delay", w.Site.Name, worst)
		}
	}
}

// short checks that a watcher is told that the round is incomplete.
func (s *scene) short(game *stage.Game, w *stage.Watcher) {
	s.t.Helper()
	s.finish(game, w)
	if !errors.Is(w.Err, node.ErrIncomplete) {
		s.t.Fatalf("%s ended with %v, want an incomplete round", w.Site.Name, w.Err)
	}
}

// exported waits for a round to go off the air, and reads its archive.
func (s *scene) exported(seat string, round int) ([]byte, node.Report, error) {
	s.t.Helper()
	for deadline := time.Now().Add(s.Settings.Delay + s.Settings.Grace + time.Minute); ; time.Sleep(time.Second) {
		if state := s.round(seat, round).State; state == node.Whole || state == node.Incomplete {
			break
		} else if time.Now().After(deadline) {
			s.t.Fatalf("round %d of %s is still %q", round, seat, state)
		}
	}
	a, err := node.OpenArchive(s.Archive(seat, round))
	s.must(err)
	defer func() { s.must(a.Close()) }()
	s.must(a.CheckHost(s.Match.WatchTicket()))
	var out bytes.Buffer
	exportErr := a.Export(&out)
	report, err := a.Verify()
	if fmt.Sprint(err) != fmt.Sprint(exportErr) {
		s.t.Fatalf("Verify says %v, and Export %v", err, exportErr)
	}
	return out.Bytes(), report, err
}

// archived checks that a round's archive is whole and holds the game.
func (s *scene) archived(seat string, round int, game *stage.Game) node.Report {
	s.t.Helper()
	got, report, err := s.exported(seat, round)
	if err != nil || !bytes.Equal(got, game.Bytes()) {
		s.t.Fatalf("the archive has %d of %d bytes: %v", len(got), len(game.Bytes()), err)
	}
	return report
}

// round returns a round as the host sees it.
func (s *scene) round(seat string, number int) node.Round {
	for _, r := range s.Host.Status().Matches[0].Rounds {
		if r.Seat == seat && r.Number == number {
			return r
		}
	}
	return node.Round{}
}

func eventsOf(report node.Report, kind string) []node.Event {
	return slices.DeleteFunc(slices.Clone(report.Plays[0].Events), func(e node.Event) bool { return e.Kind != kind })
}
