package main

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/units"
)

type recordFlags struct {
	nodeFlags
	path         string
	program      []string
	follow       node.FollowConfig
	replay       string
	speed        float64
	rate         int64
	framed       bool
	game         games.CaptureConfig
	passwordFile string
	noWait       bool
}

func (a *app) recordCommand() *cobra.Command {
	var f recordFlags
	cmd := &cobra.Command{
		Use:   "record [TICKET] {-- PROGRAM ARGS | - | --follow PATH | --replay FILE | --game-listen ADDR | --game-join ADDR}",
		Short: "Record a play from a game, a file or standard input",
		Long: `Record sends a game to its match, whether or not the host can be reached just now.
It says when the host has the whole play and it is safe to quit, and stays until
its last key is out.

With -- PROGRAM, it starts the game and records its standard output. The play is whole
if the game exits with status 0; if it fails, or on Ctrl-C, the play is incomplete.
With -, the play is standard input, whose end cannot be told from a game's crash.

With --follow, the play ends whole once its file is finished, or after --idle. Ctrl-C
while the file is still being written interrupts the play, and the same command
resumes it, as it does after a crash. In a folder, finished files that are there are
skipped and each new game is a play, until Ctrl-C; --include says which files are games.

--replay paces a Slippi, QuakeWorld or Forged Alliance file by its own frames, and
any other by --rate.

In a match with --game, the player's game connects to --game-listen, or --game-join
joins the game's server as a spectator. Either records round after round, until
Ctrl-C. A play whose player left before the game's end is incomplete, with status 3;
spectators get the rest from another seat.

` + ticketHelp,
		Example: `  delaycast record alice.ticket -- game --replay-to-stdout
  game --replay-to-stdout | delaycast record alice.ticket -
  delaycast record alice.ticket --follow replays/current.rep --idle 30s
  delaycast record alice.ticket --follow ~/Slippi --include '*.slp'
  delaycast record alice.ticket --replay old.rep --rate 20k
  delaycast record alice.ticket --replay last-night.sdfz --speed 4
  delaycast record alice.ticket --game-listen 127.0.0.1:8452 --game-server host.example.org:8452
  delaycast record bot.ticket --game-join 127.0.0.1:8452 --game-name delaycast --game-password-file pw.txt
  delaycast record alice.ticket - </dev/null      # only send what is still owed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == len(args) {
				return usage("there is no program after --: name the game, and then its arguments")
			} else if dash >= 0 {
				args, f.program = args[:dash:dash], args[dash:]
			}
			ticket, err := f.ticket(args)
			if err != nil {
				return err
			}
			return a.record(cmd.Context(), ticket, &f)
		},
	}
	flags := cmd.Flags()
	flags.Var((*textFlag)(&f.path), "follow", "the `PATH` of a file that the game is writing or is about to, or of its replay folder")
	flags.StringArrayVar(&f.follow.Include, "include", nil, "a `GLOB` for the files of a followed folder that are games, such as '*.slp'; repeatable")
	flags.Var((*durationFlag)(&f.follow.Idle), "idle", "end a play when its file has not changed for this long")
	flags.Var((*textFlag)(&f.replay), "replay", "a finished replay `FILE`, to send at the pace of its game")
	flags.Var((*speedFlag)(&f.speed), "speed", "send the replay at this many times its pace (default 1)")
	flags.Var((*rateFlag)(&f.rate), "rate", "the pace of a replay of an unknown format, in bytes a second, such as 20k")
	flags.BoolVar(&f.framed, "framed", false, "from a program or standard input, each record follows its length: 4 bytes, big-endian")
	flags.Var((*addrFlag)(&f.game.Listen), "game-listen", "the HOST:PORT that the player's game connects to")
	flags.Var((*addrFlag)(&f.game.Server), "game-server", "the HOST:PORT of the real server, to which the game is forwarded")
	flags.Var((*addrFlag)(&f.game.Join), "game-join", "the HOST:PORT of a game's server, to join as a spectator")
	flags.Var((*textFlag)(&f.game.Name), "game-name", "the `NAME` to join with")
	flags.Var((*textFlag)(&f.passwordFile), "game-password-file", "a `FILE` that holds the password to join with")
	flags.Var((*textFlag)(&f.game.Version), "game-version", "the engine's `VERSION` to join with, if the server checks it")
	flags.BoolVar(&f.noWait, "no-wait", false, "exit as soon as the host has the whole play")
	f.add(cmd)
	return cmd
}

// ticket makes sure that there is one source, and reads the other argument.
func (f *recordFlags) ticket(args []string) (node.Ticket, error) {
	stdin := slices.Contains(args, "-")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-" })
	err := f.checkSource(stdin)
	if err == nil {
		err = refuseSplitTicket(args)
	}
	if err != nil {
		return node.Ticket{}, err
	}
	ticket, _, err := ticketFrom(args)
	return ticket, err
}

func (a *app) record(ctx context.Context, ticket node.Ticket, f *recordFlags) error {
	if err := f.complete(a); err != nil {
		return err
	}
	source, err := a.source(ticket, f)
	if err != nil {
		return err
	}
	recording, stop := a.interrupts.next(ctx)
	defer stop()
	player, err := node.NewPlayer(ticket, f.Config)
	if err != nil {
		return f.blame(err)
	}
	leave, err := a.attend(player, &f.nodeFlags)
	if err != nil {
		return err
	}
	defer leave()
	stopShowing := a.console.Follow(progressTick, func() { a.showPlayer(player.Status(), "Waiting for the game") })

	a.console.Event("ready", map[string]any{"match": ticket.Match(), "seat": ticket.Seat(), "delay_seconds": ticket.Delay().Seconds()},
		"Recording %s in match %s from %s. Spectators are %s behind.", ticket.Seat(), ticket.Match(), source.name, units.Duration(ticket.Delay()))
	err = source.record(recording, player)
	stop()
	stopShowing()
	if err != nil && (errors.Is(err, node.ErrInvalid) || len(rounds(player.Status())) == 0) {
		return err
	}
	return a.deliver(ctx, player, f, err)
}
