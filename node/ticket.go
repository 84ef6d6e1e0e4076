package node

import (
	"context"
	"net/http"
	"time"

	"github.com/delaycast/delaycast/node/internal/link"
	"github.com/delaycast/delaycast/node/internal/ticket"
	"github.com/delaycast/delaycast/node/internal/tickettext"
)

// A TicketKind is what a ticket lets its holder do.
type TicketKind = ticket.Kind

// The kinds of ticket.
const (
	// WatchTicket lets anybody watch, after the delay. It can be published.
	WatchTicket = ticket.Watch
	// PlayerTicket lets its holder record as one seat. It must stay private.
	PlayerTicket = ticket.Player
	// CasterTicket lets its holder watch on the casters' shorter delay. It must stay private.
	CasterTicket = ticket.Caster
	// RelayTicket lets its holder carry the match, but not read it.
	RelayTicket = ticket.Relay
)

// A Ticket lets its holder play in, cast, watch or relay one match, or all of a tournament.
type Ticket struct{ ticket ticket.Ticket }

// ParseTicket reads a ticket, or any text or file's bytes that hold just one: a sentence,
// a mail, JSON or HTML. Line breaks, quotes, letter case and UTF-16 do no harm.
func ParseTicket(text string) (Ticket, error) { return PickTicket(text) }

func wrapTicket(t ticket.Ticket, err error) (Ticket, error) { return Ticket{t}, err }

// LooksLikeTicket reports whether text holds a ticket, whole or not. It tells
// a damaged ticket from, say, a mistyped file name.
func LooksLikeTicket(text string) bool { return tickettext.HasPrefix(text) }

// String returns the ticket itself, which is a secret.
func (t Ticket) String() string { return t.ticket.String() }

// Kind returns what the ticket is for.
func (t Ticket) Kind() TicketKind { return t.ticket.Kind }

// IsTournament reports whether the ticket is for all of a tournament. Its settings are then
// the defaults of that one's matches.
func (t Ticket) IsTournament() bool { return t.ticket.Terms.IsTournament() }

// Tournament returns the name of the ticket's tournament, or "" for a match that stands alone.
func (t Ticket) Tournament() string { return t.ticket.Terms.Tournament }

// MatchID returns what tells the match, or the tournament, from any other of the same name.
func (t Ticket) MatchID() [16]byte { return t.ticket.Terms.ID }

// Match returns the match's name. A tournament's ticket has one only if it points at that match.
func (t Ticket) Match() string {
	if t.IsTournament() {
		return t.ticket.Match
	}
	return t.ticket.Terms.Name
}

// Seat returns the name on a player's or a caster's ticket.
func (t Ticket) Seat() string { return t.ticket.Seat }

// Game returns the match's [Settings.Game].
func (t Ticket) Game() string { return t.ticket.Terms.Game }

// SameGame returns the match's [Settings.SameGame].
func (t Ticket) SameGame() bool { return t.ticket.Terms.SameGame }

// Delay returns how far behind the players spectators are or, for a caster's
// ticket, that caster is.
func (t Ticket) Delay() time.Duration { return t.ticket.Delay() }

// VideoDelay returns how long a caster must delay its own video, so that its
// audience is no further ahead than spectators. It is 0 for any other ticket.
func (t Ticket) VideoDelay() time.Duration { return t.ticket.Terms.Delay - t.Delay() }

// PickTicket is [ParseTicket] for a text that may hold several tickets, such as a host's
// output. It then takes the only one of the first of kinds that is there, and otherwise
// fails with an error that lists them. A ticket that stands alone is returned whatever its kind.
func PickTicket(text string, kinds ...TicketKind) (Ticket, error) {
	return wrapTicket(link.Pick(text, kinds...))
}

// FetchTicket returns the watch ticket that a host's public page hands out. The page's address
// may stand in a sentence. After 15 seconds without an answer it fails with [ErrUnreachable].
func FetchTicket(ctx context.Context, address string) (Ticket, error) {
	return wrapTicket(link.Fetch(ctx, http.DefaultTransport, address))
}

// LooksLikeAddress reports whether text holds an address for [FetchTicket]. Without http:// or
// https://, that is all of text, and has a port, an IP address, "www." or a match's query.
func LooksLikeAddress(text string) bool { return link.HasAddress(text) }
