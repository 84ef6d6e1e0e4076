package node

import (
	"context"
	"net/http"

	"github.com/delaycast/delaycast/node/internal/link"
)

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
