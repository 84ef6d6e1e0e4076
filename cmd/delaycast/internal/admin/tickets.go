package admin

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/cli"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/replays"
	"github.com/delaycast/delaycast/node/units"
	"github.com/delaycast/delaycast/node/web"
)

var listings = map[web.Listing]string{
	web.Listed:   "on the public page",
	web.Private:  "private: delaycast match publish would list it on the public page",
	web.HeldBack: "held back from the public page until what other matches had recorded has aired, since a pairing can tell a result",
	web.NoPage:   "public, but the host serves no public page: start it with --public-http",
}

// NoRelay is the advice for a match that needs a relay.
const NoRelay = "With no relay, spectators wait while the host is down, and lose nothing. Players hide their addresses, so they reach the audience through the host or a relay."

// DescribeTerms puts a match's terms in one line.
func DescribeTerms(t web.Terms) string {
	text := fmt.Sprintf("lead %s, interval %s, grace %s", units.Seconds(t.LeadSeconds), units.Seconds(t.IntervalSeconds), units.Seconds(t.GraceSeconds))
	if t.Game != "raw" {
		text += ", game " + t.Game
	} else if t.SameGame {
		text += ", same game"
	}
	if t.HoldPauses {
		text += ", pauses held"
	} else {
		text += ", pauses not held"
	}
	if t.Direct {
		text += ", direct"
	}
	if t.Shield {
		text += ", shielded"
	}
	return text
}

// TicketLines puts the ticket on a line of its own, to be copied with one click. Without
// a game, they leave out the flags that depend on it.
func TicketLines(t web.Ticket, game string, tournament bool) []string {
	about := replays.About(game)
	from, to := cli.Hint(about.Record), cli.Hint(about.Watch)
	if game == "" {
		from, to = "", ""
	} else if game == games.Raw.Name && !tournament {
		from, to = " -- PROGRAM", " -o FILE"
	}
	title := map[node.TicketKind]string{
		node.PlayerTicket: "For " + t.Seat + " alone (delaycast record TICKET" + from + ")",
		node.CasterTicket: "For the caster " + t.Seat + " alone (delaycast watch TICKET" + to + ")",
		node.RelayTicket:  "For machines that you trust to help (delaycast relay TICKET)",
		node.WatchTicket:  "For spectators (delaycast watch TICKET" + to + ")",
	}[t.Kind]
	if t.VideoDelaySeconds != nil {
		title += ", who must delay their video by " + units.Seconds(*t.VideoDelaySeconds)
	}
	return []string{title + ", also in " + t.File, t.Ticket}
}

// Tickets is the host's answer with a match's tickets, as the command prints it.
type Tickets struct {
	Event string `json:"event"`
	web.Tickets
}

// Noun says whose tickets they are.
func (m Tickets) Noun() Noun {
	if m.Match == "" {
		return Tournament
	}
	return Match
}

// DescribeListing says whether a match or a tournament is on the public page.
func DescribeListing(l web.Listing, inTournament bool) string {
	if inTournament {
		return strings.Replace(listings[l], "match publish", "tournament publish", 1)
	}
	return listings[l]
}

// Print writes the tickets as the command's result.
func (m Tickets) Print(a *cli.App) error {
	m.Event = string(m.Noun())
	lines := m.Lines()
	if m.NeedsRelay {
		lines = append(lines, NoRelay)
	}
	return a.Console.Result(m, lines...)
}

// Lines puts the terms and the tickets in words.
func (m Tickets) Lines() []string {
	lines := []string{
		fmt.Sprintf("%s %s: delay %s, %s", m.Noun().Titled(), cmp.Or(m.Match, m.Tournament), units.Seconds(m.DelaySeconds), DescribeTerms(m.Terms)),
		"It is " + DescribeListing(m.Listing, m.Tournament != "") + ".",
	}
	if m.CasterDelaySeconds > 0 {
		lines[0] += ", casters' delay " + units.Seconds(m.CasterDelaySeconds)
	}
	if m.Closed {
		lines = append(lines, "It is closed, so no new round can start: a new "+string(m.Noun())+" needs another name.")
	}
	if m.Match != "" && m.Tournament != "" {
		if m.Closed {
			return lines
		}
		return append(lines, "Everybody's ticket for the tournament "+m.Tournament+" works in it, so nobody has anything to start.")
	}
	for _, t := range slices.Concat(m.Players, m.Casters, []web.Ticket{m.Relay, m.Watch}) {
		lines = append(append(lines, ""), TicketLines(t, m.Game, m.Tournament != "")...)
	}
	return append(lines, "")
}
