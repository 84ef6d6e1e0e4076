package match

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/node/web"
)

func (m *matchCommands) listCommand() *cobra.Command {
	return cli.Action("list", "List the matches, one to a line", "", func(ctx context.Context, _ []string) error {
		return admin.PrintAnswer(ctx, m.App, m.dir, "list", nil, func(list struct{ Matches []node.MatchStatus }) []string {
			if len(list.Matches) == 0 {
				return []string{"There is no match: create one with delaycast match new."}
			}
			var lines []string
			for _, match := range list.Matches {
				lines = append(lines, summarise(match))
			}
			return lines
		})
	})
}

func summarise(m node.MatchStatus) string {
	state := "open"
	if m.Closed {
		state = "closed"
	}
	live, troubled := cli.CountRounds(m)
	line := fmt.Sprintf("%s: %s, delay %s, %s, %s, %d under way, %d watching", m.Name, state,
		units.Seconds(m.DelaySeconds), units.Count(len(m.Seats), "seat"), units.Count(len(m.Rounds), "round"), live, m.Audience)
	if troubled > 0 {
		line += fmt.Sprintf(", %d with blocks missing", troubled)
	}
	if m.Problem != "" {
		line += "; problem: " + m.Problem
	}
	return line
}

type shownMatch struct {
	node.MatchStatus
	web.Terms
	Dir      string
	Archives []string
}

func (m *matchCommands) showCommand() *cobra.Command {
	return cli.Action("show NAME", "Show a match's settings, roster, rounds and archives",
		"Show tells the present of the game, which spectators must not see.",
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, admin.About("show", args[0]), nil, func(s shownMatch) []string {
				lines := slices.Insert(cli.DescribeMatch(s.MatchStatus, time.Now()), 1, "  "+admin.DescribeTerms(s.Terms), "  "+admin.Listings[s.Listing], "  folder: "+s.Dir)
				for _, path := range s.Archives {
					lines = append(lines, "  archive: "+path)
				}
				return lines
			})
		})
}
