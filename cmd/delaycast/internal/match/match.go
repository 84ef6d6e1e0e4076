package match

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

// matchCommands builds the commands that talk to a running host about matches, or about tournaments.
type matchCommands struct {
	*cli.App
	noun admin.Noun
	dir  string
}

// Command returns "delaycast match".
func Command(a *cli.App) *cobra.Command {
	m := &matchCommands{App: a, noun: admin.Match}
	cmd := m.group("Add and manage the matches of a running host", m.seatCommand(), m.scoreCommand(), m.voidCommand())
	cmd.Example = `  delaycast match new final --players alice,bob --casters carol
  delaycast match new semi --tournament cup --players alice,bob --title Semi-final --best-of 3
  delaycast match score semi 1-0
  delaycast match events final --follow --public --json
  delaycast match seat reissue final alice
  delaycast match close final`
	return cmd
}

// TournamentCommand returns "delaycast tournament".
func TournamentCommand(a *cli.App) *cobra.Command {
	m := &matchCommands{App: a, noun: admin.Tournament}
	cmd := m.group("Add and manage the tournaments of a running host", m.entrantCommand("player"), m.entrantCommand("caster"))
	cmd.Example = `  delaycast tournament new cup --players alice,bob,carol --casters dan --delay 3m
  delaycast tournament show cup
  delaycast tournament player add cup erin
  delaycast tournament close cup`
	return cmd
}

func (m *matchCommands) group(short string, own ...*cobra.Command) *cobra.Command {
	cmd := cli.Group(string(m.noun), short, slices.Concat(
		[]*cobra.Command{m.newCommand(), m.listCommand(), m.showCommand(), m.ticketsCommand(), m.eventsCommand()}, own,
		[]*cobra.Command{m.titleCommand(), m.chatCommand(), m.muteCommand(), m.unmuteCommand(), m.publishCommand(), m.closeCommand(), m.deleteCommand()})...)
	cmd.Long = `These commands talk to the host that runs on the same state folder, so they need its
machine and its user. They exit with status 4 if there is none.`
	cmd.PersistentFlags().Var(cli.Text(&m.dir), "dir", "the `DIR` that holds the host's state (default: in your data folder)")
	return cmd
}

// action is [cli.Action] with the noun in place of each "%s".
func (m *matchCommands) action(form, short, long string, run func(context.Context, []string) error) *cobra.Command {
	return cli.Action(form, strings.ReplaceAll(short, "%s", string(m.noun)), strings.ReplaceAll(long, "%s", string(m.noun)), run)
}

// post sends a request about the one with a name, and prints the answer.
func post[Answer any](ctx context.Context, m *matchCommands, what, name string, request map[string]any, words func(Answer) string) error {
	request[string(m.noun)] = name
	return admin.PrintAnswer(ctx, m.App, m.dir, m.noun.Route(what), request, func(a Answer) []string { return strings.Split(words(a), "\n") })
}

func (m *matchCommands) newCommand() *cobra.Command {
	var settings admin.SettingsFlags
	var cmd *cobra.Command
	cmd = m.action("new NAME", "Create a %s, and print its tickets",
		`New creates a %s and prints its tickets. Repeating it prints the same tickets and
changes nothing. If a %s of that name has other settings, it is refused; a setting
that is left out counts as its default. A tournament's settings are its matches' defaults.`,
		func(ctx context.Context, args []string) error {
			if err := (node.Settings{}).Check(args[0]); err != nil {
				return err
			}
			if err := settings.Check(cmd, args[0]); err != nil {
				return err
			}
			issued, err := settings.Open(ctx, cmd, m.dir, m.noun, args[0], "same")
			if err != nil {
				return err
			}
			return issued.Print(m.App)
		})
	if m.noun == admin.Match {
		cmd.Example = `  delaycast match new final --players alice,bob --delay 3m --public
  delaycast match new final --players alice,bob --game spring --casters carol --shield
  delaycast match new semi --tournament cup --players alice,bob --title Semi-final --best-of 3`
		cmd.Flags().Var(cli.Text(&settings.Tournament), "tournament", "the `NAME` of the tournament that it is part of, whose tickets it uses")
	}
	settings.Add(cmd)
	return cmd
}

func (m *matchCommands) ticketsCommand() *cobra.Command {
	return m.action("tickets NAME", "Print a %s's tickets", "", func(ctx context.Context, args []string) error {
		var issued admin.Tickets
		if err := admin.Call(ctx, m.dir, m.noun.About("tickets", args[0]), nil, &issued); err != nil {
			return err
		}
		return issued.Print(m.App)
	})
}

func (m *matchCommands) publishCommand() *cobra.Command {
	return m.action("publish NAME", "List a %s on the public page",
		`Publish puts a %s and its watch ticket on the host's public page, for good. A pairing
can tell a result, so it appears only once all that has been recorded in the host's
other matches has aired.`,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "publish", args[0], map[string]any{}, func(s shownMatch) string {
				return m.noun.Titled() + " " + s.Name + " is " + admin.DescribeListing(s.Listing, false) + "."
			})
		})
}

func (m *matchCommands) closeCommand() *cobra.Command {
	return m.action("close NAME", "Let no new round start",
		`Close lets no new round start, for good. Rounds under way are recorded and shown to
their end, and the %s stays watchable until it is deleted.`,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "close", args[0], map[string]any{}, func(s node.MatchStatus) string {
				return m.noun.Titled() + " " + s.Name + " is closed. Rounds under way go on to their end, and it can be watched until it is deleted."
			})
		})
}

func (m *matchCommands) deleteCommand() *cobra.Command {
	var yes, force bool
	cmd := m.action("delete NAME", "Destroy a %s, with its tickets and archives",
		`Delete removes a %s with all its rounds, and cannot be undone. It refuses one that is
open or on the air without --force, and one that has any round without --yes.`,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "delete", args[0], map[string]any{"yes": yes, "force": force}, func(d named) string {
				return m.noun.Titled() + " " + d.name() + " is deleted."
			})
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "destroy its rounds and their archives")
	cmd.Flags().BoolVar(&force, "force", false, "stop it although it is open or on the air")
	return cmd
}

// named is how an answer names a match or a tournament.
type named struct{ Match, Tournament string }

func (n named) name() string { return cmp.Or(n.Match, n.Tournament) }
