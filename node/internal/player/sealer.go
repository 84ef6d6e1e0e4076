package player

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is what a Recorder does in the background.

const (
	// diskPatience is how long a play that has ended waits for a failing disk while the
	// host is out of touch. While the game goes on, it waits until the backlog is full.
	diskPatience = 10 * time.Second
	// lastKeyLinger gives the last key time to leave before the play is put away.
	lastKeyLinger = 500 * time.Millisecond
)

// run is the play's life, from its first block to the removal of its journal.
func (r *Recorder) run(ctx context.Context, resumed bool) {
	p := r.player
	defer p.changed.Raise()
	defer close(r.done)
	helpers := task.NewGroup(ctx)
	r.KeepSaving(helpers, func() bool { return !r.ended.Load() }) // each block syncs the journal
	helpers.Go(r.delivery.keep)
	helpers.Go(func(ctx context.Context) {
		// A journal from before a crash shows nothing until the host has agreed that it is up to date.
		if !r.delivery.await(ctx, func() bool { return r.delivery.place.Load() != nil && (r.delivery.agreed || !resumed) }) {
			return
		}
		at := r.delivery.place.Load()
		feed := r.swarm(at).Add(gossip.FeedConfig{Play: r.Play, Store: r.Store, Lead: at.terms.Lead})
		defer feed.Close()
		releasing := task.NewGroup(ctx)
		defer releasing.Stop()
		r.Release(releasing, at.terms, feed, nil)
		r.delivery.await(ctx, r.delivery.deleted)
	})

	state := pb.PlayState_PLAY_STATE_ENDED
	if err := r.seal(ctx); err != nil {
		r.fail(err)
		state = pb.PlayState_PLAY_STATE_ABANDONED
	} else if !r.hasLast.Load() {
		state = pb.PlayState_PLAY_STATE_INTERRUPTED
	}
	r.delivery.stopped(state)
	r.setUnsafe(r.awaitSafety(ctx))
	close(r.sealed)
	for r.isUnsafe() && ctx.Err() == nil && r.delivery.refusal() == nil {
		r.setUnsafe(r.awaitSafety(ctx))
	}

	out := r.delivery.awaitConfirmed(ctx) && r.awaitLastKey(ctx) && r.delivery.awaitConfirmed(ctx)
	helpers.Stop()
	r.delivery.close()
	if out && state != pb.PlayState_PLAY_STATE_INTERRUPTED {
		_ = r.Store.Remove() // the next player removes whatever stays
	} else {
		_ = errors.Join(r.Save(), r.Store.Close()) // every block was synced when it was sealed
	}
	if r.needsCopy() {
		p.pending.add(r.name)
	}
}

func (r *Recorder) swarm(at *place) *gossip.Swarm { return at.net.Swarm(at.terms.Channel(r.Play.Seat)) }

// needsCopy reports whether the play is to be sealed anew for its match, once it has ended.
func (r *Recorder) needsCopy() bool {
	stays, _ := errors.AsType[unplaced](r.delivery.refusal())
	return stays.match != nil
}

func (r *Recorder) awaitLastKey(ctx context.Context) bool {
	for !r.IsPaused() { // only the host drains a play that ends while paused
		moved := r.Moved.Next()
		if known, _, released := r.Progress(); r.Void.Load() || released >= known {
			task.Pause(ctx, lastKeyLinger, nil)
			return true
		}
		if !task.Pause(ctx, time.Minute, moved) {
			break
		}
	}
	return false
}

// seal cuts a block each interval until the last, or until the play is interrupted.
// Ticks that were missed are not made up.
func (r *Recorder) seal(ctx context.Context) error {
	for next := r.Uptime() + r.Terms.Interval; ; {
		r.awaitCut(ctx, next)
		if some, _ := r.writer.Waiting(); !some && r.interrupted.Load() {
			return nil
		}
		if err := r.delivery.refusal(); errors.Is(err, ErrBehind) {
			return err
		}
		var sealedAt time.Duration
		b, last := r.writer.Cut(func() time.Duration {
			sealedAt = r.Uptime()
			return sealedAt - r.origin
		})
		r.player.logger.Debug("A block is sealed.", "play", r.Play, "block", b.Number)
		if err := r.commit(ctx, b); err != nil {
			return err
		}
		r.writer.Synced(r.Uptime() - sealedAt)
		r.durable.Store(r.writer.Length())
		r.committed.Raise()
		r.Prove(keys.Age{Number: b.Number, Age: r.Uptime() - sealedAt})
		if last {
			r.hasLast.Store(true)
			r.end(blocks.ErrTooLong.Error()) // the only end that nobody has asked for
			return nil
		}
		r.delivery.sealed(b.Number)
		switch now := r.Uptime(); {
		case now >= next+r.Terms.Interval:
			next = now + r.Terms.Interval
		case sealedAt >= next:
			next += r.Terms.Interval
		default: // it was full, and a tick now would only seal a scrap
			next = sealedAt + r.Terms.Interval
		}
	}
}

// awaitCut waits until the uptime next. A full block does not wait, or a game that writes
// more than one in an interval would fall ever further behind. Nor does a play's end.
func (r *Recorder) awaitCut(ctx context.Context, next time.Duration) {
	for {
		filled := r.filled.Next()
		if _, full := r.writer.Waiting(); full || r.ended.Load() || ctx.Err() != nil || r.Uptime() >= next {
			return
		}
		timer := time.NewTimer(max(next-r.Uptime(), time.Millisecond))
		select {
		case <-ctx.Done():
		case <-filled:
		case <-r.ending:
		case <-timer.C:
		}
		timer.Stop()
	}
}

// commit syncs a block to the journal. While the disk fails, blocks are kept in memory and
// still go to the host. When that is full too, the game's records pile up.
func (r *Recorder) commit(ctx context.Context, b *blocks.Block) error {
	p := r.player
	for patience := diskPatience; ; {
		err := r.Store.Drain()
		if err == nil {
			err = r.Store.Commit(b)
		}
		if err == nil {
			if r.diskErr != nil {
				p.logger.Info("The journal can be written again, and nothing was lost.")
			}
			r.diskErr = nil
			return nil
		}
		if r.diskErr == nil {
			r.diskErr = p.cfg.DiskError(err)
			p.logger.Error("The journal cannot be written. The recording is held in memory and sent to the host, so do not quit until that has it.", "error", r.diskErr)
		}
		stored, connected := r.delivery.hostHas()
		if r.Store.Spill(b, stored) == nil {
			return nil
		}
		if r.ended.Load() && !connected {
			patience -= time.Second
		}
		if patience < 0 || !task.Pause(ctx, time.Second, nil) {
			return r.diskErr
		}
	}
}

// awaitSafety waits until a play that is partly in memory is on some disk, ours or the
// host's. It gives up on a host that is out of touch for diskPatience.
func (r *Recorder) awaitSafety(ctx context.Context) error {
	for patience := diskPatience; r.diskErr != nil && r.Store.Drain() != nil; {
		waiting, cancel := context.WithTimeout(ctx, time.Second)
		confirmed := r.delivery.awaitConfirmed(waiting)
		if cancel(); confirmed {
			break
		}
		if _, connected := r.delivery.hostHas(); !connected {
			patience -= time.Second
		}
		if patience < 0 || ctx.Err() != nil || r.delivery.refusal() != nil {
			return fmt.Errorf("%w; the end of the play is in memory only, and is lost unless the host gets it before the recorder quits", r.diskErr)
		}
	}
	return nil
}
