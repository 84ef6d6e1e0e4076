package match

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

// matchCommands builds the commands that talk to a running host.
type matchCommands struct {
	*cli.App
	dir string
}

// Command returns "delaycast match".
func Command(a *cli.App) *cobra.Command {
	m := &matchCommands{App: a}
	cmd := cli.Group("match", "Add and manage the matches of a running host",
		m.newCommand(), m.listCommand(), m.showCommand(), m.ticketsCommand(), m.eventsCommand(),
		m.seatCommand(), m.muteCommand(), m.unmuteCommand(), m.publishCommand(), m.closeCommand(), m.deleteCommand())
	cmd.Long = `These commands talk to the host that runs on the same state folder, so they need its
machine and its user. They exit with status 4 if there is none.`
	cmd.Example = `  delaycast match new final --players alice,bob --casters carol
  delaycast match events final --follow --public --json
  delaycast match seat reissue final alice
  delaycast match close final`
	cmd.PersistentFlags().Var(cli.Text(&m.dir), "dir", "the `DIR` that holds the host's state (default: in your data folder)")
	return cmd
}

func (m *matchCommands) newCommand() *cobra.Command {
	var settings admin.SettingsFlags
	var cmd *cobra.Command
	cmd = cli.Action("new NAME", "Create a match, and print its tickets",
		`New creates a match and prints its tickets. Repeating it prints the same tickets and
changes nothing. If a match of that name has other settings, it is refused; a setting
that is left out counts as its default.`,
		func(ctx context.Context, args []string) error {
			if err := (node.Settings{}).Check(args[0]); err != nil {
				return err
			}
			if err := settings.Check(cmd, args[0]); err != nil {
				return err
			}
			issued, err := settings.Open(ctx, cmd, m.dir, args[0], "same")
			if err != nil {
				return err
			}
			return issued.Print(m.App)
		})
	cmd.Example = `  delaycast match new final --players alice,bob --delay 3m --public
  delaycast match new final --players alice,bob --game spring --casters carol --shield`
	settings.Add(cmd)
	return cmd
}

func (m *matchCommands) ticketsCommand() *cobra.Command {
	return cli.Action("tickets NAME", "Print a match's tickets", "", func(ctx context.Context, args []string) error {
		var issued admin.Tickets
		if err := admin.Call(ctx, m.dir, admin.About("tickets", args[0]), nil, &issued); err != nil {
			return err
		}
		return issued.Print(m.App)
	})
}

func (m *matchCommands) publishCommand() *cobra.Command {
	return cli.Action("publish NAME", "List a match on the public page",
		`Publish puts a match and its watch ticket on the host's public page, for good. A pairing
can tell a result, so it appears only once all that has been recorded in the host's
other matches has aired.`,
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, "publish", map[string]any{"match": args[0]}, func(s shownMatch) []string {
				return []string{"Match " + s.Name + " is " + admin.Listings[s.Listing] + "."}
			})
		})
}

func (m *matchCommands) closeCommand() *cobra.Command {
	return cli.Action("close NAME", "Let no new round start",
		`Close lets no new round start, for good. Rounds under way are recorded and shown to
their end, and the match stays watchable until it is deleted.`,
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, "close", map[string]any{"match": args[0]}, func(s node.MatchStatus) []string {
				return []string{"Match " + s.Name + " is closed. Rounds under way go on to their end, and it can be watched until it is deleted."}
			})
		})
}

func (m *matchCommands) deleteCommand() *cobra.Command {
	var yes, force bool
	cmd := cli.Action("delete NAME", "Destroy a match, with its tickets and archives",
		`Delete removes a match's folder, and cannot be undone. It refuses a match that is open
or on the air without --force, and one that has any round without --yes.`,
		func(ctx context.Context, args []string) error {
			request := map[string]any{"match": args[0], "yes": yes, "force": force}
			return admin.PrintAnswer(ctx, m.App, m.dir, "delete", request, func(d struct{ Match string }) []string {
				return []string{"Match " + d.Match + " is deleted."}
			})
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "destroy its rounds and their archives")
	cmd.Flags().BoolVar(&force, "force", false, "stop it although it is open or on the air")
	return cmd
}
