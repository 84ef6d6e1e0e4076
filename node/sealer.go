package node

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is what a Recorder does in the background.

const (
	// diskPatience is how long a play that has ended waits for a failing disk.
	// While the game goes on, it waits until the backlog is full.
	diskPatience = 10 * time.Second
	// lastKeyLinger gives the last key time to leave before the play is put away.
	lastKeyLinger = 500 * time.Millisecond
)

// run is the play's life, from its first block to the removal of its journal.
func (r *Recorder) run(ctx context.Context, resumed bool) {
	p := r.player
	defer p.changed.raise()
	defer close(r.done)
	helpers := newCrew(ctx)
	helpers.run(r.keep)
	helpers.run(r.delivery.run)
	helpers.run(func(ctx context.Context) {
		// A journal from before a crash shows nothing until the host has agreed that it is up to date.
		if resumed && !r.delivery.await(ctx, func() bool { return r.delivery.agreed }) {
			return
		}
		feed := p.swarm.Add(gossip.FeedConfig{Play: r.play, Store: r.store, Lead: r.terms.lead})
		defer feed.Close()
		r.release(ctx, feed, nil)
	})

	state := pb.PlayState_PLAY_STATE_ENDED
	if err := r.seal(ctx); err != nil {
		r.fail(err)
		state = pb.PlayState_PLAY_STATE_ABANDONED
	} else if !r.hasLast.Load() {
		state = pb.PlayState_PLAY_STATE_INTERRUPTED
	}
	if r.rewrote.Load() && r.terms.sameGame {
		p.logger.Warn("The game rewrote part of its file. In a same-game match that reaches this seat's archive, but not spectators.")
	}
	r.delivery.stopped(state)
	close(r.sealed)

	r.delivery.await(ctx, func() bool { return r.delivery.confirmed || r.delivery.err != nil })
	out := r.delivery.refusal() == nil && r.delivery.settled() && r.awaitLastKey(ctx)
	helpers.stop()
	if out && state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		_ = r.store.Remove() // the next player removes whatever stays
	} else {
		_ = errors.Join(r.save(), r.store.Close()) // every block was synced when it was sealed
	}
}

func (r *Recorder) awaitLastKey(ctx context.Context) bool {
	for !r.isPaused() { // only the host drains a play that ends while paused
		moved := r.moved.next()
		if known, _, released := r.progress(); released >= known {
			pause(ctx, lastKeyLinger, nil)
			return true
		}
		if !pause(ctx, time.Minute, moved) {
			break
		}
	}
	return false
}

// seal cuts a block each interval until the last, or until the play is interrupted.
// Ticks that were missed are not made up.
func (r *Recorder) seal(ctx context.Context) error {
	for next := r.uptime() + r.terms.interval; ; {
		r.awaitCut(ctx, next)
		if some, _ := r.writer.Waiting(); !some && r.interrupted.Load() {
			return nil
		}
		if err := r.delivery.refusal(); errors.Is(err, errBehind) {
			return err
		}
		var sealedAt time.Duration
		b, last := r.writer.Cut(func() time.Duration {
			sealedAt = r.uptime()
			return sealedAt - r.origin
		})
		r.player.logger.Debug("A block is sealed.", "play", r.play, "block", b.Number)
		if err := r.commit(ctx, b); err != nil {
			return err
		}
		r.durable.Store(r.writer.Length())
		r.prove(keys.Age{Number: b.Number, Age: r.uptime() - sealedAt})
		if last {
			r.hasLast.Store(true)
			r.end(blocks.ErrTooLong.Error()) // the only end that nobody has asked for
			return nil
		}
		r.delivery.sealed(b.Number)
		if now := r.uptime(); now >= next+r.terms.interval {
			next = now + r.terms.interval
		} else if sealedAt >= next {
			next += r.terms.interval
		}
	}
}

// awaitCut waits until the uptime next. A full block does not wait, or a game that writes
// more than one in an interval would fall ever further behind. Nor does a play's end.
func (r *Recorder) awaitCut(ctx context.Context, next time.Duration) {
	for {
		filled := r.filled.next()
		if _, full := r.writer.Waiting(); full || r.ended.Load() || ctx.Err() != nil || r.uptime() >= next {
			return
		}
		timer := time.NewTimer(max(next-r.uptime(), time.Millisecond))
		select {
		case <-ctx.Done():
		case <-filled:
		case <-r.ending:
		case <-timer.C:
		}
		timer.Stop()
	}
}

// commit syncs a block to the journal. While the disk fails, the game's records
// pile up in memory, so freeing some space in time loses nothing.
func (r *Recorder) commit(ctx context.Context, b *blocks.Block) error {
	p := r.player
	for failures, patience := 0, diskPatience; ; failures++ {
		err := r.store.Commit(b)
		if err == nil {
			if failures > 0 {
				p.logger.Info("The journal can be written again, and nothing was lost.")
			}
			return nil
		}
		if err = p.cfg.diskError(err); failures == 0 {
			p.logger.Error("The journal cannot be written, so the recording is held in memory for now.", "error", err)
		}
		if r.ended.Load() {
			patience -= time.Second
		}
		if patience < 0 || !pause(ctx, time.Second, nil) {
			return err
		}
	}
}
