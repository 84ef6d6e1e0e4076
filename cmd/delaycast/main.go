// Delaycast lets any number of people watch a game a fixed time behind its players,
// with no broadcast server. Run "delaycast help" for its commands, or
// "delaycast demo" to see a whole match on one machine.
package main

import (
	"log/slog"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/libp2p/go-libp2p/gologshim"
	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
)

func main() {
	// A closed pipe is to be an error that can be explained, not a silent death.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	// quic-go's advice is for links far faster than a game needs.
	_ = os.Setenv("QUIC_GO_DISABLE_RECEIVE_BUFFER_WARNING", "true")
	// A player may start the command from a shortcut, which cobra would refuse.
	cobra.MousetrapHelpText = ""
	if len(os.Args) == 1 && console.IsTerminal(os.Stdin) && console.IsTerminal(os.Stdout) {
		os.Exit(askAndRun())
	}
	os.Exit(run(os.Args[1:]))
}

// An app is what the commands share.
type app struct {
	json       bool
	console    *console.Console // nil until the flags have been read
	interrupts interrupts
}

func run(args []string) int {
	a := &app{}
	defer func() {
		if a.console != nil {
			a.interrupts.release()
			a.console.Close()
		}
	}()
	root := a.rootCommand()
	addCompletions(root)
	root.SetArgs(args)
	cmd, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	if a.console == nil {
		// Reading the flags stopped at the bad one, perhaps before --json.
		a.console = console.Open(os.Stdout, os.Stderr, a.json || slices.Contains(args, "--json"))
		err = parseError(cmd, err)
	}
	status := exitStatus(err)
	a.console.Fail(hideTickets(err.Error(), args), status)
	return status
}

func (a *app) rootCommand() *cobra.Command {
	var showVersion bool
	root := &cobra.Command{
		Use:   "delaycast",
		Short: "Watch a game a fixed time behind its players, peer to peer",
		Long: `delaycast lets any number of people watch a game a fixed time behind its players.
Spectators carry the stream to one another before they are able to read it.

Exit status: 0 done and whole; 1 failed; 2 wrong usage or a bad ticket;
3 the play is incomplete; 4 nobody could be reached, so try again.`,
		Example: `  delaycast demo                                   # a whole match on this machine

  delaycast host --match final --players alice     # the organiser
  delaycast record alice.ticket -- game            # the player
  delaycast watch watch.ticket -o final.replay     # each spectator`,
		Args:                       noCommand,
		SuggestionsMinimumDistance: 2,
		SilenceErrors:              true,
		SilenceUsage:               true,
		PersistentPreRun: func(*cobra.Command, []string) {
			a.console = console.Open(os.Stdout, os.Stderr, a.json)
			// Libraries would write straight to standard error, and wait for its reader.
			slog.SetDefault(a.console.Logger())
			if os.Getenv("GOLOG_LOG_LEVEL") == "" { // which asks for libp2p's own log
				gologshim.SetDefaultHandler(a.console.LogHandler(slog.LevelError))
			}
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			if showVersion {
				return a.printVersion()
			}
			return cmd.Help()
		},
	}
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print JSON lines, for bots")
	root.Flags().BoolVar(&showVersion, "version", false, "print the version")
	root.AddCommand(a.demoCommand(), a.hostCommand(), a.matchCommand(), a.recordCommand(), a.watchCommand(), a.relayCommand(),
		a.statusCommand(), a.verifyCommand(), a.exportCommand(), a.simCommand())
	return root
}

// noCommand stands in for cobra's own refusal, which takes several lines.
func noCommand(cmd *cobra.Command, args []string) error {
	switch {
	case len(args) == 0:
		return nil
	case args[0] == "version":
		return usage(`there is no command "version": use --version`)
	}
	if near := cmd.SuggestionsFor(args[0]); len(near) > 0 {
		return usage("there is no command %q: did you mean %s?", args[0], strings.Join(near, " or "))
	}
	return usage("there is no command %q: see delaycast --help", args[0])
}
