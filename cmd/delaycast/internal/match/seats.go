package match

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/web"
)

func (m *matchCommands) seatCommand() *cobra.Command {
	var caster bool
	ticket := func(t web.Ticket) []string { return admin.TicketLines(t, "") }
	add := cli.Action("add NAME SEAT", "Add a seat or a caster, and print its ticket",
		`Add gives match NAME another seat, also while it runs. For one that exists it prints
the same ticket again.`,
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, "seat/add", map[string]any{"match": args[0], "seat": args[1], "caster": caster}, ticket)
		})
	add.Flags().BoolVar(&caster, "caster", false, "add a caster, who watches on the casters' delay")
	remove := cli.Action("remove NAME SEAT", "Withdraw the ticket of a seat or a caster",
		`Remove withdraws a ticket. The seat's rounds stay watchable, and one that is being
recorded ends with what the host has.`,
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, "seat/remove", map[string]any{"match": args[0], "seat": args[1]}, func(r struct{ Match, Seat string }) []string {
				return []string{r.Seat + " is removed from match " + r.Match + ", and that ticket no longer works."}
			})
		})
	reissue := cli.Action("reissue NAME SEAT", "Replace the ticket of a seat or a caster",
		`Reissue prints a new ticket, and the old one stops working: a play that is being
recorded with it ends with what the host has.`,
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, "seat/reissue", map[string]any{"match": args[0], "seat": args[1]}, ticket)
		})
	return cli.Group("seat", "Add, remove or reissue a seat or a caster", add, remove, reissue)
}

func (m *matchCommands) muteCommand() *cobra.Command {
	return cli.Action("mute NAME MEMBER", "Silence a caster or a member of the chat", "", m.muter("mute", " is muted."))
}

func (m *matchCommands) unmuteCommand() *cobra.Command {
	return cli.Action("unmute NAME MEMBER", "Let a muted member speak again", "", m.muter("unmute", " may speak again."))
}

func (m *matchCommands) muter(route, outcome string) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		return admin.PrintAnswer(ctx, m.App, m.dir, route, map[string]any{"match": args[0], "name": args[1]}, func(r struct{ Name string }) []string {
			return []string{r.Name + outcome}
		})
	}
}
