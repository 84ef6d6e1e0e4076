package main

import (
	"fmt"
	"slices"

	"github.com/delaycast/delaycast/internal/units"
	"github.com/delaycast/delaycast/node"
)

// matchTerms are a match's settings, as the host tells them beside its delays.
type matchTerms struct {
	Lead       float64 `json:"lead_seconds"`
	Interval   float64 `json:"interval_seconds"`
	Grace      float64 `json:"grace_seconds"`
	Game       string  `json:"game"`
	SameGame   bool    `json:"same_game"`
	HoldPauses bool    `json:"hold_pauses"`
	Shield     bool    `json:"shield"`
	Direct     bool    `json:"direct"`
	Public     bool    `json:"public"`
	Listing    string  `json:"listing"`
	NeedsRelay bool    `json:"needs_relay"`
}

// listings puts each value of Listing in words.
var listings = map[string]string{
	"listed":    "on the public page",
	"private":   "private: delaycast match publish would list it on the public page",
	"held back": "held back from the public page until what other matches had recorded has aired, since a pairing can tell a result",
	"no page":   "public, but the host serves no public page: start it with --public-http",
}

const noRelay = "With no relay, spectators wait while the host is down, and lose nothing. Players hide their addresses, so they reach the audience through the host or a relay."

func (t matchTerms) String() string {
	text := fmt.Sprintf("lead %s, interval %s, grace %s", units.Seconds(t.Lead), units.Seconds(t.Interval), units.Seconds(t.Grace))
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

type issuedTicket struct {
	Kind       node.TicketKind `json:"kind"`
	Seat       string          `json:"seat,omitempty"`
	Ticket     string          `json:"ticket"`
	File       string          `json:"file"`
	VideoDelay *float64        `json:"video_delay_seconds,omitempty"`
}

// lines puts the ticket on a line of its own, to be copied with one click. Without
// a game, they leave out the flags that depend on it.
func (t issuedTicket) lines(game string) []string {
	from, to := " --game-listen ADDR", " --game-listen ADDR"
	switch game {
	case "":
		from, to = "", ""
	case "raw":
		from, to = " -- PROGRAM", " -o FILE"
	case "spring":
		from += " --game-server ADDR"
	}
	title := map[node.TicketKind]string{
		node.PlayerTicket: "For " + t.Seat + " alone (delaycast record TICKET" + from + ")",
		node.CasterTicket: "For the caster " + t.Seat + " alone (delaycast watch TICKET" + to + ")",
		node.RelayTicket:  "For machines that you trust to help (delaycast relay TICKET)",
		node.WatchTicket:  "For spectators (delaycast watch TICKET" + to + ")",
	}[t.Kind]
	if t.VideoDelay != nil {
		title += ", who must delay their video by " + units.Seconds(*t.VideoDelay)
	}
	return []string{title + ", also in " + t.File, t.Ticket}
}

type issuedMatch struct {
	Event       string  `json:"event"`
	Match       string  `json:"match"`
	Dir         string  `json:"dir"`
	Delay       float64 `json:"delay_seconds"`
	CasterDelay float64 `json:"caster_delay_seconds,omitempty"`
	matchTerms
	Closed  bool           `json:"closed"`
	Watch   issuedTicket   `json:"watch"`
	Relay   issuedTicket   `json:"relay"`
	Players []issuedTicket `json:"players"`
	Casters []issuedTicket `json:"casters"`
}

func (a *app) printTickets(m issuedMatch) error {
	m.Event = "match"
	lines := m.lines()
	if m.NeedsRelay {
		lines = append(lines, noRelay)
	}
	return a.console.Result(m, lines...)
}

func (m issuedMatch) lines() []string {
	lines := []string{fmt.Sprintf("Match %s: delay %s, %s", m.Match, units.Seconds(m.Delay), m.matchTerms), "It is " + listings[m.Listing] + "."}
	if m.CasterDelay > 0 {
		lines[0] += ", casters' delay " + units.Seconds(m.CasterDelay)
	}
	if m.Closed {
		lines = append(lines, "It is closed, so no new round can start: a new match needs another name.")
	}
	for _, t := range slices.Concat(m.Players, m.Casters, []issuedTicket{m.Relay, m.Watch}) {
		lines = append(append(lines, ""), t.lines(m.Game)...)
	}
	return append(lines, "")
}
