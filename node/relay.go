package node

import (
	"context"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/front"
	"github.com/delaycast/delaycast/node/internal/relay"
)

// A Relay lends a well-connected machine to a match. It carries every round,
// introduces newcomers, and keeps the match joinable while the host is down. Its
// ticket holds no secret that opens a block. Its methods are safe for concurrent use.
type Relay struct{ relay *relay.Relay }

// NewRelay joins a ticket's match as a relay. If nobody answers within 30 seconds
// it fails with [ErrUnreachable]; after that it goes on until [Relay.Deleted]. ctx bounds this
// call only.
func NewRelay(ctx context.Context, t Ticket, cfg Config) (*Relay, error) {
	r, err := relay.New(ctx, t.ticket, cfg.internal())
	if err != nil {
		return nil, err
	}
	return &Relay{r}, nil
}

// Deleted returns a channel that is closed once the match has been deleted. The relay
// then carries nothing, and refuses whoever calls. It must still be closed.
func (r *Relay) Deleted() <-chan struct{} { return r.relay.Deleted() }

// Status returns what the relay is doing. Like a spectator's, it gives nothing away.
func (r *Relay) Status() Status { return statusOf(r.relay.Status()) }

// Audience returns how many are watching the match, and how many neighbours the relay has.
// Unlike [Relay.Status], it costs the same however many rounds there have been.
func (r *Relay) Audience() (watching, neighbours int) { return r.relay.Audience() }

// Close stops the relay.
func (r *Relay) Close() error { return r.relay.Close() }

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
