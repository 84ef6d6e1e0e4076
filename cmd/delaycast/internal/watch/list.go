package watch

import (
	"cmp"
	"context"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
)

// listPatience is how long --results waits for one match's rounds.
const listPatience = 10 * time.Second

// showList prints what is on: a match, or a tournament and its matches.
func (c *command) showList(ctx context.Context, spectator *node.Spectator) error {
	status, now := spectator.Status(), time.Now()
	matches := status.Matches
	if !c.results && c.pick.Match == "" {
		hideLaterPairings(matches)
	}
	if c.pick.Match != "" {
		if err := spectator.Follow(c.pick.Match, ""); err != nil {
			return cli.WithFlag(err, "--match")
		}
		name := spectator.Following().ChosenMatch
		matches = slices.DeleteFunc(matches, func(m node.MatchStatus) bool { return m.Name != name })
	}
	for i, match := range matches {
		if !c.results {
			matches[i] = withoutResults(match)
		} else if match.Tournament != "" {
			var err error
			if matches[i], err = withRounds(ctx, spectator, match); err != nil {
				return err
			}
		}
	}
	if len(matches) == 1 && (len(status.Tournaments) == 0 || c.pick.Match != "") {
		return c.Console.Result(matches[0], c.describe(matches[0], now)...)
	}
	tournament := status.Tournaments[0]
	lines := cli.DescribeTournament(tournament)
	for _, match := range matches {
		lines = append(lines, c.describe(match, now)...)
	}
	if len(matches) == 0 {
		lines = append(lines, "  no match is listed yet")
	} else if !c.results {
		lines = append(lines, "Scores, later pairings and finished rounds are hidden: --results shows them.")
	}
	return c.Console.Result(struct {
		node.MatchStatus
		Matches []node.MatchStatus `json:"matches"`
	}{tournament, matches}, lines...)
}

func (c *command) describe(match node.MatchStatus, now time.Time) []string {
	if match.Tournament == "" {
		return cli.DescribeMatch(match, now)
	}
	return cli.DescribePairing(match, now)
}

// withRounds joins a tournament's match, since the list has only the rounds that are under way.
func withRounds(ctx context.Context, spectator *node.Spectator, listed node.MatchStatus) (node.MatchStatus, error) {
	joining, cancel := context.WithTimeout(ctx, listPatience)
	defer cancel()
	match, err := spectator.Match(joining, listed.Name)
	if err != nil {
		return listed, cli.Failure(cli.ExitUnreachable, "the rounds of match %s could not be fetched (%w): try again", listed.Name, err)
	}
	defer func() { _ = match.Close() }()
	status, _ := match.Changes(0)
	status.ID = listed.ID
	return status, nil
}

// hideLaterPairings leaves out who plays in a match if that tells who won an earlier one.
func hideLaterPairings(oldestFirst []node.MatchStatus) {
	played := map[string]bool{}
	for i, m := range oldestFirst {
		if slices.ContainsFunc(m.Seats, func(seat string) bool { return played[seat] }) {
			hidden := &oldestFirst[i]
			hidden.Headline, hidden.Seats, hidden.Roster = cmp.Or(m.Title, m.Name), []string{}, nil
			for j := range m.Rounds {
				m.Rounds[j] = node.Round{State: m.Rounds[j].State, Airs: m.Rounds[j].Airs}
			}
		}
		for _, seat := range m.Seats {
			played[seat] = true
		}
	}
}

var gameNumber = regexp.MustCompile(`, game \d+$`)

// withoutResults leaves out the score and, in a tournament, whatever tells how many games there
// have been.
func withoutResults(m node.MatchStatus) node.MatchStatus {
	if m.Score != "" {
		m.Headline, m.Score = strings.TrimSuffix(m.Headline, ", "+m.Score), ""
	}
	if m.Tournament == "" {
		return m
	}
	m.Rounds = slices.DeleteFunc(m.Rounds, func(r node.Round) bool { return r.State != node.Countdown && r.State != node.OnAir })
	for i := range m.Rounds {
		m.Rounds[i].Number = 0
	}
	if len(m.Rounds) > 0 {
		m.Headline = gameNumber.ReplaceAllString(m.Headline, "")
	}
	return m
}
