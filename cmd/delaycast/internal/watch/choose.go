package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
)

// choose waits for --match, and has the page follow that and --player. With one, it returns
// the match that a single round is to come from, which stays open with the spectator.
func (c *command) choose(ctx context.Context, spectator *node.Spectator, one bool) (match *node.Spectator, err error) {
	if name := c.pick.Match; spectator.Ticket().IsTournament() {
		defer c.Console.Follow(time.Second, func() { c.showWaiting(name) })()
	}
	defer func() {
		if err != nil && ctx.Err() != nil {
			err = errors.New("interrupted before the match was listed: nothing was written")
		}
	}()
	if c.pick.Match != "" {
		if match, err = spectator.Match(ctx, c.pick.Match); err != nil {
			return nil, cli.WithFlag(err, "--match")
		}
		c.pick.Match = match.Ticket().Match()
	}
	if err := spectator.Follow(c.pick.Match, c.pick.Seat); err != nil {
		return nil, cli.WithFlag(err, "--player")
	}
	c.pick.Seat = spectator.Following().ChosenSeat // as the host spells it
	if !one || match != nil {
		return match, nil
	}
	name, err := awaitOpen(ctx, spectator)
	if err != nil {
		return nil, err
	}
	if match, err = spectator.Match(ctx, name); err == nil && spectator.Ticket().IsTournament() {
		c.tellMatch(name)
	}
	return match, err
}

// awaitOpen returns the match that is followed, once that is an open one or no more will come.
func awaitOpen(ctx context.Context, spectator *node.Spectator) (string, error) {
	for {
		changed, status := spectator.Changed(), spectator.Status()
		now := spectator.Following()
		isOpen := func(m node.MatchStatus) bool { return m.Name == now.Match && !m.Closed }
		switch last := len(status.Tournaments) == 0 || status.Tournaments[0].Closed; {
		case spectator.Withdrawn() != nil:
			return "", spectator.Withdrawn()
		case last && now.Match == "" && len(status.Tournaments) > 0:
			return "", cli.Usage("the tournament is over, and has no match to watch: see --list")
		case last || slices.ContainsFunc(status.Matches, isOpen):
			return now.Match, nil
		case !task.Pause(ctx, time.Hour, changed):
			return "", ctx.Err()
		}
	}
}

// untilWithdrawn returns a context that also ends when the host refuses the spectator's ticket.
func untilWithdrawn(ctx context.Context, spectator *node.Spectator) (_ context.Context, stop func()) {
	tasks := task.NewGroup(ctx)
	tasks.Go(func(ctx context.Context) {
		defer tasks.Cancel()
		for going := true; going; {
			changed := spectator.Changed()
			going = spectator.Withdrawn() == nil && task.Pause(ctx, time.Hour, changed)
		}
	})
	return tasks.Context(), tasks.Stop
}

func (c *command) tellMatch(name string) {
	c.Console.Event("match", map[string]string{"match": name}, "Watching match %s.", name)
}

func (c *command) showWaiting(match string) {
	line := "Waiting for the next match"
	if match != "" {
		line = "Waiting for match " + match
	}
	c.Console.Progress("awaiting_match", map[string]string{"match": match}, line)
}
