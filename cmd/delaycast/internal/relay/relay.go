package relay

import (
	"cmp"
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

// Command returns "delaycast relay".
func Command(a *cli.App) *cobra.Command {
	var f cli.NodeFlags
	var front bool
	cmd := &cobra.Command{
		Use:   "relay [TICKET | --front]",
		Short: "Lend a well-connected machine to a match",
		Long: `Carry a match's rounds to its spectators, introduce newcomers, and keep the match
joinable while its host is down. A relay cannot read the game. Others must be able
to dial it: by default it listens on port 7348, UDP and TCP.

With --front it takes no ticket, and carries the connections of hosts that cannot
be dialled, such as one at home. It listens on port 7349, and writes front.ticket
in its folder. Give that to the host in private: delaycast host --via front.ticket.

` + cli.TicketHelp,
		Example: `  delaycast relay relay.ticket
  delaycast relay relay.ticket --max-upload 50Mbit --announce /dns4/relay.example.org/udp/7348/quic-v1
  delaycast relay --front`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if front && len(args) > 0 {
				return cli.Usage("a front takes no ticket, and writes its own: leave out the ticket, or --front")
			} else if front {
				return runFront(cmd.Context(), a, &f)
			}
			ticket, _, err := cli.TicketFrom(args, node.RelayTicket)
			if err != nil {
				return err
			}
			return run(cmd.Context(), a, ticket, &f)
		},
	}
	cmd.Flags().BoolVar(&front, "front", false, "be the front of hosts that cannot be dialled")
	f.Add(cmd)
	return cmd
}

func run(ctx context.Context, a *cli.App, ticket node.Ticket, f *cli.NodeFlags) error {
	if err := f.Complete(a); err != nil {
		return err
	}
	ctx, stop := a.Interrupts.Next(ctx)
	defer stop()
	relay, err := node.NewRelay(ctx, ticket, f.Config)
	if err == nil {
		shutDown, err := a.Serve(relay, f)
		if err != nil {
			return err
		}
		defer shutDown()
		addrs := relay.Status().Addrs
		a.Console.Event("relaying", map[string]any{"addrs": addrs}, "Relaying %s at %s. Ctrl-C stops.", cmp.Or(ticket.Tournament(), ticket.Match()), strings.Join(addrs, ", "))
		defer a.Console.Follow(time.Second, func() {
			audience, neighbours := relay.Audience()
			a.Console.Progress("relaying", map[string]int{"audience": audience, "neighbours": neighbours},
				fmt.Sprintf("%d watching, %d connected here", audience, neighbours))
		})()
		select {
		case <-ctx.Done():
		case <-relay.Deleted(): // which it has said
			return nil
		}
	}
	if ctx.Err() != nil {
		return nil
	}
	return f.Blame(err)
}
