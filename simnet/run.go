package simnet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"time"

	"github.com/delaycast/delaycast/simnet/internal/baseline"
	"github.com/delaycast/delaycast/simnet/internal/trial"
)

// A system is one way to carry a match, and its place in a result.
type system struct {
	name string
	make func() trial.System
	cost **Cost
}

func systems(r *Result, dir string) []system {
	return []system{
		{"delaycast", func() trial.System { return &trial.Product{Dir: dir} }, &r.Delaycast},
		{"gossipsub", func() trial.System { return &baseline.GossipSub{} }, &r.GossipSub},
		{"central", func() trial.System { return &baseline.Central{} }, &r.Central},
	}
}

// Run simulates an event with delaycast and with each baseline in turn, on the same
// records and the same network. It uses a temporary folder and no real network. A
// Config that makes no sense gives a [node.ErrInvalid] at once. Run must not be
// called from inside a synctest bubble.
func Run(ctx context.Context, cfg Config) (_ Result, err error) {
	cfg = cfg.withDefaults()
	plan, err := cfg.plan()
	if err != nil {
		return Result{}, refusal{err}
	}
	payload, err := plan.Script.Payload()
	if err != nil {
		return Result{}, err
	}
	dir, err := os.MkdirTemp("", "delaycast-sim-")
	if err != nil {
		return Result{}, fmt.Errorf("cannot make a folder for the simulated nodes: %w", err)
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()
	r := Result{
		Spectators: cfg.Spectators, Seats: cfg.Seats, Follow: cfg.Follow, Payload: round(payload),
		Seconds: int((plan.Script.To - plan.Script.From) / time.Second),
	}
	for _, s := range systems(&r, dir) {
		if len(cfg.Only) > 0 && !slices.Contains(cfg.Only, s.name) {
			continue
		}
		figures, err := plan.Run(ctx, s.make(), func(done float64) {
			if cfg.Progress != nil {
				cfg.Progress(s.name, done)
			}
		})
		if err != nil {
			return Result{}, fmt.Errorf("simulating %s: %w", s.name, err)
		}
		*s.cost, r.Stayed = costOf(figures), len(figures.Download)
		debug.FreeOSMemory() // or the next system's heap grows on top of this one's
	}
	return r, nil
}
