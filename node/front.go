package node

import (
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/front"
)

// A Front makes hosts reachable that can only dial out, as behind a home router. It copies
// the bytes of their connections, and can read and sign nothing. Its methods are safe for
// concurrent use.
type Front struct{ front *front.Front }

// NewFront starts a front. Its ticket is in [Front.TicketFile] when NewFront returns, and
// stays the same for as long as its folder and its addresses do.
func NewFront(cfg Config) (*Front, error) {
	f, err := front.New(cfg.internal())
	if err != nil {
		return nil, err
	}
	return &Front{f}, nil
}

// Ticket returns what a host needs in [Config.Via].
func (f *Front) Ticket() FrontTicket { return FrontTicket{f.front.Ticket()} }

// TicketFile returns the file in which the front keeps its ticket.
func (f *Front) TicketFile() string { return f.front.TicketFile() }

// Carrying returns how many hosts run through the front, and how many connections lead to them.
func (f *Front) Carrying() (hosts, connections int) { return f.front.Carrying() }

// Status returns what the front is doing. It has no matches.
func (f *Front) Status() Status { return statusOf(f.front.Status()) }

// Close stops the front. Its hosts come back when it is next started on the folder.
func (f *Front) Close() error { return f.front.Close() }

// A FrontTicket lets a host run through a [Front], at its expense. It must stay private.
type FrontTicket struct{ ticket gossip.FrontTicket }

// ParseFrontTicket is [ParseTicket] for a front's ticket.
func ParseFrontTicket(text string) (FrontTicket, error) {
	t, err := front.Parse(text)
	return FrontTicket{t}, err
}

// String returns the ticket itself, which is a secret.
func (t FrontTicket) String() string { return front.Text(t.ticket) }
