package node

import (
	"context"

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
