package main

import (
	"context"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
)

// matchCommands builds the commands that talk to a running host.
type matchCommands struct {
	*app
	dir string
}

func (a *app) matchCommand() *cobra.Command {
	m := &matchCommands{app: a}
	cmd := group("match", "Add and manage the matches of a running host",
		m.newCommand(), m.listCommand(), m.showCommand(), m.ticketsCommand(), m.eventsCommand(),
		m.seatCommand(), m.muteCommand(), m.unmuteCommand(), m.publishCommand(), m.closeCommand(), m.deleteCommand())
	cmd.Long = `These commands talk to the host that runs on the same state folder, so they need its
machine and its user. They exit with status 4 if there is none.`
	cmd.Example = `  delaycast match new final --players alice,bob --casters carol
  delaycast match events final --follow --public --json
  delaycast match seat reissue final alice
  delaycast match close final`
	cmd.PersistentFlags().Var((*textFlag)(&m.dir), "dir", "the `DIR` that holds the host's state (default: in your data folder)")
	return cmd
}

// group refuses to run without one of its commands, so that a script notices.
func group(name, short string, commands ...*cobra.Command) *cobra.Command {
	var names []string
	for _, c := range commands {
		names = append(names, c.Name())
	}
	cmd := &cobra.Command{
		Use: name, Short: short, DisableFlagsInUseLine: true, Args: cobra.ArbitraryArgs,
		// A mistyped command is the thing to report, and not its flags.
		FParseErrWhitelist: cobra.FParseErrWhitelist{UnknownFlags: true},
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 {
				return usage("%s has no command %q: choose one of %s", cmd.CommandPath(), args[0], strings.Join(names, ", "))
			}
			return usage("%s needs a command: choose one of %s", cmd.CommandPath(), strings.Join(names, ", "))
		},
	}
	cmd.AddCommand(commands...)
	return cmd
}

// action is a command that takes exactly the arguments in its form.
func action(form, short, long string, run func(ctx context.Context, args []string) error) *cobra.Command {
	count := len(strings.Fields(form)) - 1
	return &cobra.Command{
		Use: form, Short: short, Long: long,
		Args: func(cmd *cobra.Command, args []string) error {
			path := strings.TrimPrefix(cmd.Parent().CommandPath(), cmd.Root().Name()+" ")
			// JSON would turn such a name into another.
			if slices.ContainsFunc(args, func(arg string) bool { return arg == "" || !utf8.ValidString(arg) }) {
				return usage("a name is empty or not UTF-8: the form is delaycast %s %s", path, form)
			}
			return arguments(count, count)(&cobra.Command{Use: path + " " + form}, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return run(cmd.Context(), args) },
	}
}

func (m *matchCommands) newCommand() *cobra.Command {
	var settings settingsFlags
	var cmd *cobra.Command
	cmd = action("new NAME", "Create a match, and print its tickets",
		`New creates a match and prints its tickets. Repeating it prints the same tickets and
changes nothing. If a match of that name has other settings, it is refused; a setting
that is left out counts as its default.`,
		func(ctx context.Context, args []string) error {
			if err := (node.Settings{}).Check(args[0]); err != nil {
				return err
			}
			if err := settings.check(cmd, args[0]); err != nil {
				return err
			}
			issued, err := settings.open(ctx, cmd, m.dir, args[0], "same")
			if err != nil {
				return err
			}
			return m.printTickets(issued)
		})
	cmd.Example = `  delaycast match new final --players alice,bob --delay 3m --public
  delaycast match new final --players alice,bob --game spring --casters carol --shield`
	settings.add(cmd)
	return cmd
}

func (m *matchCommands) ticketsCommand() *cobra.Command {
	return action("tickets NAME", "Print a match's tickets", "", func(ctx context.Context, args []string) error {
		var issued issuedMatch
		if err := askHost(ctx, m.dir, about("tickets", args[0]), nil, &issued); err != nil {
			return err
		}
		return m.printTickets(issued)
	})
}

func (m *matchCommands) publishCommand() *cobra.Command {
	return action("publish NAME", "List a match on the public page",
		`Publish puts a match and its watch ticket on the host's public page, for good. A pairing
can tell a result, so it appears only once all that has been recorded in the host's
other matches has aired.`,
		func(ctx context.Context, args []string) error {
			return relayAnswer(ctx, m.app, m.dir, "publish", map[string]any{"match": args[0]}, func(s shownMatch) []string {
				return []string{"Match " + s.Name + " is " + listings[s.Listing] + "."}
			})
		})
}

func (m *matchCommands) closeCommand() *cobra.Command {
	return action("close NAME", "Let no new round start",
		`Close lets no new round start, for good. Rounds under way are recorded and shown to
their end, and the match stays watchable until it is deleted.`,
		func(ctx context.Context, args []string) error {
			return relayAnswer(ctx, m.app, m.dir, "close", map[string]any{"match": args[0]}, func(s node.MatchStatus) []string {
				return []string{"Match " + s.Name + " is closed. Rounds under way go on to their end, and it can be watched until it is deleted."}
			})
		})
}

func (m *matchCommands) deleteCommand() *cobra.Command {
	var yes, force bool
	cmd := action("delete NAME", "Destroy a match, with its tickets and archives",
		`Delete removes a match's folder, and cannot be undone. It refuses a match that is open
or on the air without --force, and one that has any round without --yes.`,
		func(ctx context.Context, args []string) error {
			request := map[string]any{"match": args[0], "yes": yes, "force": force}
			return relayAnswer(ctx, m.app, m.dir, "delete", request, func(d struct{ Match string }) []string {
				return []string{"Match " + d.Match + " is deleted."}
			})
		})
	cmd.Flags().BoolVar(&yes, "yes", false, "destroy its rounds and their archives")
	cmd.Flags().BoolVar(&force, "force", false, "stop it although it is open or on the air")
	return cmd
}
