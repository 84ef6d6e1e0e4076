package match

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
)

func (m *matchCommands) chatCommand() *cobra.Command {
	var slow time.Duration
	var closed bool
	var cmd *cobra.Command
	cmd = m.action("chat NAME", "Slow the chat, or close it to newcomers",
		`Chat changes the rules of the spectators' chat, and prints them. A rule that is left out
stays as it is. A tournament has one chat for all its matches.`,
		func(ctx context.Context, args []string) error {
			request := map[string]any{}
			if cmd.Flags().Changed("slow") {
				request["slow_seconds"] = slow.Seconds()
			}
			if cmd.Flags().Changed("closed") {
				request["closed"] = closed
			}
			return post(ctx, m, "chat/rules", args[0], request, func(c node.ChatStatus) string {
				return "The chat is " + cmp.Or(cli.DescribeChatRules(&c), "open to newcomers, and not slowed") + "."
			})
		})
	cmd.Flags().Var(cli.Value(&slow, "DURATION", "", parseSlow), "slow", "the least time between a member's lines, from 2s to 10m, or off")
	cmd.Flags().BoolVar(&closed, "closed", false, "let in only those who have been members; --closed=false opens it again")
	return cmd
}

func parseSlow(text string) (time.Duration, error) {
	if text == "off" {
		return 0, nil
	}
	return units.ParseDuration(text)
}
