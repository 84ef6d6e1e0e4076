package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

const progressTick = 250 * time.Millisecond

type watchFlags struct {
	nodeFlags
	pick   node.Pick
	path   string
	assets string
	list   bool
}

func (a *app) watchCommand() *cobra.Command {
	var f watchFlags
	cmd := &cobra.Command{
		Use:   "watch [TICKET] {-o FILE | --list}",
		Short: "Watch a round, a fixed time behind its player",
		Long: `Watch writes a round from its start: what has been released comes at once, and the
rest at the game's own pace. Meanwhile it passes the stream on to other spectators.
It exits after the last byte, with status 3 if the play is incomplete.

If the match has assets, such as maps and mods, it fetches them meanwhile, and does
not exit before they are there or it has said why not.

` + ticketHelp,
		Example: `  delaycast watch watch.ticket -o final.replay
  delaycast watch watch.ticket --list
  delaycast watch watch.ticket --from keyframe --assets maps -o final.replay
  delaycast watch watch.ticket --player bob --round 2 -o - | game --play-stdin`,
		RunE: func(cmd *cobra.Command, args []string) error { return a.watch(cmd.Context(), args, &f) },
	}
	flags := cmd.Flags()
	flags.VarP((*textFlag)(&f.path), "output", "o", "the `FILE` to write, or - for standard output")
	flags.Var((*textFlag)(&f.pick.Seat), "player", "the `NAME` of the seat to watch, if there are several")
	flags.Var((*roundFlag)(&f.pick.Round), "round", "the round to watch (default: the one on air, else the next)")
	flags.Var((*fromFlag)(&f.pick.FromKeyframe), "from", "where to begin: the start, or the newest released keyframe if the game marks any")
	flags.Var((*textFlag)(&f.assets), "assets", "a `DIR` to put the match's assets in, under their own names")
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
	var out *output.File
	switch {
	case f.list && (f.path != "" || f.pick.Seat != "" || f.pick.Round != 0):
		return usage("--list shows every round and writes none: leave out -o, --player and --round")
	case f.list && (f.assets != "" || f.pick.FromKeyframe):
		return usage("--list shows every round and fetches nothing: leave out --assets and --from")
	case !f.list && f.path == "":
		return usage("there is nowhere to write the game: add -o FILE, or -o - for standard output; --list shows the rounds")
	case !f.list:
		if out, err = a.openOutput(f.path, source); err != nil {
			return err
		}
	}
	if err := checkAssetsDir(f.assets); err != nil {
		return err
	}
	if err := f.complete(a); err != nil {
		return err
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	spectator, err := a.join(ctx, ticket, f)
	if err != nil {
		return err
	}
	defer a.attend(spectator, f.Config)()
	if f.list {
		match := spectator.Status().Matches[0]
		return a.console.Result(match, describeMatch(match, time.Now())...)
	}
	viewer, err := spectator.Watch(ctx, f.pick)
	if errors.Is(err, node.ErrInvalid) {
		return withFlag(err, "--player")
	} else if err != nil {
		return err
	}
	defer func() { _ = viewer.Close() }()
	a.console.Event("joined", map[string]any{"match": ticket.Match(), "delay_seconds": ticket.Delay().Seconds()},
		"Joined match %s, %s behind the players.", ticket.Match(), units.Duration(ticket.Delay()))
	assets := a.fetchAssets(ctx, spectator, f)
	defer assets.stop()
	err = a.playOut(ctx, viewer, out, assets)
	if err != nil && !errors.Is(err, node.ErrIncomplete) {
		return err
	}
	// What there is of an incomplete round needs its assets too.
	return cmp.Or(err, a.awaitAssets(ctx, assets))
}

func (a *app) openOutput(path, input string) (*output.File, error) {
	out, err := output.Open(path, input)
	if err == nil && out.IsStdout() {
		a.console.Yield()
	}
	return out, err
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

func (a *app) playOut(ctx context.Context, viewer *node.Viewer, out *output.File, assets *assetFetch) error {
	stopShowing := a.console.Follow(progressTick, func() { a.showViewer(viewer.Progress(), assets.progress()) })
	err := unlessInterrupted(ctx, func() error {
		_, err := io.Copy(out, viewer)
		return out.Finish(err)
	})
	stopShowing()
	p := viewer.Progress()
	switch {
	case err == nil:
		a.console.Event("done", p, "Round %d of %s is whole: %s written to %s.", p.Round, p.Seat, units.Size(p.Bytes), out)
	case ctx.Err() != nil && p.Bytes == 0:
		return errors.New("interrupted before the first byte: nothing was written")
	case ctx.Err() != nil:
		return fmt.Errorf("interrupted after %s of the round: watch again with --round %d to get all of it", units.Size(p.Bytes), p.Round)
	}
	return err
}

func (a *app) showViewer(p node.Progress, assets *node.AssetStatus) {
	position := units.Seconds(math.Floor(p.PositionSeconds))
	var line string
	switch p.Phase {
	case node.Waiting:
		line = "Waiting: " + p.Reason
	case node.Counting:
		line = fmt.Sprintf("Round %d of %s airs in %s", p.Round, p.Seat, units.Seconds(math.Ceil(p.AirsInSeconds)))
	case node.CatchingUp:
		line = fmt.Sprintf("Catching up: at %s of %s, %s", position, units.Seconds(math.Floor(p.ReleasedSeconds)), units.Size(p.Bytes))
	case node.Playing:
		line = fmt.Sprintf("Playing round %d of %s: at %s, %s", p.Round, p.Seat, position, units.Size(p.Bytes))
	case node.Stalled:
		line = fmt.Sprintf("Stalled at %s: %s", position, p.Reason)
	default:
		return
	}
	lines := []string{line}
	if assets != nil {
		lines = append(lines, "Fetching "+describeAssets(assets))
	}
	a.console.Progress(string(p.Phase), struct {
		node.Progress
		Assets *node.AssetStatus `json:"assets,omitempty"`
	}{p, assets}, lines...)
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
