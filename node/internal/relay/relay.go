package relay

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Relay is safe for concurrent use; node.Relay documents it.
type Relay struct {
	ticket   ticket.Ticket
	logger   *slog.Logger
	identity *config.Identity
	node     *gossip.Node
	net      *gossip.Match
	session  *session.Session
	tasks    *task.Group
	deleted  chan struct{}
	close    func() error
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
	r := &Relay{ticket: t, logger: cfg.Logger, tasks: task.NewGroup(context.Background()), deleted: make(chan struct{})}
	// The identity lasts, since tickets name it.
	if r.identity, err = config.OpenIdentity(cfg, fmt.Sprintf("relay-%x", t.Terms.ID[:4]), "relay of this match", true); err != nil {
		return nil, err
	}
	r.close = sync.OnceValue(r.stop)
	if err := r.start(ctx, cfg); err != nil {
		_ = r.Close() // the first error is the one to report
		return nil, err
	}
	return r, nil
}

func (r *Relay) start(ctx context.Context, cfg config.Config) (err error) {
	if r.node, err = r.identity.NewNode(gossip.Relay, config.RelayPort); err != nil {
		return err
	}
	match, asked := r.ticket.MatchConfig(gossip.Relay), make(chan shortID, lane.MaxIdlePlays)
	match.Load = func(_ string, play shortID) {
		select {
		case asked <- play:
		default: // whoever asked can turn to the host
		}
	}
	if r.net, err = r.node.Join(match); err != nil {
		return err
	}
	if err := r.net.Start(); err != nil {
		return err
	}
	if err := r.identity.Listen(r.node); err != nil {
		return err
	}
	if r.session, err = session.Start(ctx, cfg, r.ticket, r.net, nil); err != nil {
		return err
	}
	r.tasks.Go(func(ctx context.Context) { r.serve(ctx, asked) })
	return nil
}

// serve does the relay's work until ctx ends or the match is deleted. If it carried on
// then, whoever joined through it would never be told.
func (r *Relay) serve(ctx context.Context, asked <-chan shortID) {
	work := task.NewGroup(ctx)
	work.Go(func(ctx context.Context) { newCarrier(r.session).run(ctx, asked) })
	work.Go(r.keepListed)
	work.Go(r.carryAssets)
	deleted := r.await(ctx, r.session.Match.Programme.Deleted) &&
		task.Pause(ctx, lane.LastWordTime, nil) // for the log's news to be passed on
	if work.Stop(); !deleted {
		return
	}
	r.node.Bury(r.ticket.Terms.ID, r.ticket.Admission)
	r.net.Close()
	r.logger.Warn("The match has been deleted, so this relay carries it no more.")
	close(r.deleted)
}

// await waits for something to be true of the match log. It returns false if ctx ends first.
func (r *Relay) await(ctx context.Context, done func() bool) bool {
	p := r.session.Match.Programme
	for changed := p.Changed(); !done(); changed = p.Changed() {
		if !task.Pause(ctx, time.Hour, changed) {
			return false
		}
	}
	return true
}

// carryAssets fetches the match's assets once they are listed. They are then served
// in every swarm.
func (r *Relay) carryAssets(ctx context.Context) {
	if !r.await(ctx, func() bool { return len(r.session.Assets()) > 0 }) {
		return
	}
	for retry := time.Minute; ; retry = min(2*retry, time.Hour) {
		err := r.session.FetchAssets(ctx, "")
		if err == nil || ctx.Err() != nil {
			return
		}
		r.logger.Warn("Some assets are not carried, and will be tried again.", "error", err)
		task.Pause(ctx, retry, nil)
	}
}

// Deleted returns a channel that is closed once the match has been deleted.
func (r *Relay) Deleted() <-chan struct{} { return r.deleted }

// Audience returns how many are watching the match, and how many neighbours the relay has.
func (r *Relay) Audience() (watching, neighbours int) {
	return r.session.Audience(), r.node.Stats().Neighbours
}

// Status returns what the relay is doing.
func (r *Relay) Status() status.Node {
	match, _ := r.session.Status(0)
	return session.NodeStatus("relay", r.node, match)
}

// Close stops the relay.
func (r *Relay) Close() error { return r.close() }

// stop also undoes a start that has failed halfway.
func (r *Relay) stop() (err error) {
	if r.tasks.Stop(); r.session != nil {
		r.session.Close()
	}
	if r.node != nil {
		err = r.node.Close()
	}
	return errors.Join(err, r.identity.Close())
}
