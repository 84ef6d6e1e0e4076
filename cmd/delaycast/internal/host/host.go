package host

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// A command is one run, with its flags.
type command struct {
	*cli.App
	cli.NodeFlags
	match, tournament string
	settings          admin.SettingsFlags
}

// Command returns "delaycast host".
func Command(app *cli.App) *cobra.Command {
	c := &command{App: app}
	cmd := &cobra.Command{
		Use:   "host [--match NAME | --tournament NAME] [--players NAMES]",
		Short: "Run matches: issue their tickets, repair gaps, keep the archives",
		Long: `Host creates a match or a tournament, prints its tickets and runs until it is
interrupted. Give each player their own ticket in private, and the watch ticket to the
audience. A tournament's tickets work in all its matches.

Started again on the same folder, it resumes every match with the same tickets. A
match's settings are fixed once it exists. While it runs, "delaycast match" adds and
manages matches, and so does the dashboard that --http serves.

The page that --public-http serves lists what --match or --tournament names, for this
run, and those made with --public or under --public-prefix. Every other is private.

Others must be able to reach it: by default on port 7347, UDP or TCP.`,
		Example: `  delaycast host --match final --players alice,bob --delay 3m
  delaycast host --tournament cup --players alice,bob,carol --casters dan --http 8080
  delaycast host --match final --players alice --announce /dns4/cup.example.org/udp/7347/quic-v1
  delaycast host --match final --players alice --asset delta.map --asset balance.mod
  delaycast host --match final --players alice,bob --game spring
  delaycast host --match final --players alice,bob --casters carol --shield
  delaycast host --http 8080 --public-http 8000   # resume, with the dashboard and the public page`,
		Args: cli.Arguments(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := c.check(cmd); err != nil {
				return err
			}
			return c.run(cmd)
		},
	}
	flags := cmd.Flags()
	flags.Var(cli.Text(&c.match), "match", "the `NAME` of the match to create or resume")
	flags.Var(cli.Text(&c.tournament), "tournament", "the `NAME` of the tournament to create or resume, whose settings are its matches' defaults")
	c.settings.Add(cmd)
	c.Add(cmd)
	flags.Var(cli.Text(&c.Web.PublicAddr), "public-http", "serve the public page at `ADDR`, a port on every interface or HOST:PORT; it publishes the watch tickets of --match, of --tournament and of public matches")
	flags.Var(cli.Text(&c.Web.PublicPrefix), "public-prefix", "also publish the matches whose names start with this `TEXT`")
	return cmd
}

func (c *command) check(cmd *cobra.Command) error {
	if c.Web.PublicPrefix != "" && c.Web.PublicAddr == "" {
		return cli.Usage("--public-prefix chooses what the public page shows: add --public-http ADDR")
	}
	if c.match != "" && c.tournament != "" {
		return cli.Usage("give either --match or --tournament: a tournament's matches are made with delaycast match new, or on the dashboard")
	}
	noun, name := c.named()
	if name != "" {
		if err := (node.Settings{}).Check(name); err != nil {
			return cli.WithFlag(err, "--"+string(noun))
		}
	}
	return c.settings.Check(cmd, name)
}

// named returns what the flags name, if anything.
func (c *command) named() (_ admin.Noun, name string) {
	if c.tournament != "" {
		return admin.Tournament, c.tournament
	}
	return admin.Match, c.match
}

func (c *command) run(cmd *cobra.Command) error {
	if err := c.Complete(c.App); err != nil {
		return err
	}
	if c.settings.Public || !cmd.Flags().Changed("public") {
		c.Web.PublicMatch, c.Web.PublicTournament = c.match, c.tournament
	}
	prepareMemory()
	ctx, stop := c.Interrupts.Next(cmd.Context())
	defer stop()
	host, err := node.NewHost(c.Config)
	if err != nil {
		return c.Blame(err)
	}
	shutDown, err := c.Serve(host, &c.NodeFlags)
	if err != nil {
		return err
	}
	defer shutDown()
	// Ctrl-C is heeded below.
	var named admin.Tickets
	if noun, name := c.named(); name != "" {
		if named, err = c.settings.Open(context.WithoutCancel(ctx), cmd, c.Dir, noun, name, "resume"); err != nil {
			return err
		}
	}
	status := host.Status()
	if err := c.postTickets(context.WithoutCancel(ctx), host, named); err != nil {
		return err
	}
	if len(status.Matches)+len(status.Tournaments) == 0 {
		c.Logger.Warn(fmt.Sprintf("there is no match in %s: give --tournament NAME --players NAMES, or create one on the dashboard or with delaycast match new", c.Dir))
	}
	c.Console.Event("hosting", map[string]any{"addrs": status.Addrs}, "Hosting at %s. Ctrl-C stops; the same command resumes.", strings.Join(status.Addrs, ", "))
	stopShowing := c.Console.Follow(time.Second, func() { c.showHost(host.Live()) })
	<-ctx.Done()
	stopShowing()
	c.Console.Event("stopped", nil, "Stopped. The matches and their tickets are kept in %s.", c.Dir)
	return nil
}

// postTickets passes over what is closed but the named one, since a long season has many.
func (c *command) postTickets(ctx context.Context, host *node.Host, named admin.Tickets) error {
	var routes, needRelay []string
	for _, t := range host.Tournaments() {
		if !t.Closed() || t.Name() == named.Tournament {
			routes = append(routes, admin.Tournament.About("tickets", t.Name()))
		}
	}
	for _, m := range host.Matches() {
		if m.Tournament() == nil && (!m.Closed() || m.Name() == named.Match) {
			routes = append(routes, admin.Match.About("tickets", m.Name()))
		}
	}
	for _, route := range routes {
		var issued admin.Tickets
		if err := admin.Call(ctx, c.Dir, route, nil, &issued); errors.Is(err, node.ErrInvalid) {
			continue // a bot has deleted it by now
		} else if err != nil {
			return err
		}
		issued.Event = string(issued.Noun())
		c.Console.Post(issued, issued.Lines()...)
		if issued.NeedsRelay {
			needRelay = append(needRelay, cmp.Or(issued.Match, issued.Tournament))
		}
	}
	if len(needRelay) > 0 {
		c.Console.Event("no_relay", map[string]any{"matches": needRelay}, admin.NoRelay)
	}
	return nil
}

func (c *command) showHost(matches []node.MatchStatus) {
	var audience, live, repairing int
	for _, match := range matches {
		audience += match.Audience
		rounds, troubled := cli.CountRounds(match)
		live, repairing = live+rounds, repairing+troubled
	}
	line := fmt.Sprintf("%s under way, %d watching", units.Count(live, "round"), audience)
	if repairing > 0 {
		line += fmt.Sprintf(", %d with blocks missing", repairing)
	}
	c.Console.Progress(fmt.Sprint(live, repairing), map[string]int{"rounds": live, "audience": audience, "repairing": repairing}, line)
}
