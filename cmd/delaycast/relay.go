package main

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/node"
)

func (a *app) relayCommand() *cobra.Command {
	var f nodeFlags
	cmd := &cobra.Command{
		Use:   "relay [TICKET]",
		Short: "Lend a well-connected machine to a match",
		Long: `Carry a match's rounds to its spectators, introduce newcomers, and keep the match
joinable while its host is down. A relay cannot read the game. Others must be able
to dial it: by default it listens on port 7348, UDP and TCP.

` + ticketHelp,
		Example: `  delaycast relay relay.ticket
  delaycast relay relay.ticket --max-upload 50Mbit --announce /dns4/relay.example.org/udp/7348/quic-v1`,
		RunE: func(cmd *cobra.Command, args []string) error {
			if err := refuseSplitTicket(args); err != nil {
				return err
			}
			ticket, _, err := ticketFrom(args)
			if err != nil {
				return err
			}
			return a.relay(cmd.Context(), ticket, &f)
		},
	}
	f.add(cmd)
	return cmd
}

func (a *app) relay(ctx context.Context, ticket node.Ticket, f *nodeFlags) error {
	if err := f.complete(a); err != nil {
		return err
	}
	ctx, stop := a.interrupts.next(ctx)
	defer stop()
	relay, err := node.NewRelay(ctx, ticket, f.Config)
	if err == nil {
		leave, err := a.attend(relay, f)
		if err != nil {
			return err
		}
		defer leave()
		addrs := relay.Status().Addrs
		a.console.Event("relaying", map[string]any{"addrs": addrs}, "Relaying %s at %s. Ctrl-C stops.", ticket.Match(), strings.Join(addrs, ", "))
		defer a.console.Follow(time.Second, func() {
			status := relay.Status()
			audience, neighbours := status.Matches[0].Audience, status.Traffic.Neighbours
			a.console.Progress("relaying", map[string]int{"audience": audience, "neighbours": neighbours},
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
	return f.blame(err)
}
