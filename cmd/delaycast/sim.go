package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/simnet"
)

type simOptions struct {
	simnet.Config
	audiences []int
}

func (a *app) simCommand() *cobra.Command {
	var o simOptions
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Simulate an audience, and see what uplink an event needs",
		Long: `Sim runs a real host, players and spectators on a simulated network, in virtual time,
and measures their traffic in steady play. On the same blocks and network it measures
two baselines: stock GossipSub, and a central relay. It sends nothing anywhere.

Machines are 10 to 70 ms apart. The host's uplink is 1 Gbit/s and a player's 20 Mbit/s.`,
		Example: `  delaycast sim --spectators 100 --replay last-night.sdfz
  delaycast sim --churn 20% --undialable 70% --uplink 1Mbit,20Mbit
  delaycast sim --spectators 10,100,1000 --json > runs.json
  delaycast sim --from runs.json --chart cost.svg`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.sim(cmd, o) },
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(newSimFlag(&o.audiences, "N,...", "100", listOf(parseCount)), "spectators", "the audience; a list makes one run for each")
	f.Var(newSimFlag(&o.Seats, "N", "1", parseCount), "seats", "players who record at once; each spectator follows one")
	f.Var(newSimFlag(&o.Rate, "RATE", "2300", parseSomeRate), "rate", "without a replay, the game's bytes a second, compressed")
	f.Var(newSimFlag(&o.Duration, "DURATION", "60s", parseSomeTime), "duration", "how much play is measured, from the game's first frame")
	f.Var(newSimFlag(&o.Loss, "SHARE", "2%", parseShare), "loss", "packets that are lost")
	f.Var(newSimFlag(&o.Churn, "SHARE", "", parseShare), "churn", "spectators that vanish at once, in mid-play")
	f.Var(newSimFlag(&o.Undialable, "SHARE", "", parseShare), "undialable", "spectators that cannot be dialled")
	f.Var(newSimFlag(&o.Uplinks, "RATE,...", "20Mbit", listOf(parseSomeRate)), "uplink", "spectators' uplink; a list is shared out evenly")
	f.Var(newSimFlag(&o.Arrival, "DURATION", "10s", units.ParseDuration), "arrival", "the time over which spectators arrive")
	f.Var(newSimFlag(&o.Delay, "DURATION", "20s", parseSomeTime), "delay", "the match's delay; a long one only makes the run slow")
	f.Var(newSimFlag(&o.Lead, "DURATION", "", parseSomeTime), "lead", "how long before its key a block is spread (default half the delay, up to 30s)")
	f.Var(newSimFlag(&o.Seed, "N", "1", parseSeed), "seed", "picks the network")
	f.Var(newSimFlag(&o.Only, "NAMES", "", listOf(parseName)), "only", "measure only these, of delaycast, gossipsub and central")
	return cmd
}

func (a *app) sim(cmd *cobra.Command, o simOptions) error {
	ctx, stop := a.interrupts.next(cmd.Context())
	defer stop()
	for _, o.Spectators = range o.audiences {
		result, err := a.simulate(ctx, o.Config)
		if err != nil {
			return err
		}
		if err := a.console.Result(result, simTable(result)...); err != nil {
			return err
		}
	}
	return nil
}

// simulate makes one run. Its progress goes to standard error even with --json, so
// that standard output is results alone, and can be saved for --from.
func (a *app) simulate(ctx context.Context, cfg simnet.Config) (simnet.Result, error) {
	type progress struct {
		System     string `json:"system"`
		Spectators int    `json:"spectators"`
		Percent    int    `json:"percent"`
	}
	var latest atomic.Pointer[progress]
	cfg.Progress = func(system string, done float64) { latest.Store(&progress{system, cfg.Spectators, int(100 * done)}) }
	messages := console.New(os.Stderr, os.Stderr, a.json)
	defer messages.Follow(200*time.Millisecond, func() {
		if p := latest.Load(); p != nil {
			messages.Progress(p.System, p, fmt.Sprintf("Simulating %s with %s: %d%%", p.System, units.Count(p.Spectators, "spectator"), p.Percent))
		}
	})()
	result, err := simnet.Run(ctx, cfg)
	if err != nil && ctx.Err() != nil {
		return result, errors.New("the simulation was interrupted")
	}
	return result, err
}
