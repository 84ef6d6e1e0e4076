// Package adminapi has the JSON in which a host tells of a match: node/web writes it, and the
// command reads it. It knows neither HTTP nor words for people.
package adminapi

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

// A Listing says whether a match is on the public page, or why it is not.
type Listing string

// The listings.
const (
	Listed   Listing = "listed"
	Private  Listing = "private"
	HeldBack Listing = "held back" // see [node.Match.Spoils]
	NoPage   Listing = "no page"   // it is public, but the host serves no public page
)

// A Ticket is one that a host has issued.
type Ticket struct {
	Kind              node.TicketKind `json:"kind"`
	Seat              string          `json:"seat,omitempty"`
	Ticket            string          `json:"ticket"`
	File              string          `json:"file"`
	VideoDelaySeconds *float64        `json:"video_delay_seconds,omitempty"`
}

// Tickets are all of a match's, with its terms.
type Tickets struct {
	Match              string  `json:"match"`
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
