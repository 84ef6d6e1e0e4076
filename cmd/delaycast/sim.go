package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime/debug"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/simnet"
)

type simOptions struct {
	simnet.Config
	audiences     []int
	replay, chart string
	from          []string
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
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := o.check(cmd.Flags()); err != nil {
				return err
			}
			return a.sim(cmd.Context(), o)
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(newSimFlag(&o.audiences, "N,...", "100", listOf(parseAudience)), "spectators", "the audience; a list makes one run for each")
	f.Var(newSimFlag(&o.Seats, "N", "1", parseCount), "seats", "players who record at once; each spectator follows one")
	f.Var(newSimFlag(&o.replay, "FILE", "", parseName), "replay", "play this Spring, Slippi, QuakeWorld or FAF replay at its own pace, over again if it is short")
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
	f.Var(newSimFlag(&o.chart, "FILE", "", parseName), "chart", "draw cost against audience in this SVG file")
	f.Var(newSimFlag(&o.from, "FILE,...", "", listOf(parseName)), "from", "show results that were saved with --json, and simulate nothing")
	return cmd
}

// check finds, before a long run, the slips that would otherwise show after it.
func (o simOptions) check(flags *pflag.FlagSet) (err error) {
	if o.replay != "" && flags.Changed("rate") {
		return usage("--replay has a rate of its own: leave out one of --replay and --rate")
	}
	flags.Visit(func(f *pflag.Flag) {
		if o.from != nil && !slices.Contains([]string{"from", "chart", "json"}, f.Name) {
			err = usage("--from simulates nothing: leave out one of --from and --%s", f.Name)
		}
	})
	if err != nil || o.chart == "" {
		return err
	}
	return checkChartPath(o.chart)
}

func (a *app) sim(ctx context.Context, o simOptions) error {
	var results []simnet.Result
	show := func(r simnet.Result) error {
		lines := simTable(r)
		if results = append(results, r); len(results) > 1 {
			lines = append([]string{""}, lines...)
		}
		return a.console.Result(r, lines...)
	}
	var err error
	if o.from != nil {
		err = eachSimResult(o.from, show)
	} else {
		err = a.simulateEach(ctx, o, show)
	}
	if err != nil || o.chart == "" {
		return err
	}
	if err := os.WriteFile(o.chart, []byte(simChart(results)), 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w; give --chart another file", o.chart, cause(err))
	}
	return nil
}

func (a *app) simulateEach(ctx context.Context, o simOptions, show func(simnet.Result) error) (err error) {
	if o.replay != "" {
		if o.Replay, err = readSimReplay(o.replay); err != nil {
			return err
		}
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	// A large audience takes a while to stop, and a second Ctrl-C need not wait for it.
	defer context.AfterFunc(ctx, a.interrupts.release)()
	for _, o.Spectators = range o.audiences {
		result, err := a.simulate(ctx, o.Config)
		if err != nil {
			return err
		}
		if err := show(result); err != nil {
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
	// Left alone, the collector lets the heap grow to twice what is live. A soft
	// limit trades time for staying within 8 GiB for each thousand spectators.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(max(cfg.Spectators, 1000)) * (7 << 20))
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
