package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/mirror/sink"
	"github.com/delaycast/delaycast/node/units"
)

const progressTick = 250 * time.Millisecond

type watchFlags struct {
	nodeFlags
	pick   node.Pick
	path   string
	outDir string
	framed bool
	assets string
	chat   string
	list   bool
	game   games.ServeConfig
}

func (a *app) watchCommand() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch [TICKET] {-o FILE | --out-dir DIR | --game-listen ADDR | --list}",
		Short: "Watch a round, a fixed time behind its player",
		Long: `Watch writes a round from its start: what has been released comes at once, and the
rest at the game's own pace. Meanwhile it passes the stream on to other spectators.
It exits after the last byte, with status 3 if the play is incomplete.

--out-dir writes every round of every seat as a growing file, in a folder for each
seat, until the match closes. Started again, it goes on where it stopped.

In a match with --game, -o writes the game's own replay file. With --game-listen your
game connects here instead, and is shown round after round until Ctrl-C, or with
--round just that one.

If the match has assets, such as maps and mods, it fetches them meanwhile, and does
not exit before they are there or it has said why not.

` + ticketHelp,
		Example: `  delaycast watch watch.ticket -o final.replay
  delaycast watch watch.ticket --list
  delaycast watch watch.ticket --out-dir replays
  delaycast watch watch.ticket --game-listen 127.0.0.1:8452 --launch spring
  delaycast watch watch.ticket --from keyframe --assets maps -o final.replay
  delaycast watch watch.ticket --player bob --round 2 -o - | game --play-stdin`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.watch(cmd.Context(), args, &f) },
	}
	flags := cmd.Flags()
	flags.VarP((*textFlag)(&f.path), "output", "o", "the `FILE` to write, or - for standard output")
	flags.BoolVar(&f.framed, "framed", false, "with -o, put each record after its length: 4 bytes, big-endian")
	flags.Var((*textFlag)(&f.outDir), "out-dir", "a `DIR` for every round of every seat, and the assets")
	flags.Var((*addrFlag)(&f.game.Listen), "game-listen", "the HOST:PORT that your game connects to")
	flags.Var((*textFlag)(&f.game.Launch), "launch", "the game's `PROGRAM`, to start for each round")
	flags.Var((*textFlag)(&f.pick.Seat), "player", "the `NAME` of the seat to watch, if several record games of their own")
	flags.Var((*roundFlag)(&f.pick.Round), "round", "the round to watch (default: the one on air, else the next)")
	flags.Var((*fromFlag)(&f.pick.FromKeyframe), "from", "where to begin: the start, or the newest released keyframe if the game marks any")
	flags.Var((*textFlag)(&f.assets), "assets", "a `DIR` to put the match's assets in, under their own names")
	flags.Var((*textFlag)(&f.chat), "chat", "join the chat as `NAME`: it is shown here, and lines of standard input are sent")
	flags.BoolVar(&f.list, "list", false, "list the seats and rounds, without spoilers")
	f.add(cmd)
	return cmd
}

func (a *app) watch(ctx context.Context, args []string, f *watchFlags) error {
	if err := refuseSplitTicket(args); err != nil {
		return err
	}
	ticket, source, err := ticketFrom(args)
	if err != nil {
		return err
	}
	bridge, err := f.check(ticket)
	if err != nil {
		return err
	}
	var out *output.File
	if f.path != "" {
		if out, err = a.openOutput(f.path, source); err != nil {
			return err
		}
	}
	if err := checkAssetsDir(f.assets); err != nil {
		return err
	}
	var folder *mirror.Folder
	if f.outDir != "" {
		if folder, err = mirror.Open(f.outDir, ticket); err != nil {
			return explainFolder(err)
		}
		defer func() { _ = folder.Close() }()
		f.assets = cmp.Or(f.assets, filepath.Join(f.outDir, "assets"))
	}
	if err := f.complete(a); err != nil {
		return err
	}
	if ticket.SameGame() && f.pick.Seat != "" {
		f.Logger.Info("Every seat of this match records the same game, so --player is ignored.")
		f.pick.Seat = ""
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	spectator, err := a.join(ctx, ticket, f)
	if err != nil {
		return err
	}
	leave, err := a.attend(spectator, &f.nodeFlags)
	if err != nil {
		return err
	}
	defer leave()
	if f.list {
		match := spectator.Status().Matches[0]
		return a.console.Result(match, describeMatch(match, time.Now())...)
	}
	var viewer *node.Viewer
	if out != nil {
		if viewer, err = spectator.Watch(ctx, f.pick); errors.Is(err, node.ErrInvalid) && !ticket.SameGame() {
			return withFlag(err, "--player")
		} else if err != nil {
			return err
		}
		defer func() { _ = viewer.Close() }()
	}
	a.console.Event("joined", map[string]any{"match": ticket.Match(), "delay_seconds": ticket.Delay().Seconds()},
		"Joined match %s, %s behind the players.", ticket.Match(), units.Duration(ticket.Delay()))
	if video := ticket.VideoDelay(); video > 0 {
		a.console.Event("casting", map[string]any{"video_delay_seconds": video.Seconds()},
			"You are ahead of the spectators: delay your own video by %s, or it gives the game away.", units.Duration(video))
	}
	leaveChat, err := a.joinChat(ctx, spectator, f)
	if err != nil {
		return err
	}
	defer leaveChat()
	if folder != nil {
		return a.watchAll(ctx, folder, spectator, bridge, f)
	}
	assets := a.fetchAssets(ctx, spectator, f)
	defer assets.stop()
	if out == nil {
		return a.serveGame(ctx, bridge, spectator, f, assets)
	}
	err = a.playOut(ctx, bridge, viewer, out, f, assets)
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	// What there is of an incomplete round needs its assets too.
	return cmp.Or(err, a.awaitAssets(ctx, assets))
}

// check refuses flags that do not go together or with the match, and returns its bridge.
func (f *watchFlags) check(ticket node.Ticket) (games.Bridge, error) {
	bridge, err := bridgeFor(ticket.Game())
	switch serve := f.game.Listen != ""; {
	case f.game.Launch != "" && !serve:
		return nil, usage("--launch starts a game that connects here: add --game-listen ADDR")
	case f.outDir != "" && (f.path != "" || serve || f.list):
		return nil, usage("--out-dir writes every round into its folder: leave out -o, --game-listen and --list")
	case f.outDir != "" && (f.pick.Round != 0 || f.pick.FromKeyframe):
		return nil, usage("--out-dir writes every round from its start: leave out --round and --from, or use -o FILE")
	case f.framed && f.path == "":
		return nil, usage("--framed goes with -o, as in -o - for a pipe")
	case f.framed && bridge != nil:
		return nil, noFrames(ticket.Game())
	case f.list && (f.path != "" || f.pick.Seat != "" || f.pick.Round != 0):
		return nil, usage("--list shows every round and writes none: leave out -o, --player and --round")
	case f.list && (f.assets != "" || f.pick.FromKeyframe):
		return nil, usage("--list shows every round and fetches nothing: leave out --assets and --from")
	case f.list && serve:
		return nil, usage("--list shows every round and plays none: leave out --game-listen")
	case f.list && f.chat != "":
		return nil, usage("--list exits at once: leave out --chat")
	case f.list:
		return nil, nil
	case f.path == "" && f.outDir == "" && !serve:
		return nil, usage("there is nowhere to write the game: add -o FILE, or -o - for standard output, --out-dir DIR or --game-listen ADDR; --list shows the rounds")
	case f.path != "" && serve:
		return nil, usage("a round goes to one place: give either -o or --game-listen")
	case err == nil && bridge == nil && serve:
		return nil, needsGame(ticket, "--game-listen", "-o FILE")
	case bridge != nil && f.pick.FromKeyframe:
		return nil, usage("a game of %s can only be played from its start: leave out --from", ticket.Game())
	}
	return bridge, err
}

func (a *app) join(ctx context.Context, ticket node.Ticket, f *watchFlags) (*node.Spectator, error) {
	defer a.console.Follow(time.Second, func() {
		a.console.Progress("joining", nil, fmt.Sprintf("Trying to reach the host of match %s", ticket.Match()))
	})()
	spectator, err := node.NewSpectator(ctx, ticket, f.Config)
	switch {
	case err == nil:
		return spectator, nil
	case ctx.Err() != nil:
		return nil, failure(exitUnreachable, "interrupted before the host answered: check that it is running, and try again")
	}
	return nil, f.blame(err)
}

func (a *app) playOut(ctx context.Context, bridge games.Bridge, viewer *node.Viewer, out *output.File, f *watchFlags, assets *assetFetch) error {
	stopShowing := a.console.Follow(progressTick, func() { a.showViewer(viewer.Progress(), assets.progress()) })
	err := unlessInterrupted(ctx, func() error {
		missed, err := sink.Copy(out, bridge, viewer, f.framed)
		a.tellMissed(missed, out, f.framed)
		return out.Finish(err)
	})
	stopShowing()
	p := viewer.Progress()
	switch {
	case err == nil:
		a.console.Event("done", p, "Round %s is whole: %s written to %s.", roundName(p), units.Size(out.Written()), out)
	case ctx.Err() != nil && p.Bytes == 0:
		return errors.New("interrupted before the first byte: nothing was written")
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted after %s of the round: watch again with --round %d to get all of it", units.Size(p.Bytes), p.Round)
	}
	return err
}

// A fromFlag says whether to start at a keyframe.
type fromFlag bool

func (*fromFlag) Type() string { return "start|keyframe" }

func (f *fromFlag) String() string {
	if *f {
		return "keyframe"
	}
	return "start"
}

func (f *fromFlag) Set(text string) error {
	if text != "start" && text != "keyframe" {
		return errors.New("choose start or keyframe")
	}
	*f = text == "keyframe"
	return nil
}
