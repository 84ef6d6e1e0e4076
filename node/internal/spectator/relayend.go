package spectator

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
)

// This file is what a relay does when its match is deleted. If it carried on, whoever
// joined through it would never be told.

// Deleted returns a channel that is closed once the match has been deleted. The relay
// then carries nothing, and refuses whoever calls. It must still be closed.
func (r *Relay) Deleted() <-chan struct{} { return r.deleted }

// serve does the relay's work until ctx ends or the match is deleted.
func (r *Relay) serve(ctx context.Context) {
	s, work := r.spectator, task.NewGroup(ctx)
	work.Go(r.carry)
	work.Go(r.enlist)
	work.Go(r.carryAssets)
	for changed := s.programme.Changed(); !s.programme.Deleted() && task.Pause(ctx, time.Hour, changed); {
		changed = s.programme.Changed()
	}
	deleted := task.Pause(ctx, lane.LastWordTime, nil) // for the log's news to be passed on
	if work.Stop(); !deleted {
		return
	}
	s.node.Bury(s.ticket.Terms.ID, s.ticket.Admission)
	s.net.Close()
	s.cfg.Logger.Warn("The match has been deleted, so this relay carries it no more.")
	close(r.deleted)
}
