package relay

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Relay is safe for concurrent use; node.Relay documents it.
type Relay struct {
	identity *config.Identity
	node     *gossip.Node
	// own is in the ticket's match or tournament.
	own     *post
	tasks   *task.Group
	deleted chan struct{}
	close   func() error

	mu      sync.Mutex
	matches map[[16]byte]*session.Session // those of a tournament that it is in
}

// New starts a relay in a ticket's match. ctx bounds this call only.
func New(ctx context.Context, t ticket.Ticket, cfg config.Config) (*Relay, error) {
	if err := t.Require(ticket.Relay, "relay"); err != nil {
		return nil, err
	}
	cfg, err := cfg.Complete()
	if err != nil {
		return nil, err
	}
	r := &Relay{matches: map[[16]byte]*session.Session{}, tasks: task.NewGroup(context.Background()), deleted: make(chan struct{})}
	// The identity lasts, since tickets name it.
	if r.identity, err = config.OpenIdentity(cfg, fmt.Sprintf("relay-%x", t.Terms.ID[:4]), "relay of this "+t.Terms.Noun(), true); err != nil {
		return nil, err
	}
	r.close = sync.OnceValue(r.stop)
	if err := r.start(ctx, t, cfg); err != nil {
		_ = r.Close() // the first error is the one to report
		return nil, err
	}
	return r, nil
}

func (r *Relay) start(ctx context.Context, t ticket.Ticket, cfg config.Config) (err error) {
	if r.node, err = r.identity.NewNode(gossip.Relay, config.RelayPort); err != nil {
		return err
	}
	if r.own, err = newPost(r.node, t, cfg.Logger); err != nil {
		return err
	}
	if err := r.identity.Listen(r.node); err != nil {
		return err
	}
	if r.own.session, err = session.Start(ctx, cfg, t, r.own.net, nil); err != nil {
		return err
	}
	r.tasks.Go(func(ctx context.Context) {
		if r.own.serve(ctx) {
			close(r.deleted)
		}
	})
	if t.Terms.IsTournament() {
		r.tasks.Go(r.followMatches)
	}
	return nil
}

// Deleted returns a channel that is closed once the match has been deleted.
func (r *Relay) Deleted() <-chan struct{} { return r.deleted }

// Audience returns how many are watching the match, and how many neighbours the relay has.
func (r *Relay) Audience() (watching, neighbours int) {
	return r.own.session.Audience(), r.node.Stats().Neighbours
}

// Status returns what the relay is doing.
func (r *Relay) Status() status.Node {
	own, _ := r.own.session.Status(0)
	if r.own.ticket.Terms.IsTournament() {
		return session.NodeStatus("relay", r.node, own, r.own.session.Pairings(r.joined))
	}
	return session.NodeStatus("relay", r.node, own, nil)
}

// Close stops the relay.
func (r *Relay) Close() error { return r.close() }

// stop also undoes a start that has failed halfway.
func (r *Relay) stop() (err error) {
	if r.tasks.Stop(); r.own != nil && r.own.session != nil {
		r.own.session.Close()
	}
	if r.node != nil {
		err = r.node.Close()
	}
	return errors.Join(err, r.identity.Close())
}
