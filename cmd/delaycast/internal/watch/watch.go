package watch

import (
	"cmp"
	"context"
	"errors"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// A command is one run, with its flags.
type command struct {
	*cli.App
	cli.NodeFlags
	pick    node.Pick
	from    start
	path    string
	outDir  string
	framed  bool
	assets  string
	chat    string
	list    bool
	results bool
	game    games.ServeConfig
}

// Command returns "delaycast watch".
func Command(app *cli.App) *cobra.Command {
	c := &command{App: app}
	cmd := &cobra.Command{
		Use:   "watch [TICKET] {-o FILE | --out-dir DIR | --game-listen ADDR | --launch PROGRAM [-- ARGS] | --http PORT | --list}",
		Short: "Watch a round, a fixed time behind its player",
		Long: `Watch writes a round from its start: what has been released comes at once, and the
rest at the game's own pace. Meanwhile it passes the stream on to other spectators.
It exits after the last byte, with status 3 if the play is incomplete.

--from live or a position skips to the newest keyframe before it. A game that marks
none needs every byte, and gets all that comes before at once.

--out-dir writes every round of every seat as a growing file, in a folder for each
seat, until the match closes. Started again, it goes on where it stopped.

In a match with --game, -o writes the game's own replay file. With --game-listen your
game connects here instead, and is shown round after round until Ctrl-C, or with
--round just that one. --launch starts the game, with any arguments that follow --.

With a tournament's ticket, --out-dir has a folder for each match, and the game goes on
from match to match, until the tournament closes; --match names just one. With --http
alone there is only the page, which switches the overlay and the game between matches.

If the match has assets, such as maps and mods, it fetches them meanwhile, and does
not exit before they are there or it has said why not.

` + cli.TicketHelp,
		Example: `  delaycast watch watch.ticket -o final.replay
  delaycast watch watch.ticket --list
  delaycast watch watch.ticket --out-dir replays
  delaycast watch watch.ticket --game-listen 127.0.0.1:8452 --launch spring
  delaycast watch watch.ticket --from keyframe --assets maps -o final.replay
  delaycast watch watch.ticket --round 1 --from 12m --speed 2 -o - | game --play-stdin
  delaycast watch watch.ticket --behind 20s -o final.replay
  delaycast watch watch.ticket --player bob --round 2 -o - | game --play-stdin`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash >= 0 && c.game.Launch != "" {
				args, c.game.Args = args[:dash:dash], args[dash:]
			}
			return c.run(cmd.Context(), args)
		},
	}
	flags := cmd.Flags()
	flags.VarP(cli.Text(&c.path), "output", "o", "the `FILE` to write, or - for standard output")
	flags.BoolVar(&c.framed, "framed", false, "with -o, put each record after its length: 4 bytes, big-endian")
	flags.Var(cli.Text(&c.outDir), "out-dir", "a `DIR` for every round of every seat, and the assets")
	flags.Var(cli.Addr(&c.game.Listen), "game-listen", "the HOST:PORT that your game connects to")
	flags.Var(cli.Text(&c.game.Launch), "launch", "the game's `PROGRAM`, to start and show each round in; its own arguments follow --")
	flags.Var(cli.Text(&c.pick.Match), "match", "the `NAME` of one match of a tournament, which is waited for (default: the one on air, else the next)")
	flags.Var(cli.Text(&c.pick.Seat), "player", "the `NAME` of the seat to watch, if several record games of their own")
	flags.Var(cli.Value(&c.pick.Round, "N", "", cli.ParseRound), "round", "the round to watch (default: the one on air, else the next)")
	flags.Var(cli.Value(&c.from, "start|keyframe|live|POSITION", "start", parseFrom), "from", "where to begin; a position, such as 12m30s, plays on at the game's pace")
	flags.Var(cli.Value(&c.pick.Speed, "N", "", parseSpeed), "speed", "play what has been released at this many times the game's pace, and not at once")
	flags.Var(cli.Duration(&c.Behind), "behind", "a delay of your own on top of the match's, to keep step with a caster's video")
	flags.Var(cli.Text(&c.assets), "assets", "a `DIR` to put the match's assets in, under their own names")
	flags.Var(cli.Text(&c.chat), "chat", "join the chat as `NAME`: it is shown here, and lines of standard input are sent")
	flags.BoolVar(&c.list, "list", false, "list the matches, seats and rounds, without spoilers")
	flags.BoolVar(&c.results, "results", false, "with --list, show scores and a tournament's finished rounds too")
	c.Add(cmd)
	return cmd
}

func (c *command) run(ctx context.Context, args []string) (err error) {
	ticket, source, err := cli.TicketFrom(args, node.WatchTicket, node.CasterTicket)
	if err != nil {
		return err
	}
	game, err := c.check(ticket)
	if err != nil {
		return err
	}
	var out *output.File
	if c.path != "" {
		if out, err = c.OpenOutput(c.path, source); err != nil {
			return err
		}
	}
	if err := checkAssetsDir(c.assets); err != nil {
		return err
	}
	var folder *mirror.Folder
	if c.outDir != "" {
		if folder, err = mirror.Open(c.outDir, ticket); err != nil {
			return explainFolder(err)
		}
		defer func() { _ = folder.Close() }()
		c.assets = cmp.Or(c.assets, filepath.Join(c.outDir, "assets"))
	}
	if err := c.Complete(c.App); err != nil {
		return err
	}
	if c.pick.Match == "" && ticket.IsTournament() {
		c.pick.Match = ticket.Match()
	}
	if ticket.SameGame() && !ticket.IsTournament() && c.pick.Seat != "" {
		c.Logger.Info("Every seat of this match records the same game, so --player is ignored.")
		c.pick.Seat = ""
	}
	ctx, stop := c.Interrupts.Next(ctx)
	defer stop()
	spectator, err := c.join(ctx, ticket)
	if err != nil {
		return err
	}
	shutDown, err := c.Serve(spectator, &c.NodeFlags)
	if err != nil {
		return err
	}
	defer shutDown()
	defer func() { c.TellPages(ctx, err) }()
	if c.list {
		return c.showList(ctx, spectator)
	}
	return c.watch(ctx, spectator, game, out, folder)
}

// watch sends the game to out or to folder, and with neither to the user's game or just the page.
func (c *command) watch(ctx context.Context, spectator *node.Spectator, game games.Game, out *output.File, folder *mirror.Folder) error {
	c.tellJoined(spectator.Ticket())
	leaveChat, err := c.joinChat(ctx, spectator)
	if err != nil {
		return err
	}
	defer leaveChat()
	match, err := c.choose(ctx, spectator, out != nil)
	if err != nil {
		return err
	}
	var viewer *node.Viewer
	if out != nil {
		if viewer, err = match.Watch(ctx, c.pick); errors.Is(err, node.ErrInvalid) && !match.Ticket().SameGame() {
			return cli.WithFlag(err, "--player")
		} else if err != nil {
			return err
		}
		defer func() { _ = viewer.Close() }()
	}
	assets := c.fetchAssets(ctx, spectator)
	defer assets.stop()
	switch {
	case folder != nil:
		return c.watchAll(ctx, folder, spectator, game, assets)
	case out == nil:
		return c.serveRounds(ctx, game, spectator, assets)
	case spectator.Ticket().IsTournament():
		assets.add(match.Ticket().Match())
	}
	err = c.writeRound(ctx, games.WritingTo(game, c.path), match, viewer, out, assets)
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	// What there is of an incomplete round needs its assets too.
	return cmp.Or(err, c.awaitAssets(ctx, assets))
}

func (c *command) tellJoined(ticket node.Ticket) {
	delay := ticket.Delay() + c.Behind
	detail := map[string]any{"match": ticket.Match(), "delay_seconds": delay.Seconds()}
	if ticket.IsTournament() {
		detail["tournament"] = ticket.Tournament()
	}
	c.Console.Event("joined", detail, "Joined %s, %s behind the players.", cli.EventOf(ticket), units.Duration(delay))
	if video := ticket.VideoDelay() - c.Behind; video > 0 {
		c.Console.Event("casting", map[string]any{"video_delay_seconds": video.Seconds()},
			"You are ahead of the spectators: delay your own video by %s, or it gives the game away.", units.Duration(video))
	}
}

func (c *command) join(ctx context.Context, ticket node.Ticket) (*node.Spectator, error) {
	defer c.Console.Follow(time.Second, func() {
		c.Console.Progress("joining", nil, "Trying to reach the host of "+cli.EventOf(ticket))
	})()
	spectator, err := node.NewSpectator(ctx, ticket, c.Config)
	switch {
	case err == nil:
		return spectator, nil
	case ctx.Err() != nil:
		return nil, cli.Failure(cli.ExitUnreachable, "interrupted before the host answered: check that it is running, and try again")
	}
	return nil, c.Blame(err)
}
