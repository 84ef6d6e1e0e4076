package match

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

type eventsFlags struct {
	after          uint64
	follow, public bool
}

func (m *matchCommands) eventsCommand() *cobra.Command {
	var f eventsFlags
	cmd := m.action("events NAME", "Print what has happened in a %s",
		`Events prints one event to a line, with its number. Those marked "public" are known to
spectators already, and are safe to post. Any other can give the game away.

With --follow it goes on, through restarts of the host, until the %s is closed and
off the air, or is deleted.`,
		func(ctx context.Context, args []string) error { return m.events(ctx, args[0], f) })
	cmd.Example = fmt.Sprintf(`  delaycast %s events final
  delaycast %[1]s events final --follow --public --after 12 --json`, m.noun)
	cmd.Flags().BoolVar(&f.follow, "follow", false, "wait for more")
	cmd.Flags().Var(cli.Value(&f.after, "N", "", parseEventNumber), "after", "only events with a higher number")
	cmd.Flags().BoolVar(&f.public, "public", false, "only events that are safe to post")
	return cmd
}

func (m *matchCommands) events(ctx context.Context, match string, f eventsFlags) error {
	ctx, stop := m.Interrupts.Next(ctx)
	defer stop()
	for reached, away := false, false; ; {
		var page struct {
			Events []node.MatchEvent
			After  uint64
			Over   bool
		}
		route := m.noun.About("events", match) + fmt.Sprintf("&after=%d&public=%t&wait=%t", f.after, f.public, reached)
		switch err := admin.Call(ctx, m.dir, route, nil, &page); {
		case ctx.Err() != nil && f.follow:
			return nil
		case err == nil:
			reached, away, f.after = true, false, page.After
		case !reached:
			return err
		case errors.Is(err, node.ErrInvalid):
			m.Console.Logger().Info("The " + string(m.noun) + " has been deleted.")
			return nil
		default: // a host that is stopping may break off in any way
			if !away {
				m.Console.Logger().Warn("The host has gone; waiting for it to come back.")
			}
			away = true
			time.Sleep(250 * time.Millisecond)
		}
		for _, e := range page.Events {
			if err := m.Console.Result(e, describeEvent(e)); err != nil {
				return err
			}
		}
		if !f.follow || page.Over {
			return nil
		}
	}
}

func describeEvent(e node.MatchEvent) string {
	mark := "private"
	if e.Public {
		mark = "public"
	}
	return fmt.Sprintf("%4d  %s  %-7s  %s", e.Number, e.Time.Local().Format(time.DateTime), mark, e.Text)
}

func parseEventNumber(text string) (uint64, error) {
	n, err := strconv.ParseUint(text, 10, 64)
	if err != nil {
		return 0, errors.New("give the number of the last event that you have, or 0 for all")
	}
	return n, nil
}
