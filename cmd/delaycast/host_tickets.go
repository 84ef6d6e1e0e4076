package main

import (
	"cmp"
	"fmt"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

type issuedTicket struct {
	Seat   string `json:"seat,omitempty"`
	Ticket string `json:"ticket"`
	File   string `json:"file"`
}

type issuedMatch struct {
	Event           string         `json:"event"`
	Match           string         `json:"match"`
	Dir             string         `json:"dir"`
	DelaySeconds    float64        `json:"delay_seconds"`
	LeadSeconds     float64        `json:"lead_seconds"`
	IntervalSeconds float64        `json:"interval_seconds"`
	GraceSeconds    float64        `json:"grace_seconds"`
	Game            string         `json:"game"`
	SameGame        bool           `json:"same_game"`
	HoldPauses      bool           `json:"hold_pauses"`
	Watch           issuedTicket   `json:"watch"`
	Relay           issuedTicket   `json:"relay"`
	Players         []issuedTicket `json:"players"`
}

// printTickets puts each ticket on a line of its own, to be copied with one click.
func (a *app) printTickets(match *node.Match) error {
	s := match.Settings()
	issued := issuedMatch{
		Event: "match", Match: match.Name(), Dir: match.Dir(), DelaySeconds: s.Delay.Seconds(),
		LeadSeconds: s.Lead.Seconds(), IntervalSeconds: s.Interval.Seconds(), GraceSeconds: s.Grace.Seconds(),
		Game: cmp.Or(s.Game, "raw"), SameGame: s.SameGame, HoldPauses: s.HoldPauses,
	}
	lines := []string{fmt.Sprintf("Match %s: delay %s, lead %s, interval %s, grace %s", match.Name(),
		units.Duration(s.Delay), units.Duration(s.Lead), units.Duration(s.Interval), units.Duration(s.Grace))}
	from, to := "-", "-o FILE"
	if issued.Game != "raw" {
		lines[0] += ", game " + issued.Game
		from, to = "--game-listen ADDR", "--game-listen ADDR"
	} else if s.SameGame {
		lines[0] += ", same game"
	}
	if issued.Game == "spring" {
		from += " --game-server ADDR"
	}
	if s.HoldPauses {
		lines[0] += ", pauses held"
	}
	issue := func(title string, ticket node.Ticket) issuedTicket {
		t := issuedTicket{ticket.Seat(), ticket.String(), match.TicketFile(ticket)}
		lines = append(lines, "", title+", also in "+t.File, t.Ticket)
		return t
	}
	for _, seat := range s.Players {
		ticket, err := match.PlayerTicket(seat)
		if err != nil {
			return err
		}
		issued.Players = append(issued.Players, issue("For "+seat+" alone (delaycast record TICKET "+from+")", ticket))
	}
	issued.Relay = issue("For machines that you trust to help (delaycast relay TICKET)", match.RelayTicket())
	issued.Watch = issue("For spectators (delaycast watch TICKET "+to+")", match.WatchTicket())
	return a.console.Result(issued, append(lines, "")...)
}
