package node

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
)

// This file is what a viewer waits for, and when it gives up.

// find waits for the round to be listed, and starts to receive it.
func (v *Viewer) find() (*following, error) {
	s := v.spectator
	for {
		changed, p := s.changed.Next(), s.listings()
		switch l, ok := p.find(v.pick.Seat, v.pick.Round); {
		case ok && len(l.Opening)+len(l.Legs) == 0:
			return nil, v.short(describeRound(l.RoundFact).Problem)
		case ok && v.game == nil:
			return v.open(l, false)
		case ok && len(l.Legs) > 0:
			return v.awaitPlay(decodeLegs(l.Legs)[0].Play)
		case p.deleted:
			return nil, v.short(deletedProblem + " before it began")
		case p.closed:
			return nil, invalid("the match is closed and has no %s: list its rounds and choose one", nameRound(v.pick.Seat, v.pick.Round))
		}
		if !task.Pause(v.ctx, time.Hour, changed) {
			return nil, v.stopped()
		}
	}
}

// awaitBlock waits for block n and its key, until it is clear that they will not come.
// In a same-game match the end of a play is not the round's: there it waits until
// interrupt is true.
func (v *Viewer) awaitBlock(n uint64, interrupt func(playView) bool) (*blocks.Block, keys.Key, error) {
	s, f := v.spectator, v.current.Load()
	v.await(n)
	defer v.await(0)
	for {
		view, changed := f.look()
		if conflict := view.listing.Conflict; interrupt == nil && conflict != 0 && n >= conflict {
			return nil, keys.Key{}, v.short(conflictProblem(conflict))
		}
		if interrupt == nil && view.listing.rulesOut(n) {
			return nil, keys.Key{}, v.short(whatIsMissing(v.reader, held(view.listing.End), 0))
		}
		if errors.Is(view.err, blocks.ErrConflict) {
			return nil, keys.Key{}, v.short(unreadable(v.reader, view.err))
		}
		if n <= view.link {
			b, err := f.store.Get(n)
			if err == nil {
				return b, f.key(n), nil
			}
			if !errors.Is(err, fs.ErrNotExist) && v.ctx.Err() == nil {
				s.cfg.Logger.Warn("A block in the cache is damaged, and is fetched again.", "error", err)
			}
		}
		if view.err != nil && !view.have.Has(n) {
			return nil, keys.Key{}, s.cfg.diskError(view.err)
		}
		if s.listings().deleted {
			return nil, keys.Key{}, v.short(fmt.Sprintf("%s %s; missing: block %d to the end", deletedProblem, position(v.reader), n))
		}
		if interrupt != nil && interrupt(view) {
			return nil, keys.Key{}, errInterrupted
		}
		if end := view.listing.End; interrupt == nil && end != nil && !held(end).Has(n) && v.quiet(view, n) {
			return nil, keys.Key{}, v.short(whatIsLost(v.reader, end))
		}
		if !task.Pause(v.ctx, playoutBuffer, changed) {
			return nil, keys.Key{}, context.Cause(v.ctx)
		}
	}
}

// quiet reports whether nothing more is coming. The host's word is not enough: a
// player that it cannot hear may still be feeding the spectators.
func (v *Viewer) quiet(view playView, n uint64) bool {
	t := v.spectator.ticket.terms
	patience := 2*t.interval + 2*time.Second
	if view.have.Has(n) {
		patience += t.lead
	}
	return v.spectator.cfg.Machine.Uptime()-max(view.movedAt, view.gainedAt) >= patience
}
