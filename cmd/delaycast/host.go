package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

type hostFlags struct {
	nodeFlags
	match    string
	settings node.Settings
}

func (a *app) hostCommand() *cobra.Command {
	var f hostFlags
	cmd := &cobra.Command{
		Use:   "host [--match NAME --players NAMES]",
		Short: "Run a match: issue its tickets, repair gaps, keep the archive",
		Long: `Host creates a match, prints its tickets and runs until it is interrupted. Give each
player their own ticket in private, and the watch ticket to the audience.

Started again on the same folder, it resumes every match with the same tickets. A
match's settings are fixed once it exists.

Others must be able to reach it: by default on port 7347, UDP or TCP.`,
		Example: `  delaycast host --match final --players alice,bob --delay 3m
  delaycast host --match final --players alice --announce /dns4/cup.example.org/udp/7347/quic-v1
  delaycast host --match final --players alice --asset delta.map --asset balance.mod
  delaycast host --match final --players alice,bob --game spring --hold-pauses
  delaycast host                                  # resume`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			return a.host(cmd.Context(), &f)
		},
	}
	flags := cmd.Flags()
	flags.Var((*textFlag)(&f.match), "match", "the `NAME` of the match to create or resume")
	flags.Var((*namesFlag)(&f.settings.Players), "players", "the seats, as in alice,bob")
	flags.Var((*durationFlag)(&f.settings.Delay), "delay", "how far behind spectators are, 1s to 6h (default 3m)")
	flags.Var((*durationFlag)(&f.settings.Lead), "lead", "how long before its key a block is spread (default half the delay, up to 30s)")
	flags.Var((*durationFlag)(&f.settings.Interval), "interval", "the time in one block, 100ms to 10s (default 1s)")
	flags.Var((*durationFlag)(&f.settings.Grace), "grace", "how long a vanished player is waited for (default 2m)")
	flags.BoolVar(&f.settings.SameGame, "same-game", false, "all seats record one game; spectators get the copy that most agree on")
	flags.Var((*gameFlag)(&f.settings.Game), "game", "the game's bridge, which implies --same-game (default raw: opaque bytes)")
	flags.BoolVar(&f.settings.HoldPauses, "hold-pauses", false, "paused time does not count towards the delay; spectators notice a pause at once")
	flags.StringArrayVar(&f.settings.Assets, "asset", nil, "a `FILE` that spectators need, such as a map or a mod, up to 2 GiB; repeatable")
	f.add(cmd)
	return cmd
}

// check adds one setting at a time, to learn which flag is at fault.
func (f *hostFlags) check(cmd *cobra.Command) error {
	var s node.Settings
	for _, step := range []struct {
		flag string
		add  func()
	}{
		{"match", func() {}},
		{"players", func() { s.Players = f.settings.Players }},
		{"delay", func() { s.Delay = f.settings.Delay }},
		{"interval", func() { s.Interval = f.settings.Interval }},
		{"lead", func() { s.Lead = f.settings.Lead }},
		{"grace", func() { s.Grace = f.settings.Grace }},
		{"same-game", func() { s.SameGame = f.settings.SameGame }},
		{"game", func() { s.Game = f.settings.Game }},
		{"hold-pauses", func() { s.HoldPauses = f.settings.HoldPauses }},
		{"asset", func() { s.Assets = f.settings.Assets }},
	} {
		if !cmd.Flags().Changed(step.flag) {
			continue
		}
		if f.match == "" {
			return usage("--%s is a setting of one match: name it with --match", step.flag)
		}
		step.add()
		if err := s.Check(f.match); err != nil {
			return withFlag(err, "--"+step.flag)
		}
	}
	return nil
}

func (a *app) host(ctx context.Context, f *hostFlags) error {
	if err := f.complete(a); err != nil {
		return err
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	host, err := node.NewHost(f.Config)
	if err != nil {
		return f.blame(err)
	}
	defer a.attend(host, f.Config)()
	if f.match != "" {
		known := slices.ContainsFunc(host.Matches(), func(m *node.Match) bool { return m.Name() == f.match })
		_, err := host.OpenMatch(f.match, f.settings)
		if errors.Is(err, node.ErrInvalid) && !known && f.settings.Players == nil {
			return withFlag(err, "--players")
		} else if err != nil {
			return err
		}
	}
	for _, match := range host.Matches() {
		if err := a.printTickets(match); err != nil {
			return err
		}
	}
	if len(host.Matches()) == 0 {
		f.Logger.Warn(fmt.Sprintf("there is no match in %s: create one with --match NAME --players NAMES", f.Dir))
	}
	addrs := host.Status().Addrs
	a.console.Event("hosting", map[string]any{"addrs": addrs}, "Hosting at %s. Ctrl-C stops; the same command resumes.", strings.Join(addrs, ", "))
	stopShowing := a.console.Follow(time.Second, func() { a.showHost(host.Status()) })
	<-ctx.Done()
	stopShowing()
	a.console.Event("stopped", nil, "Stopped. The matches and their tickets are kept in %s.", f.Dir)
	return nil
}

func (a *app) showHost(status node.Status) {
	var audience, live, repairing int
	for _, match := range status.Matches {
		audience += match.Audience
		for _, round := range match.Rounds {
			if round.State == node.Countdown || round.State == node.OnAir {
				live++
				if round.Recording != nil && round.Recording.Missing != "" {
					repairing++
				}
			}
		}
	}
	line := fmt.Sprintf("%s under way, %d watching", units.Count(live, "round"), audience)
	if repairing > 0 {
		line += fmt.Sprintf(", %d with blocks missing", repairing)
	}
	a.console.Progress(fmt.Sprint(live, repairing), map[string]int{"rounds": live, "audience": audience, "repairing": repairing}, line)
}
