package main

import (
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
	}
	lines := []string{fmt.Sprintf("Match %s: delay %s, lead %s, interval %s, grace %s", match.Name(),
		units.Duration(s.Delay), units.Duration(s.Lead), units.Duration(s.Interval), units.Duration(s.Grace))}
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
		issued.Players = append(issued.Players, issue("For "+seat+" alone (delaycast record TICKET -)", ticket))
	}
	issued.Relay = issue("For machines that you trust to help (delaycast relay TICKET)", match.RelayTicket())
	issued.Watch = issue("For spectators (delaycast watch TICKET -o FILE)", match.WatchTicket())
	return a.console.Result(issued, append(lines, "")...)
}
