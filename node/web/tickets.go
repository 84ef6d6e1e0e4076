package web

import "github.com/delaycast/delaycast/node"

// Terms are the settings that a match's status lacks, and what follows from them.
type Terms struct {
	LeadSeconds     float64 `json:"lead_seconds"`
	IntervalSeconds float64 `json:"interval_seconds"`
	GraceSeconds    float64 `json:"grace_seconds"`
	Game            string  `json:"game"`
	SameGame        bool    `json:"same_game"`
	HoldPauses      bool    `json:"hold_pauses"`
	Shield          bool    `json:"shield"`
	Direct          bool    `json:"direct"`
	Public          bool    `json:"public"`
	Listing         Listing `json:"listing"`
	// NeedsRelay says that some spectators would wait while the host is down.
	NeedsRelay bool `json:"needs_relay"`
}

// A Ticket is one that a host has issued.
type Ticket struct {
	Kind              node.TicketKind `json:"kind"`
	Seat              string          `json:"seat,omitempty"`
	Ticket            string          `json:"ticket"`
	File              string          `json:"file"`
	VideoDelaySeconds *float64        `json:"video_delay_seconds,omitempty"`
}

// Tickets are all of a match's or a tournament's, with its terms.
type Tickets struct {
	// Match is empty for a tournament. A tournament's match has both names, and the tournament's tickets.
	Match              string  `json:"match,omitempty"`
	Tournament         string  `json:"tournament,omitempty"`
	Dir                string  `json:"dir"`
	DelaySeconds       float64 `json:"delay_seconds"`
	CasterDelaySeconds float64 `json:"caster_delay_seconds,omitempty"`
	Terms
	Closed  bool     `json:"closed"`
	Watch   Ticket   `json:"watch"`
	Relay   Ticket   `json:"relay"`
	Players []Ticket `json:"players"`
	Casters []Ticket `json:"casters"`
}

func issued(m hosted, t node.Ticket) Ticket {
	i := Ticket{Kind: t.Kind(), Seat: t.Seat(), Ticket: t.String(), File: absolute(m.TicketFile(t))}
	if t.Kind() == node.CasterTicket {
		i.VideoDelaySeconds = new((m.Settings().Delay - m.Settings().CasterDelay).Seconds())
	}
	return i
}

func (a *administration) tickets(m hosted) Tickets {
	status := m.Status()
	list := Tickets{
		Match: m.WatchTicket().Match(), Tournament: m.WatchTicket().Tournament(), Players: []Ticket{}, Dir: absolute(m.Dir()), DelaySeconds: status.DelaySeconds, Closed: status.Closed,
		Terms: a.terms(m, status, a.host.Status), Casters: []Ticket{},
	}
	for _, t := range m.Tickets() {
		switch t.Kind() {
		case node.WatchTicket:
			list.Watch = issued(m, t)
		case node.RelayTicket:
			list.Relay = issued(m, t)
		case node.PlayerTicket:
			list.Players = append(list.Players, issued(m, t))
		case node.CasterTicket:
			list.Casters, list.CasterDelaySeconds = append(list.Casters, issued(m, t)), m.Settings().CasterDelay.Seconds()
		}
	}
	return list
}
