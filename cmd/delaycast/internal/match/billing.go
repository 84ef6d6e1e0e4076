package match

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

const toldLater = " The audience is told once all that has been recorded so far has aired."

func (m *matchCommands) scoreCommand() *cobra.Command {
	return cli.Action("score NAME SCORE", "Set a match's score, such as 1-0",
		"Score takes a number for each side, in the order of the seats."+toldLater,
		func(ctx context.Context, args []string) error {
			return post(ctx, m, "score", args[0], map[string]any{"score": args[1]}, func(s node.MatchStatus) string { return s.Headline + "." + toldLater })
		})
}

func (m *matchCommands) titleCommand() *cobra.Command {
	var bestOf int
	cmd := m.action("title NAME TEXT", "Change a %s's title", "", func(ctx context.Context, args []string) error {
		request := map[string]any{"title": args[1]}
		if bestOf != 0 {
			request["best_of"] = bestOf
		}
		return post(ctx, m, "title", args[0], request, func(s node.MatchStatus) string { return s.Headline + "." + toldLater })
	})
	if m.noun == admin.Match {
		cmd.Flags().Var(cli.Value(&bestOf, "N", "", admin.ParseBestOf), "best-of", "how many games it has at most")
	}
	return cmd
}
