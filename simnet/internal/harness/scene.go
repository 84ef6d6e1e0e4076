package harness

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

// The default settings, and what they allow.
const (
	Delay = 3 * time.Minute
	Lead  = 30 * time.Second
	// Slack is what a spectator may be later than the delay: one block, the playout
	// buffer and the network.
	Slack = 1750 * time.Millisecond
)

// Lossy is the network that the targets are stated for.
var Lossy = world.Weather{Loss: 0.02}

// A Scene is a stage with a test's assertions.
type Scene struct {
	*stage.Stage
	T     *testing.T
	Began time.Time
	Seeds uint64
}

// Extended is a package's own scene, to which it adds the steps that only its tests take.
type Extended interface{ ~struct{ *Scene } }

// Run runs a test in virtual time. It also fails if a key came early, a number was
// sealed twice, or a goroutine is left.
func Run[S Extended](t *testing.T, settings node.Settings, weather world.Weather, test func(S)) {
	t.Helper()
	t.Parallel()
	RunAlone(t, 1, settings, weather, test)
}

// RunAlone is [Run] with a seed for the network, and not in parallel with other tests.
func RunAlone[S Extended](t *testing.T, seed uint64, settings node.Settings, weather world.Weather, test func(S)) {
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
		test(S{&Scene{Stage: st, T: t, Began: time.Now()}})
		if err := st.Keys.Audit(st.Settings.Delay); err != nil {
			t.Error(err)
		}
	})
}

// Must ends the test on an error.
func (s *Scene) Must(err error) {
	s.T.Helper()
	if err != nil {
		s.T.Fatal(err)
	}
}

// At sleeps until d after the scene began.
func (s *Scene) At(d time.Duration) { time.Sleep(d - time.Since(s.Began)) }

// Site returns a new machine with an ordinary link.
func (s *Scene) Site(name string) *stage.Site { return s.NewSite(name, world.Link{}) }

// Player starts a seat's player on a new machine.
func (s *Scene) Player(seat string) (*stage.Site, *node.Player) {
	s.T.Helper()
	site := s.Site(seat)
	p, err := site.NewPlayer(seat)
	s.Must(err)
	return site, p
}

// Noise is a game of about 1 kB a second.
func (s *Scene) Noise(length time.Duration) []stage.Write {
	s.Seeds++
	return stage.Noise(s.Seeds, 1000, 200*time.Millisecond, length)
}

// Record starts a play, and returns at once.
func (s *Scene) Record(site *stage.Site, p *node.Player, writes []stage.Write) *stage.Game {
	s.T.Helper()
	r, err := p.Record(node.PlayConfig{})
	s.Must(err)
	return site.Play(r, writes)
}

// Audience starts spectators, each on a new machine.
func (s *Scene) Audience(size int, pick node.Pick) []*stage.Watcher {
	var watchers []*stage.Watcher
	for i := range size {
		watchers = append(watchers, s.Site(fmt.Sprint("viewer", i)).Watch(pick))
	}
	return watchers
}

// Within gives f a context that ends after d.
func (s *Scene) Within(d time.Duration, f func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(context.Background(), d)
	defer cancel()
	return f(ctx)
}

// Finish waits for a watcher, and checks that it got nothing wrong or early.
func (s *Scene) Finish(game *stage.Game, w *stage.Watcher) {
	s.T.Helper()
	if !w.Wait(s.Settings.Delay + s.Settings.Grace + 10*time.Minute) {
		var progress node.Progress
		if v := w.Viewer.Load(); v != nil {
			progress = v.Progress()
		}
		s.T.Fatalf("%s has not finished: %+v", w.Site.Name, progress)
	}
	s.Must(w.Audit(&game.Timeline, w.Site.Delay(s.Settings.Delay)))
}

// Whole checks that each watcher gets every byte, and none early.
func (s *Scene) Whole(game *stage.Game, watchers ...*stage.Watcher) {
	s.T.Helper()
	<-game.Done
	for _, w := range watchers {
		s.Finish(game, w)
		if got, want := len(w.Bytes()), len(game.Bytes()); w.Err != nil || got != want || want == 0 {
			s.T.Fatalf("%s got %d of %d bytes: %v", w.Site.Name, got, want, w.Err)
		}
	}
}

// OnTime is whole, with no byte more than late past the delay.
func (s *Scene) OnTime(game *stage.Game, late time.Duration, watchers ...*stage.Watcher) {
	s.T.Helper()
	s.Whole(game, watchers...)
	for _, w := range watchers {
		if worst := slices.Max(w.Lags(&game.Timeline)) - s.Settings.Delay; worst > late {
			s.T.Errorf("%s had a byte %v past the delay", w.Site.Name, worst)
		}
	}
}

// Short checks that a watcher is told that the round is incomplete.
func (s *Scene) Short(game *stage.Game, w *stage.Watcher) {
	s.T.Helper()
	s.Finish(game, w)
	if !errors.Is(w.Err, node.ErrIncomplete) {
		s.T.Fatalf("%s ended with %v, want an incomplete round", w.Site.Name, w.Err)
	}
}

// Exported waits for a round to go off the air, and reads its archive.
func (s *Scene) Exported(seat string, round int) ([]byte, node.Report, error) {
	s.T.Helper()
	for deadline := time.Now().Add(s.Settings.Delay + s.Settings.Grace + time.Minute); ; time.Sleep(time.Second) {
		if state := s.Round(seat, round).State; state == node.Whole || state == node.Incomplete {
			break
		} else if time.Now().After(deadline) {
			s.T.Fatalf("round %d of %s is still %q", round, seat, state)
		}
	}
	a, err := node.OpenArchive(s.Archive(seat, round))
	s.Must(err)
	defer func() { s.Must(a.Close()) }()
	s.Must(a.CheckHost(s.Match.WatchTicket()))
	var out bytes.Buffer
	exportErr := a.Export(&out)
	report, err := a.Verify()
	if fmt.Sprint(err) != fmt.Sprint(exportErr) {
		s.T.Fatalf("Verify says %v, and Export %v", err, exportErr)
	}
	return out.Bytes(), report, err
}

// Archived checks that a round's archive is whole and holds the game.
func (s *Scene) Archived(seat string, round int, game *stage.Game) node.Report {
	s.T.Helper()
	got, report, err := s.Exported(seat, round)
	if err != nil || !bytes.Equal(got, game.Bytes()) {
		s.T.Fatalf("the archive has %d of %d bytes: %v", len(got), len(game.Bytes()), err)
	}
	return report
}

// Round returns a round as the host sees it.
func (s *Scene) Round(seat string, number int) node.Round {
	for _, r := range s.Host.Status().Matches[0].Rounds {
		if r.Seat == seat && r.Number == number {
			return r
		}
	}
	return node.Round{}
}

// EventsOf returns the events of one kind in a report's first play.
func EventsOf(report node.Report, kind string) []node.Event {
	return slices.DeleteFunc(slices.Clone(report.Plays[0].Events), func(e node.Event) bool { return e.Kind != kind })
}
