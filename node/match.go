package node

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/node/internal/host"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Match is one match on a [Host]. Its methods are safe for concurrent use.
type Match struct{ hosted }

// hosted is what a [Match] and a [Tournament] have in common.
type hosted struct {
	host  *Host
	match *host.Match
}

// Name returns the match's name.
func (m *hosted) Name() string { return m.match.Name() }

// Dir returns the folder that holds the match's tickets and archives.
func (m *hosted) Dir() string { return m.match.Dir() }

// Settings returns the match's settings, with the defaults filled in and without Assets.
func (m *hosted) Settings() Settings { return Settings(m.match.Settings()) }

// Is returns an error that lists the differences, unless the match is the one that s
// would create. Here a zero field means its default, but for Public, Assets and pauses,
// where it fits any match.
func (m *hosted) Is(s Settings) error { return m.match.Is(ticket.Settings(s)) }

// Closed reports whether [Host.CloseMatch] has been called.
func (m *hosted) Closed() bool { return m.match.Closed() }

// Public reports whether the match has been opened with [Settings.Public].
func (m *hosted) Public() bool { return m.match.Public() }

// Spoils reports whether the match's existence would give a result away. Its seats may
// be the winners of other matches, so that is so until all that the host's players had
// recorded when it was created, or made public, has aired.
func (m *hosted) Spoils() bool { return m.match.Spoils() }

// WatchTicket returns the ticket for spectators. A tournament's match has the tournament's
// tickets, and this one points at the match.
func (m *hosted) WatchTicket() Ticket { return Ticket{m.match.WatchTicket()} }

// RelayTicket returns the ticket for relays. Its holder cannot watch, but is
// trusted to introduce spectators to each other.
func (m *hosted) RelayTicket() Ticket { return Ticket{m.match.RelayTicket()} }

// SeatTicket returns the ticket of a seat or a caster.
func (m *hosted) SeatTicket(name string) (Ticket, error) { return wrapTicket(m.match.SeatTicket(name)) }

// Tickets returns those of the seats and the casters, the relays' and, last, the
// watch ticket.
func (m *hosted) Tickets() []Ticket {
	return each(m.match.Tickets(), func(t ticket.Ticket) Ticket { return Ticket{t} })
}

// TicketFile returns the file in which the host keeps one of the match's tickets.
func (m *hosted) TicketFile(t Ticket) string { return m.match.TicketFile(t.ticket) }

// AddSeat gives the match another seat, also while it runs, and returns its ticket.
// For a seat that exists it changes nothing.
func (m *hosted) AddSeat(name string) (Ticket, error) {
	return wrapTicket(m.match.AddSeat(name, false))
}

// AddCaster is [Match.AddSeat] for a caster.
func (m *hosted) AddCaster(name string) (Ticket, error) {
	return wrapTicket(m.match.AddSeat(name, true))
}

// RemoveSeat withdraws the ticket of a seat or a caster. A seat's rounds stay
// watchable; one that is being recorded ends with what the host has.
func (m *hosted) RemoveSeat(name string) error { return m.match.RemoveSeat(name) }

// ReissueSeat returns a new ticket for a seat or a caster, and withdraws the old
// one. A play that is being recorded with that ends with what the host has.
func (m *hosted) ReissueSeat(name string) (Ticket, error) {
	return wrapTicket(m.match.ReissueSeat(name))
}

// Void strikes out a seat's round or, with no seat, that round of every seat, as after a false
// start. Its keys stop at once, and listings leave it out. It keeps its number and its archive.
func (m *Match) Void(seat string, round int) error { return m.match.Void(seat, round) }

// SetScore takes one such as "1-0", in the order of the seats, or "" for none. Like any change,
// it reaches each audience once all that has been recorded by now has aired for them.
func (m *Match) SetScore(score string) error { return m.match.SetScore(score) }

// SetTitle replaces [Settings.Title] and [Settings.BestOf].
func (m *hosted) SetTitle(title string, bestOf int) error { return m.match.SetTitle(title, bestOf) }

// Status returns the present of every play, which spectators must not see.
func (m *hosted) Status() MatchStatus { return matchStatusOf(m.match.Status()) }

// PublicStatus returns only what a spectator's status would hold.
func (m *hosted) PublicStatus() MatchStatus { return matchStatusOf(m.match.PublicStatus()) }

// A MatchEvent is something that happened in a match, for its organiser and their bots.
type MatchEvent struct {
	// Number rises with each event, also across the host's restarts.
	Number uint64    `json:"number"`
	Time   time.Time `json:"time"`
	// Kind says what happened. Later versions may add kinds.
	Kind string `json:"kind"`
	// Public says that spectators know it already, so that it is safe to post. Any
	// other event can give the game away.
	Public bool `json:"public"`
	// Name is the seat or the member concerned, if one is.
	Name  string `json:"name,omitempty"`
	Round int    `json:"round,omitempty"`
	// Text says all of it in a sentence.
	Text string `json:"text"`
}

// Events returns the match's events with numbers above after, oldest first. The latest
// 2,000 are kept.
func (m *hosted) Events(after uint64) []MatchEvent { return each(m.match.Events(after), matchEventOf) }

// WaitEvents is [Match.Events] once there are any. It fails if ctx ends first, or the
// match is deleted or its host closed.
func (m *hosted) WaitEvents(ctx context.Context, after uint64) ([]MatchEvent, error) {
	events, err := m.match.WaitEvents(ctx, after)
	return each(events, matchEventOf), err
}

func matchEventOf(e status.Event) MatchEvent { return MatchEvent(e) }
