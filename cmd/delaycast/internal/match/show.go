package match

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/admin"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/node/web"
)

func (m *matchCommands) listCommand() *cobra.Command {
	return m.action("list", "List them, one to a line", "", func(ctx context.Context, _ []string) error {
		return admin.PrintAnswer(ctx, m.App, m.dir, m.noun.Route("list"), nil, func(list struct{ Matches, Tournaments []shownMatch }) []string {
			if len(list.Matches)+len(list.Tournaments) == 0 {
				return []string{fmt.Sprintf("There is no %s: create one with delaycast %[1]s new.", m.noun)}
			}
			var lines []string
			for _, match := range list.Matches {
				lines = append(lines, summarise(match.MatchStatus))
			}
			for _, t := range list.Tournaments {
				lines = append(lines, summariseTournament(t))
			}
			return lines
		})
	})
}

func openOrClosed(m node.MatchStatus) string {
	if m.Closed {
		return "closed"
	}
	return "open"
}

func summariseTournament(t shownMatch) string {
	return fmt.Sprintf("%s: %s, delay %s, %s, %s, %d watching", t.Name, openOrClosed(t.MatchStatus),
		units.Seconds(t.DelaySeconds), units.Count(len(t.Players), "player"), countMatches(len(t.Matches)), t.Audience)
}

func countMatches(n int) string {
	if n == 1 {
		return "1 match"
	}
	return fmt.Sprint(n, " matches")
}

func summarise(m node.MatchStatus) string {
	live, troubled := cli.CountRounds(m)
	line := fmt.Sprintf("%s: %s, delay %s, %s, %s, %d under way, %d watching", m.Name, openOrClosed(m),
		units.Seconds(m.DelaySeconds), units.Count(len(m.Seats), "seat"), units.Count(len(m.Rounds), "round"), live, m.Audience)
	if troubled > 0 {
		line += fmt.Sprintf(", %d with blocks missing", troubled)
	}
	if m.Tournament+m.Title+m.Score != "" {
		line += "; " + m.Headline
	}
	if m.Problem != "" {
		line += "; problem: " + m.Problem
	}
	return line
}

type shownMatch struct {
	node.MatchStatus
	web.Terms
	Dir                        string
	Archives, Players, Matches []string
}

func (m *matchCommands) showCommand() *cobra.Command {
	return m.action("show NAME", "Show a %s's settings, who is connected, and what has been played",
		"Show tells the present of the game, which spectators must not see.",
		func(ctx context.Context, args []string) error {
			return admin.PrintAnswer(ctx, m.App, m.dir, m.noun.About("show", args[0]), nil, m.describe)
		})
}

func (m *matchCommands) describe(s shownMatch) []string {
	lines := cli.DescribeMatch(s.MatchStatus, time.Now())
	if m.noun == admin.Tournament {
		lines = []string{"tournament " + summariseTournament(s), "  matches: " + cmp.Or(strings.Join(s.Matches, ", "), "none yet")}
		if s.Title != "" {
			lines = append(lines, "  title: "+s.Title)
		}
		if rules := cli.DescribeChatRules(s.Chat); rules != "" {
			lines = append(lines, "  the chat is "+rules)
		}
	}
	lines = slices.Insert(lines, 1, "  "+admin.DescribeTerms(s.Terms), "  "+admin.DescribeListing(s.Listing, m.noun == admin.Tournament || s.Tournament != ""), "  folder: "+s.Dir)
	for _, who := range s.Presence {
		state := "not connected"
		if who.Ready {
			state = "connected and ready"
		} else if who.Connected {
			state = "connected, in a game"
		}
		lines = append(lines, fmt.Sprintf("  %s %s: %s", who.Kind, who.Name, state))
	}
	for _, path := range s.Archives {
		lines = append(lines, "  archive: "+path)
	}
	return lines
}
