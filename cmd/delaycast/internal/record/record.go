package record

import (
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/units"
)

// A command is one run, with its flags.
type command struct {
	*cli.App
	cli.NodeFlags
	program      []string
	follow       followFlag
	replay       string
	speed        float64
	rate         int64
	framed       bool
	game         games.CaptureConfig
	passwordFile string
	autohost     bool
	noWait       bool
}

// Command returns "delaycast record".
func Command(app *cli.App) *cobra.Command {
	c := &command{App: app}
	cmd := &cobra.Command{
		Use:   "record [TICKET] {-- PROGRAM ARGS | - | --follow [PATH] | --replay FILE | --game-listen ADDR | --game-join ADDR}",
		Short: "Record a play from a game, a file or standard input",
		Long: `Record sends a game to its match, whether or not the host can be reached just now.
It says when the host has the whole play and it is safe to quit, and stays until
its last key is out. With a tournament's ticket, each game goes to the player's newest
open match, and a game between matches stays on this machine.

With -- PROGRAM, it starts the game and records its standard output. The play is whole
if the game exits with status 0; if it fails, or on Ctrl-C, the play is incomplete.
With -, the play is standard input, whose end cannot be told from a game's crash.

With --follow, the play ends whole once its file is finished, or after --idle. Ctrl-C
while the file is still being written interrupts the play, and the same command
resumes it, as it does after a crash. In a folder, finished files that are there are
skipped and each new game is a play, until Ctrl-C; --include says which files are games.
With --game slippi, Slippi's own folder is followed unless another source is given.

--replay paces a Slippi, QuakeWorld or Forged Alliance file by its own frames, and
any other by --rate.

In a match with --game, the player's game connects to --game-listen, or --game-join
joins the game's server as a spectator. Either records round after round, until
Ctrl-C. A play whose player left before the game's end is incomplete, with status 3;
spectators get the rest from another seat. --game-autohost joins each server that
delaycast join names, for one game.

` + cli.TicketHelp,
		Example: `  delaycast record alice.ticket -- game --replay-to-stdout
  game --replay-to-stdout | delaycast record alice.ticket -
  delaycast record alice.ticket --follow replays/current.rep --idle 30s
  delaycast record alice.ticket --follow demos --include '*.mvd'
  delaycast record alice.ticket                   # in a match with --game slippi
  delaycast record alice.ticket --replay old.rep --rate 20k
  delaycast record alice.ticket --replay last-night.sdfz --speed 4
  delaycast record alice.ticket --game-listen 127.0.0.1:8452 --game-server host.example.org:8452
  delaycast record bot.ticket --game-join 127.0.0.1:8452 --game-name delaycast --game-password-file pw.txt
  delaycast record alice.ticket - </dev/null      # only send what is still owed`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == len(args) {
				return cli.Usage("there is no program after --: name the game, and then its arguments")
			} else if dash >= 0 {
				args, c.program = args[:dash:dash], args[dash:]
			}
			ticket, err := c.ticket(args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), ticket)
		},
	}
	flags := cmd.Flags()
	c.follow.flags = flags
	flags.VarPF(&c.follow, "follow", "", "the `PATH` of a file that the game is writing or is about to, or of its replay folder").NoOptDefVal = ownFolder
	flags.StringArrayVar(&c.game.Files.Include, "include", nil, "a `GLOB` for the files of a followed folder that are games, such as '*.mvd'; repeatable")
	flags.Var(cli.Duration(&c.game.Files.Idle), "idle", "end a play when its file has not changed for this long")
	flags.Var(cli.Text(&c.replay), "replay", "a finished replay `FILE`, to send at the pace of its game")
	flags.Var(cli.Value(&c.speed, "N", "", parseSpeed), "speed", "send the replay at this many times its pace (default 1)")
	flags.Var(cli.Rate(&c.rate), "rate", "the pace of a replay of an unknown format, in bytes a second, such as 20k")
	flags.BoolVar(&c.framed, "framed", false, "from a program or standard input, each record follows its length: 4 bytes, big-endian")
	flags.Var(cli.Addr(&c.game.Listen), "game-listen", "the HOST:PORT that the player's game connects to")
	flags.Var(cli.Addr(&c.game.Server), "game-server", "the HOST:PORT of the real server, to which the game is forwarded")
	flags.Var(cli.Addr(&c.game.Join), "game-join", "the HOST:PORT of a game's server, to join as a spectator")
	addJoinFlags(flags, &c.game.Name, &c.passwordFile, &c.game.Version)
	flags.BoolVar(&c.autohost, "game-autohost", false, "record each game that delaycast join or POST /api/join names")
	flags.Var(cli.Value(&c.game.Files.Details, "KEY=VALUE", "", c.addDetail), "detail", "a detail of each play for spectators, such as map=Dune; repeatable")
	flags.BoolVar(&c.noWait, "no-wait", false, "exit as soon as the host has the whole play")
	c.Add(cmd)
	return cmd
}

// ticket makes sure that there is one source, and reads the other argument.
func (c *command) ticket(args []string) (node.Ticket, error) {
	args, err := c.follow.takePath(args)
	if err != nil {
		return node.Ticket{}, err
	}
	stdin := slices.Contains(args, "-")
	args = slices.DeleteFunc(args, func(arg string) bool { return arg == "-" })
	c.game.Follow = c.follow.path
	slip := c.checkSource(stdin)
	if slip != nil && !errors.Is(slip, errNoSource) {
		return node.Ticket{}, slip
	}
	ticket, _, err := cli.TicketFrom(args, node.PlayerTicket)
	switch {
	case slip != nil && (err != nil || !findsFolder(ticket)):
		return ticket, slip
	case slip != nil:
		c.follow.given = true
		return ticket, c.checkSource(stdin)
	case err == nil && c.follow.given && c.follow.path == "" && !findsFolder(ticket):
		return ticket, cli.Usage("--follow needs a path in %s: name the file that the game writes, or its folder", cli.EventOf(ticket))
	}
	return ticket, err
}

func (c *command) run(ctx context.Context, ticket node.Ticket) error {
	if err := c.Complete(c.App); err != nil {
		return err
	}
	source, err := c.source(ticket)
	if err != nil {
		return err
	}
	recording, stop := c.Interrupts.Next(ctx)
	defer stop()
	player, err := node.NewPlayer(ticket, c.Config)
	if err != nil {
		return c.Blame(err)
	}
	shutDown, err := c.Serve(player, &c.NodeFlags)
	if err != nil {
		return err
	}
	defer shutDown()
	stopShowing := c.Console.Follow(cli.ProgressTick, func() { c.showPlayer(player.Status(), "Waiting for the game") })

	where := "match " + ticket.Match()
	if ticket.IsTournament() {
		where = "each match of " + ticket.Tournament()
	}
	c.Console.Event("ready", map[string]any{"match": ticket.Match(), "tournament": ticket.Tournament(), "seat": ticket.Seat(), "delay_seconds": ticket.Delay().Seconds()},
		"Recording %s in %s from %s. Spectators are %s behind.", ticket.Seat(), where, source.name, units.Duration(ticket.Delay()))
	err = source.record(recording, player)
	stop()
	stopShowing()
	if err != nil && (errors.Is(err, node.ErrInvalid) || len(rounds(player.Status())) == 0) {
		return err
	}
	return c.deliver(ctx, player, err)
}
