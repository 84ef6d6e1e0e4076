package unsent

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

// Command returns "delaycast unsent".
func Command(a *cli.App) *cobra.Command {
	cmd := cli.Group("unsent", "List, send or discard the plays that have stayed on this machine", listCommand(a), sendCommand(a), discardCommand(a))
	cmd.Long = `A play stays on the player's machine if the host has refused it, or if it was a game
between a tournament's matches.`
	cmd.Example = `  delaycast unsent list
  delaycast unsent send 3fa85c21 alice.ticket --match final
  delaycast unsent discard 3fa85c21`
	return cmd
}

func listCommand(a *cli.App) *cobra.Command {
	var dir string
	cmd := cli.Action("list", "List them, oldest first", "", func(context.Context, []string) error {
		plays, err := node.UnsentPlays(dir)
		if err != nil {
			return err
		}
		lines := []string{"There is no unsent play."}
		for i, p := range plays {
			where := "in no match"
			if p.Match != "" {
				where = "for match " + p.Match
			}
			lines = append(lines[:i], fmt.Sprintf("%s  %s  %s, %s, %s: %s", p.ID, p.Started.Local().Format(time.DateTime), p.Seat, where, units.Size(uint64(p.Size)), p.Reason))
		}
		return a.Console.Result(map[string]any{"plays": append([]node.UnsentPlay{}, plays...)}, lines...)
	})
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func discardCommand(a *cli.App) *cobra.Command {
	var dir string
	cmd := cli.Action("discard ID", "Destroy one", "", func(_ context.Context, args []string) error {
		if err := node.DiscardUnsent(dir, args[0]); err != nil {
			return err
		}
		return a.Console.Result(map[string]any{"id": args[0], "discarded": true}, "The play is discarded.")
	})
	cli.AddDirFlag(cmd.Flags(), &dir)
	return cmd
}

func sendCommand(a *cli.App) *cobra.Command {
	var f cli.NodeFlags
	var match string
	cmd := &cobra.Command{
		Use: "send ID [TICKET]", Short: "Send one to a match",
		Long: "Send gives a play to the match of a player's ticket, where it airs a delay from now.\n\n" + cli.TicketHelp,
		Args: cli.Arguments(1, 2),
		RunE: func(cmd *cobra.Command, args []string) error {
			ticket, _, err := cli.TicketFrom(args[1:], node.PlayerTicket)
			if err = cmp.Or(err, f.Complete(a)); err != nil {
				return err
			}
			if ticket.IsTournament() && match == "" {
				return cli.Usage("that ticket is for all of the tournament %s: add --match NAME", ticket.Tournament())
			}
			ctx, stop := a.Interrupts.Next(cmd.Context())
			defer stop()
			player, err := node.NewPlayer(ticket, f.Config)
			if err != nil {
				return f.Blame(err)
			}
			defer func() { _ = player.Close() }() // the journal has whatever the host lacks
			if err := player.SendUnsent(ctx, args[0], match); errors.Is(err, context.Canceled) {
				return cli.Failure(cli.ExitUnreachable, "the host has not confirmed the play: the next record on %s sends it", f.Dir)
			} else if err != nil {
				return err
			}
			match = cmp.Or(match, ticket.Match())
			return a.Console.Result(map[string]any{"id": args[0], "match": match, "sent": true}, "The host has the play, in match "+match+".")
		},
	}
	cmd.Flags().Var(cli.Text(&match), "match", "the `NAME` of the match, with a tournament's ticket")
	cli.AddDirFlag(cmd.Flags(), &f.Dir)
	return cmd
}
