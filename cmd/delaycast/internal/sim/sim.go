package sim

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/simnet"
)

// A command is one run, with its flags.
type command struct {
	*cli.App
	simnet.Config
	audiences     []int
	replay, chart string
	from          []string
}

// Command returns "delaycast sim".
func Command(app *cli.App) *cobra.Command {
	c := &command{App: app}
	cmd := &cobra.Command{
		Use:   "sim",
		Short: "Simulate an audience, and see what uplink an event needs",
		Long: `Sim runs a real host, players and spectators on a simulated network, in virtual time,
and measures their traffic in steady play. On the same blocks and network it measures
baselines: stock GossipSub; GossipSub tuned to fetch blocks during the lead, or to push
them over a small mesh; and a central relay. It sends nothing anywhere.

Machines are 10 to 70 ms apart. The host's and a relay's uplink is 1 Gbit/s, and a player's 20 Mbit/s.`,
		Example: `  delaycast sim --spectators 100 --replay last-night.sdfz
  delaycast sim --churn 20% --undialable 70% --uplink 1Mbit,20Mbit
  delaycast sim --spectators 10,100,1000 --json > runs.json
  delaycast sim --from runs.json --chart cost.svg`,
		Args: cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.check(cmd.Flags()); err != nil {
				return err
			}
			return c.run(cmd.Context())
		},
	}
	f := cmd.Flags()
	f.SortFlags = false
	f.Var(cli.Value(&c.audiences, "N,...", "100", listOf(parseAudience)), "spectators", "the audience; a list makes one run for each")
	f.Var(cli.Value(&c.Seats, "N", "1", parseCount), "seats", "players who record at once")
	f.Var(cli.Value(&c.Follow, "N", "1", parseCount), "follow", "how many of the seats each spectator follows")
	f.Var(cli.Value(&c.Relays, "N", "", parseCount), "relays", "relays that help delaycast's host")
	f.Var(cli.Value(&c.replay, "FILE", "", cli.ParseText), "replay", "play this Spring, Slippi, QuakeWorld or FAF replay at its own pace, over again if it is short")
	f.Var(cli.Value(&c.Rate, "RATE", "2300", parseSomeRate), "rate", "without a replay, the game's bytes a second, compressed")
	f.Var(cli.Value(&c.Duration, "DURATION", "60s", cli.ParseDuration), "duration", "how much play is measured, from the game's first frame")
	f.Var(cli.Value(&c.Loss, "SHARE", "2%", parseShare), "loss", "packets that are lost")
	f.Var(cli.Value(&c.Churn, "SHARE", "", parseShare), "churn", "spectators that vanish at once, in mid-play")
	f.Var(cli.Value(&c.Undialable, "SHARE", "", parseShare), "undialable", "spectators that cannot be dialled")
	f.Var(cli.Value(&c.FreeRiders, "SHARE", "", parseShare), "free-riders", "spectators that pass no block on")
	f.Var(cli.Value(&c.Uplinks, "RATE,...", "20Mbit", listOf(parseSomeRate)), "uplink", "spectators' uplink; a list is shared out evenly")
	f.Var(cli.Value(&c.Arrival, "DURATION", "10s", units.ParseDuration), "arrival", "the time over which spectators arrive")
	f.Var(cli.Value(&c.Delay, "DURATION", "20s", cli.ParseDuration), "delay", "the match's delay; a long one only makes the run slow")
	f.Var(cli.Value(&c.Lead, "DURATION", "", cli.ParseDuration), "lead", "how long before its key a block is spread (default half the delay, up to 30s)")
	f.Var(cli.Value(&c.Seed, "N", "1", parseSeed), "seed", "picks the network")
	f.Var(cli.Value(&c.Seeds, "N", "1", parseCount), "seeds", "run this many seeds, and give each figure's median and range")
	f.Var(cli.Value(&c.Only, "NAMES", "", listOf(cli.ParseText)), "only", "measure only these, of delaycast, gossipsub, tuned, tuned-push and central")
	f.Var(cli.Value(&c.chart, "FILE", "", cli.ParseText), "chart", "draw cost against audience in this SVG file")
	f.Var(cli.Value(&c.from, "FILE,...", "", listOf(cli.ParseText)), "from", "show results that were saved with --json, and simulate nothing")
	return cmd
}

// check finds, before a long run, the slips that would otherwise show after it.
func (c *command) check(flags *pflag.FlagSet) (err error) {
	if c.replay != "" && flags.Changed("rate") {
		return cli.Usage("--replay has a rate of its own: leave out one of --replay and --rate")
	}
	flags.Visit(func(f *pflag.Flag) {
		if c.from != nil && !slices.Contains([]string{"from", "chart", "json"}, f.Name) {
			err = cli.Usage("--from simulates nothing: leave out one of --from and --%s", f.Name)
		}
	})
	if err != nil || c.chart == "" {
		return err
	}
	return checkChartPath(c.chart)
}

func (c *command) run(ctx context.Context) error {
	var results []simnet.Result
	show := func(r simnet.Result) error {
		lines := table(r)
		if results = append(results, r); len(results) > 1 {
			lines = append([]string{""}, lines...)
		}
		return c.Console.Result(r, lines...)
	}
	var err error
	if c.from != nil {
		err = eachSavedResult(c.from, show)
	} else {
		err = c.simulateEach(ctx, show)
	}
	if err != nil || c.chart == "" {
		return err
	}
	if err := os.WriteFile(c.chart, []byte(drawChart(results)), 0o666); err != nil {
		return fmt.Errorf("cannot write %s: %w; give --chart another file", c.chart, disk.Cause(err))
	}
	return nil
}

func (c *command) simulateEach(ctx context.Context, show func(simnet.Result) error) (err error) {
	if c.replay != "" {
		if c.Replay, err = readReplay(c.replay); err != nil {
			return err
		}
	}
	ctx, stop := c.Interrupts.Next(ctx)
	defer stop()
	// A large audience takes a while to stop, and a second Ctrl-C need not wait for it.
	defer context.AfterFunc(ctx, c.Interrupts.Release)()
	for _, c.Spectators = range c.audiences {
		result, err := c.simulate(ctx, c.Config)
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
func (c *command) simulate(ctx context.Context, cfg simnet.Config) (simnet.Result, error) {
	type progress struct {
		System     string `json:"system"`
		Spectators int    `json:"spectators"`
		Percent    int    `json:"percent"`
	}
	prepareMemory(cfg.Spectators)
	var latest atomic.Pointer[progress]
	cfg.Progress = func(system string, done float64) { latest.Store(&progress{system, cfg.Spectators, int(100 * done)}) }
	messages := console.New(os.Stderr, os.Stderr, c.JSON)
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
