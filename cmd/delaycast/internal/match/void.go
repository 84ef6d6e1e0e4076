package match

import (
	"context"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

func (m *matchCommands) voidCommand() *cobra.Command {
	var seat string
	var round int
	cmd := cli.Action("void NAME", "Strike out a round, as after a false start",
		`Void stops a round's keys at once, for good. Whoever was waiting for it or watching it is
told, and moved to the next. It keeps its number and its archive, for disputes.`,
		func(ctx context.Context, args []string) error {
			if round == 0 {
				return cli.Usage("name the round with --round N: delaycast match show lists them")
			}
			return post(ctx, m, "void", args[0], map[string]any{"seat": seat, "round": round}, func(s node.MatchStatus) string {
				var seats []string
				for _, r := range s.Rounds {
					if r.Number == round && r.State == node.Void && r.Seat != "" {
						seats = append(seats, r.Seat)
					}
				}
				return strings.TrimSuffix(fmt.Sprintf("Round %d of %s is void for %s", round, s.Name, strings.Join(seats, ", ")), " for ") + "."
			})
		})
	cmd.Example = `  delaycast match void semi --round 1
  delaycast match void semi --player alice --round 2`
	cmd.Flags().Var(cli.Text(&seat), "player", "the `NAME` of the seat whose round it is (default: every seat that has one of that number)")
	cmd.Flags().Var(cli.Value(&round, "N", "", cli.ParseRound), "round", "the round's number")
	return cmd
}
