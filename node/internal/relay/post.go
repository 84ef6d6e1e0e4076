package relay

import (
	"context"
	"log/slog"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A post is a relay's work in one match or tournament.
type post struct {
	ticket ticket.Ticket
	logger *slog.Logger
	node   *gossip.Node
	net    *gossip.Match
	asked  chan shortID
	// session is set before serve.
	session *session.Session
}

func newPost(node *gossip.Node, t ticket.Ticket, logger *slog.Logger) (p *post, err error) {
	p = &post{ticket: t, logger: logger, node: node, asked: make(chan shortID, lane.MaxIdlePlays)}
	match := t.MatchConfig(gossip.Relay)
	match.Load = func(_ string, play shortID) {
		select {
		case p.asked <- play:
		default: // whoever asked can turn to the host
		}
	}
	if p.net, err = node.Join(match); err != nil {
		return nil, err
	}
	return p, p.net.Start()
}

// serve works until ctx ends or the match is deleted, and reports whether it was. If it
// carried on then, whoever joined through it would never be told.
func (p *post) serve(ctx context.Context) (deleted bool) {
	work := task.NewGroup(ctx)
	work.Go(func(ctx context.Context) { newCarrier(p.session).run(ctx, p.asked) })
	work.Go(p.keepListed)
	work.Go(p.carryAssets)
	deleted = p.await(ctx, p.session.Match.Programme.Deleted) &&
		task.Pause(ctx, lane.LastWordTime, nil) // for the log's news to be passed on
	if work.Stop(); deleted {
		p.node.Bury(p.ticket.Terms.ID, p.ticket.Admission, p.ticket.Terms.Noun())
		p.net.Close()
		p.logger.Warn("The " + p.ticket.Terms.Noun() + " has been deleted, so this relay carries it no more.")
	}
	return deleted
}

// await waits for something to be true of the match log. It returns false if ctx ends first.
func (p *post) await(ctx context.Context, done func() bool) bool {
	log := p.session.Match.Programme
	for changed := log.Changed(); !done(); changed = log.Changed() {
		if !task.Pause(ctx, time.Hour, changed) {
			return false
		}
	}
	return true
}

// carryAssets fetches the match's assets once they are listed. They are then served
// in every swarm.
func (p *post) carryAssets(ctx context.Context) {
	if !p.await(ctx, func() bool { return len(p.session.Assets()) > 0 }) {
		return
	}
	for retry := time.Minute; ; retry = min(2*retry, time.Hour) {
		err := p.session.FetchAssets(ctx, "")
		if err == nil || ctx.Err() != nil {
			return
		}
		p.logger.Warn("Some assets are not carried, and will be tried again.", "error", err)
		task.Pause(ctx, retry, nil)
	}
}
