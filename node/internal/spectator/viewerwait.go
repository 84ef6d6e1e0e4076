package spectator

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is what a viewer waits for, and when it gives up.

// find waits for the round to be listed, and starts to receive it.
func (v *Viewer) find() (*following, error) {
	s := v.spectator
	for {
		changed, p := s.programme.Changed(), s.programme
		deleted, closed := p.Deleted(), p.Closed()
		switch l, ok := p.Find(v.pick.Seat, v.pick.Round); {
		case ok && len(l.Opening)+len(l.Legs) == 0:
			return nil, v.short(programme.DescribeRound(l.RoundFact).Problem)
		case ok && v.game == nil:
			return v.open(l, false)
		case ok && len(l.Legs) > 0:
			return v.awaitPlay(programme.DecodeLegs(l.Legs)[0].Play)
		case deleted:
			return nil, v.short(programme.DeletedProblem + " before it began")
		case closed:
			return nil, fault.Invalid("the match is closed and has no %s: list its rounds and choose one", programme.NameRound(v.pick.Seat, v.pick.Round))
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
			return nil, keys.Key{}, v.short(programme.ConflictProblem(conflict))
		}
		if interrupt == nil && view.listing.RulesOut(n) {
			return nil, keys.Key{}, v.short(programme.WhatIsMissing(v.reader, programme.Stored(view.listing.End), 0))
		}
		if errors.Is(view.err, blocks.ErrConflict) {
			return nil, keys.Key{}, v.short(programme.Unreadable(v.reader, view.err))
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
			return nil, keys.Key{}, s.cfg.DiskError(view.err)
		}
		if s.programme.Deleted() {
			return nil, keys.Key{}, v.short(fmt.Sprintf("%s %s; missing: block %d to the end", programme.DeletedProblem, programme.Position(v.reader), n))
		}
		if interrupt != nil && interrupt(view) {
			return nil, keys.Key{}, errInterrupted
		}
		if end := view.listing.End; interrupt == nil && end != nil && !programme.Stored(end).Has(n) && v.quiet(view, n) {
			return nil, keys.Key{}, v.short(programme.WhatIsLost(v.reader, end))
		}
		if !task.Pause(v.ctx, playoutBuffer, changed) {
			return nil, keys.Key{}, context.Cause(v.ctx)
		}
	}
}

// quiet reports whether nothing more is coming. The host's word is not enough: a
// player that it cannot hear may still be feeding the spectators.
func (v *Viewer) quiet(view playView, n uint64) bool {
	t := v.spectator.ticket.Terms
	patience := 2*t.Interval + 2*time.Second
	if view.have.Has(n) {
		patience += t.Lead
	}
	return v.spectator.cfg.Machine.Uptime()-max(view.movedAt, view.gainedAt) >= patience
}
