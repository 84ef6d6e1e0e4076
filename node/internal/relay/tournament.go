package relay

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// followMatches carries each match of a tournament that is not over.
func (r *Relay) followMatches(ctx context.Context) {
	log, begun := r.own.session.Match.Programme, map[[16]byte]bool{}
	for going := true; going; {
		changed := log.Changed()
		for _, match := range log.Pairings() {
			if !match.Over() && !begun[match.Terms.ID] {
				begun[match.Terms.ID] = true
				r.tasks.Go(func(ctx context.Context) { r.carryMatch(ctx, match.Terms) })
			}
		}
		going = task.Pause(ctx, time.Hour, changed)
	}
}

// carryMatch leaves the match to the host once it has been over for idleTime, so that it can sleep.
func (r *Relay) carryMatch(ctx context.Context, match ticket.Terms) {
	t := r.own.session.TicketFor(match)
	p, err := newPost(r.node, t, r.own.logger.With("match", match.Name))
	if err == nil {
		defer p.net.Close()
		p.session, err = r.own.session.StartMatch(ctx, t, p.net, nil)
	}
	if err != nil {
		if ctx.Err() == nil {
			r.own.logger.Warn("A match cannot be carried.", "match", match.Name, "error", err)
		}
		return
	}
	defer p.session.Close()
	r.setJoined(match.ID, p.session)
	defer r.setJoined(match.ID, nil)
	serving := task.NewGroup(ctx)
	defer serving.Stop()
	serving.Go(func(ctx context.Context) {
		defer serving.Cancel()
		p.serve(ctx)
	})
	if p.await(serving.Context(), p.session.Match.Programme.Closed) {
		task.Sleep(serving.Context(), idleTime)
	}
}

func (r *Relay) setJoined(match [16]byte, s *session.Session) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.matches[match] = s
}

func (r *Relay) joined(match [16]byte) *session.Session {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.matches[match]
}
