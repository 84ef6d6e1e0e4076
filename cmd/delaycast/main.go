package main

import (
	"errors"
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/archive"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/ask"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/backup"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/completion"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/demo"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/host"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/match"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/record"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/relay"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/sim"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/status"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/unsent"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/watch"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/wrap"
)

func main() {
	// A closed pipe is to be an error that can be explained, not a silent death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// quic-go's advice is for links far faster than a game needs.
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
	// A player may start the command from a shortcut, which cobra would refuse.
	cobra.MousetrapHelpText = ""
	if len(os.Args) == 1 && console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stdout) {
		os.Exit(ask.Run(run))
	}
	os.Exit(run(os.Args[1:]))
}

func run(args []string) int {
	a := &cli.App{}
	defer func() {
		if a.Console != nil {
			a.Interrupts.Release()
			a.Console.Close()
		}
	}()
	root := rootCommand(a)
	completion.Add(root)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if a.Console == nil {
		// Reading the flags stopped at the bad one, perhaps before --json.
		a.Console = console.Open(os.Stdout, os.Stderr, a.JSON || slices.Contains(args, "--json"))
		err = parseError(cmd, err)
	}
	code := cli.ExitStatus(err)
	a.Console.Fail(cli.HideTickets(err.Error(), args), code)
	return code
}

func rootCommand(a *cli.App) *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "delaycast",
		Short: "Watch a game a fixed time behind its players, peer to peer",
		Long: `delaycast lets any number of people watch a game a fixed time behind its players.
Spectators carry the stream to one another before they are able to read it.

Exit status: 0 done and whole; 1 failed; 2 wrong usage or a bad ticket;
3 the play is incomplete; 4 nobody could be reached, so try again.`,
		Example: `  delaycast demo                                   # a small tournament on this machine

  delaycast host --match final --players alice     # the organiser
  delaycast record alice.ticket -- game            # the player
  delaycast watch watch.ticket -o final.replay     # each spectator`,
		Args:                       noCommand,
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		PersistentPreRun: func(*cobra.Command, []string) {
			a.Console = console.Open(os.Stdout, os.Stderr, a.JSON)
			// Libraries would write straight to standard error, and wait for its reader.
			slog.SetDefault(a.Console.Logger())
			if os.Getenv("GOLOG_LOG_LEVEL") == "" { // which asks for libp2p's own log
				gologshim.SetDefaultHandler(a.Console.LogHandler(slog.LevelError))
			}
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return printVersion(a)
			}
			return cmd.Help()
		},
	}
	root.PersistentFlags().BoolVar(&a.JSON, "json", false, "print JSON lines, for bots")
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.AddCommand(
		demo.Command(a), host.Command(a), match.Command(a), match.TournamentCommand(a), backup.Command(a), record.Command(a),
		record.JoinCommand(a), wrap.Command(a), unsent.Command(a),
		watch.Command(a), relay.Command(a),
		status.Command(a), archive.VerifyCommand(a), archive.ExportCommand(a), sim.Command(a),
	)
	return root
}

// noCommand stands in for cobra's own refusal, which takes several lines.
func noCommand(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case args[0] == "version":
		return cli.Usage(`there is no command "version": use --version`)
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return cli.Usage("there is no command %q: did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return cli.Usage("there is no command %q: see delaycast --help", args[0])
}

// parseError rewords an error in the command line itself.
func parseError(cmd *cobra.Command, err error) error {
	if _, ok := errors.AsType[cli.StatusError](err); ok {
		return err
	}
	if bad, ok := errors.AsType[*pflag.InvalidValueError](err); ok {
		if bad.GetFlag().Value.Type() == "bool" {
			return cli.Usage("--%s takes no value but true or false: give it alone, or as --%[1]s=false", bad.GetFlag().Name)
		}
		return cli.Usage("--%s %q: %w", bad.GetFlag().Name, bad.GetValue(), bad.Unwrap())
	}
	return cli.Usage("%w; see %s --help", err, cmd.CommandPath())
}
