package match

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node/web"
)

func (m *matchCommands) seatCommand() *cobra.Command {
	var caster bool
	cmd := m.rosterCommand("seat", "a seat or a caster", &caster)
	add, _, _ := cmd.Find([]string{"add"})
	add.Long += " A tournament's match takes that one's players, as substitutes."
	add.Flags().BoolVar(&caster, "caster", false, "add a caster, who watches on the casters' delay")
	return cmd
}

// entrantCommand manages a tournament's players or its casters.
func (m *matchCommands) entrantCommand(kind string) *cobra.Command {
	cmd := m.rosterCommand(kind, "a "+kind, new(kind == "caster"))
	cmd.Aliases = []string{kind + "s"}
	return cmd
}

func (m *matchCommands) rosterCommand(name, whom string, caster *bool) *cobra.Command {
	who := " NAME " + strings.ToUpper(name)
	ticket := func(t web.Ticket) string { return strings.Join(admin.TicketLines(t, "", false), "\n") }
	add := m.action("add"+who, "Add "+whom+", and print its ticket",
		"Add works while the %s runs. For one that is there it prints the same ticket again.",
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "seat/add", args[0], map[string]any{"seat": args[1], "caster": *caster}, ticket)
		})
	remove := m.action("remove"+who, "Withdraw the ticket of "+whom,
		`Remove withdraws a ticket from the %s. Its rounds stay watchable, and one that is
being recorded ends with what the host has.`,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "seat/remove", args[0], map[string]any{"seat": args[1]}, func(r struct {
				named
				Seat string
			}) string {
				return fmt.Sprintf("%s is removed from %s %s, and that ticket no longer works in it.", r.Seat, m.noun, r.name())
			})
		})
	reissue := m.action("reissue"+who, "Replace the ticket of "+whom,
		`Reissue prints a new ticket, and the old one stops working: a play that is being
recorded with it ends with what the host has.`,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "seat/reissue", args[0], map[string]any{"seat": args[1]}, ticket)
		})
	return cli.Group(name, "Add, remove or reissue "+whom, add, remove, reissue)
}

func (m *matchCommands) muteCommand() *cobra.Command {
	return cli.Action("mute NAME MEMBER", "Silence a caster or a member of the chat", "", m.muter("mute", " is muted."))
}

func (m *matchCommands) unmuteCommand() *cobra.Command {
	return cli.Action("unmute NAME MEMBER", "Let a muted member speak again", "", m.muter("unmute", " may speak again."))
}

func (m *matchCommands) muter(route, outcome string) func(context.Context, []string) error {
	return func(ctx context.Context, args []string) error {
		return post(ctx, m, route, args[0], map[string]any{"name": args[1]}, func(r struct{ Name string }) string { return r.Name + outcome })
	}
}
