package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

type hostFlags struct {
	nodeFlags
	match    string
	settings settingsFlags
}

func (a *app) hostCommand() *cobra.Command {
	var f hostFlags
	cmd := &cobra.Command{
		Use:   "host [--match NAME --players NAMES]",
		Short: "Run matches: issue their tickets, repair gaps, keep the archives",
		Long: `Host creates a match, prints its tickets and runs until it is interrupted. Give each
player their own ticket in private, and the watch ticket to the audience.

Started again on the same folder, it resumes every match with the same tickets. A
match's settings are fixed once it exists. While it runs, "delaycast match" adds and
manages matches, and so does the dashboard that --http serves.

The page that --public-http serves lists the match that --match names, for this run,
and those made with --public or under --public-prefix. Every other is private.

Others must be able to reach it: by default on port 7347, UDP or TCP.`,
		Example: `  delaycast host --match final --players alice,bob --delay 3m
  delaycast host --match final --players alice --announce /dns4/cup.example.org/udp/7347/quic-v1
  delaycast host --match final --players alice --asset delta.map --asset balance.mod
  delaycast host --match final --players alice,bob --game spring
  delaycast host --match final --players alice,bob --casters carol --shield
  delaycast host --http 8080 --public-http 8000   # resume, with the dashboard and the public page`,
		Args: arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd); err != nil {
				return err
			}
			return a.host(cmd, &f)
		},
	}
	flags := cmd.Flags()
	flags.Var((*textFlag)(&f.match), "match", "the `NAME` of the match to create or resume")
	f.settings.add(cmd)
	f.add(cmd)
	flags.Var((*textFlag)(&f.web.PublicAddr), "public-http", "serve the public page at `ADDR`, a port on every interface or HOST:PORT; it publishes the watch tickets of --match and of public matches")
	flags.Var((*textFlag)(&f.web.PublicPrefix), "public-prefix", "also publish the matches whose names start with this `TEXT`")
	return cmd
}

func (f *hostFlags) check(cmd *cobra.Command) error {
	if f.web.PublicPrefix != "" && f.web.PublicAddr == "" {
		return usage("--public-prefix chooses what the public page shows: add --public-http ADDR")
	}
	if f.match != "" {
		if err := (node.Settings{}).Check(f.match); err != nil {
			return withFlag(err, "--match")
		}
	}
	return f.settings.check(cmd, f.match)
}

func (a *app) host(cmd *cobra.Command, f *hostFlags) error {
	if err := f.complete(a); err != nil {
		return err
	}
	if f.settings.Public || !cmd.Flags().Changed("public") {
		f.web.PublicMatch = f.match
	}
	ctx, stop := a.interrupts.next(cmd.Context())
	defer stop()
	host, err := node.NewHost(f.Config)
	if err != nil {
		return f.blame(err)
	}
	leave, err := a.attend(host, &f.nodeFlags)
	if err != nil {
		return err
	}
	defer leave()
	// Ctrl-C is heeded below.
	if f.match != "" {
		if _, err := f.settings.open(context.WithoutCancel(ctx), cmd, f.Dir, f.match, "resume"); err != nil {
			return err
		}
	}
	if err := a.postTickets(context.WithoutCancel(ctx), f.Dir, host.Matches()); err != nil {
		return err
	}
	if len(host.Matches()) == 0 {
		f.Logger.Warn(fmt.Sprintf("there is no match in %s: create one with --match NAME --players NAMES, or with delaycast match new", f.Dir))
	}
	addrs := host.Status().Addrs
	a.console.Event("hosting", map[string]any{"addrs": addrs}, "Hosting at %s. Ctrl-C stops; the same command resumes.", strings.Join(addrs, ", "))
	stopShowing := a.console.Follow(time.Second, func() { a.showHost(host.Status()) })
	<-ctx.Done()
	stopShowing()
	a.console.Event("stopped", nil, "Stopped. The matches and their tickets are kept in %s.", f.Dir)
	return nil
}

func (a *app) postTickets(ctx context.Context, dir string, matches []*node.Match) error {
	var needRelay []string
	for _, match := range matches {
		issued := issuedMatch{Event: "match"}
		if err := askHost(ctx, dir, about("tickets", match.Name()), nil, &issued); errors.Is(err, node.ErrInvalid) {
			continue // a bot has deleted it by now
		} else if err != nil {
			return err
		}
		a.console.Post(issued, issued.lines()...)
		if issued.NeedsRelay {
			needRelay = append(needRelay, issued.Match)
		}
	}
	if len(needRelay) > 0 {
		a.console.Event("no_relay", map[string]any{"matches": needRelay}, noRelay)
	}
	return nil
}

func (a *app) showHost(status node.Status) {
	var audience, live, repairing int
	for _, match := range status.Matches {
		audience += match.Audience
		rounds, troubled := countRounds(match)
		live, repairing = live+rounds, repairing+troubled
	}
	line := fmt.Sprintf("%s under way, %d watching", units.Count(live, "round"), audience)
	if repairing > 0 {
		line += fmt.Sprintf(", %d with blocks missing", repairing)
	}
	a.console.Progress(fmt.Sprint(live, repairing), map[string]int{"rounds": live, "audience": audience, "repairing": repairing}, line)
}
