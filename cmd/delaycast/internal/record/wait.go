package record

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// deliver waits for the host and then for the last key. A play that has gone wrong,
// as ended says, is still delivered as far as it got.
func (c *command) deliver(ctx context.Context, player *node.Player, ended error) error {
	ctx, stop := c.Interrupts.Next(ctx)
	defer stop()
	defer c.Console.Follow(cli.ProgressTick, func() { c.showPlayer(player.Status(), "Sending earlier plays to the host") })()
	plays := len(rounds(player.Status()))
	if ended != nil {
		c.Logger.Warn(ended.Error())
	}
	if slices.ContainsFunc(rounds(player.Status()), func(r node.Round) bool { return r.State != node.Unsent }) {
		c.Console.Event("ended", nil, "Recording has ended. Waiting until the host has all of it; do not quit yet.")
	} else if plays > 0 {
		c.Console.Event("ended", nil, "Recording has ended.")
	}
	err := player.WaitConfirmed(ctx)
	switch {
	case errors.Is(err, context.Canceled):
		return cli.Failure(cli.ExitUnreachable, "the host has not confirmed the play: the journal in %s keeps it, and the next record on that folder sends it", c.Dir)
	case err != nil && !errors.Is(err, node.ErrIncomplete):
		return err
	case plays == 0:
		c.Console.Event("confirmed", nil, "The host is owed nothing: it is safe to quit.")
		return cmp.Or(ended, err)
	}
	ended = cmp.Or(ended, err)
	if unsent := slices.DeleteFunc(rounds(player.Status()), func(r node.Round) bool { return r.State != node.Unsent }); len(unsent) > 0 {
		c.Console.Event("unsent", map[string]int{"plays": len(unsent)}, "%s stayed on this machine: see delaycast unsent list.", units.Count(len(unsent), "play"))
		if len(unsent) == plays {
			return ended
		}
	}
	if slices.ContainsFunc(rounds(player.Status()), interrupted) {
		// Waiting for its keys would keep the journal from the recorder that is to resume it.
		c.Console.Event("interrupted", nil, "The game's file was still being written, so the play is interrupted, not finished. "+
			"The host has it so far. Run the same command to resume it, or spectators are told that it is incomplete.")
		return ended
	}
	c.Console.Event("confirmed", nil, "The host has all that was recorded: it is safe to quit.")
	if c.noWait {
		return ended
	}
	err = player.WaitReleased(ctx)
	heldBack := slices.ContainsFunc(rounds(player.Status()), func(r node.Round) bool { // it ended while paused
		return r.Recording != nil && r.State != node.Unsent && r.State != node.Void && r.Recording.Released < r.Recording.Sealed
	})
	switch {
	case errors.Is(err, context.Canceled), err == nil && heldBack:
		c.Console.Event("left", nil, "The host will release the remaining keys.")
	case err != nil:
		return cmp.Or(ended, err)
	case !slices.ContainsFunc(rounds(player.Status()), func(r node.Round) bool { return r.State != node.Void }):
	default:
		c.Console.Event("released", nil, "The last key is out.")
	}
	return ended
}

// interrupted reports whether a play has stopped without its end, to be resumed.
func interrupted(r node.Round) bool {
	return r.Recording != nil && r.Recording.Confirmed && !r.Recording.Ended && r.Problem == ""
}

func rounds(status node.Status) []node.Round {
	var all []node.Round
	for _, match := range slices.Concat(status.Matches, status.Tournaments) {
		all = append(all, match.Rounds...)
	}
	return all
}

// showPlayer shows the play that the user is waiting for: the one being recorded,
// or else the first that the host lacks, or else the last. Without any it says idle.
func (c *command) showPlayer(status node.Status, idle string) {
	var now *node.Recording
	var shown node.Round
	for _, round := range rounds(status) {
		if r := round.Recording; r != nil && (round.State != node.Unsent || !r.Ended) && (now == nil || now.Confirmed || !r.Ended) {
			now, shown = r, round
		}
	}
	var stage, figures string
	switch {
	case now == nil:
		stage = idle
	case shown.State == node.Unsent:
		stage = "This game stays on this machine"
	case shown.State == node.Void:
		stage = "Declared void"
	case interrupted(shown):
		stage = "Interrupted before the game's end"
	case now.Confirmed && shown.Problem != "":
		stage, figures = "Incomplete", ": "+shown.Problem
	case now.Confirmed:
		stage, figures = "Safe to quit", fmt.Sprintf(": %d of %d keys are out", now.Released, now.Sealed)
	case now.Ended:
		stage, figures = "Sending to the host", ": "+units.Count(now.Sealed, "block")+" in all"
	default:
		stage, figures = "Recording", fmt.Sprintf(": %s sealed, %d released", units.Count(now.Sealed, "block"), now.Released)
	}
	var trouble string
	own := slices.Concat(status.Tournaments, status.Matches)[0]
	switch {
	case own.Problem != "" && (now == nil || !now.Confirmed):
		trouble = "; " + own.Problem
	case len(status.Tournaments) == 0 || now != nil && !now.Ended:
	case own.Next != "":
		figures += "; the next game goes to " + own.Next
	default:
		figures += "; there is no open match"
	}
	c.Console.Progress(fmt.Sprint(stage, trouble != "", own.Next), now, stage+figures+trouble)
}
