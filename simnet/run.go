package simnet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/simnet/internal/baseline"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// A system is one way to carry a match, and its place in a result.
type system struct {
	name string
	make func(dir string) trial.System
	cost **Cost
}

func systems(r *Result) []system {
	return []system{
		{"delaycast", func(dir string) trial.System { return &trial.Product{Dir: dir} }, &r.Delaycast},
		{"gossipsub", func(string) trial.System { return baseline.Stock() }, &r.GossipSub},
		{"tuned", func(string) trial.System { return baseline.Tuned() }, &r.Tuned},
		{"tuned-push", func(string) trial.System { return baseline.TunedPush() }, &r.TunedPush},
		{"central", func(string) trial.System { return &baseline.Central{} }, &r.Central},
	}
}

// Run simulates an event with delaycast and with each baseline in turn, on the same
// records and the same network. It uses a temporary folder and no real network. A
// Config that makes no sense gives a [node.ErrInvalid] at once. Run must not be
// called from inside a synctest bubble.
func Run(ctx context.Context, cfg Config) (Result, error) {
	cfg = cfg.withDefaults()
	plan, err := cfg.plan()
	if err != nil {
		return Result{}, games.Refuse("%w", err)
	}
	payload, err := plan.Script.Payload()
	if err != nil {
		return Result{}, err
	}
	r := Result{
		Spectators: cfg.Spectators, Seats: cfg.Seats, Follow: cfg.Follow, Relays: cfg.Relays, Seeds: cfg.Seeds,
		Payload: round(payload), Seconds: int((plan.Script.To - plan.Script.From) / time.Second),
	}
	for _, s := range systems(&r) {
		if len(cfg.Only) > 0 && !slices.Contains(cfg.Only, s.name) {
			continue
		}
		var costs []*Cost
		for n := range cfg.Seeds {
			figures, err := s.run(ctx, cfg, n)
			if err != nil {
				return Result{}, fmt.Errorf("simulating %s: %w", s.name, err)
			}
			costs, r.Stayed = append(costs, costOf(figures, r.Follow*r.Payload)), len(figures.Download)
			debug.FreeOSMemory() // or the next run's heap grows on top of this one's
		}
		*s.cost = spread(costs)
	}
	return r, nil
}

// run measures the system with the nth of the seeds.
func (s system) run(ctx context.Context, cfg Config, n int) (_ trial.Figures, err error) {
	cfg.Seed += uint64(n)
	plan, err := cfg.plan()
	if err != nil {
		return trial.Figures{}, err
	}
	dir, err := os.MkdirTemp("", "delaycast-sim-")
	if err != nil {
		return trial.Figures{}, fmt.Errorf("cannot make a folder for the simulated nodes: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	return plan.Run(ctx, s.make(dir), func(done float64) {
		if cfg.Progress != nil {
			cfg.Progress(s.name, (float64(n)+done)/float64(cfg.Seeds))
		}
	})
}
