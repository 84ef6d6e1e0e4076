package view

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/programme"
)

var errInterrupted = errors.New("there is something better to do than wait")

// A cursor is a place in a play. It knows how long the next block is worth waiting for.
// Only play and awaited may be used outside the goroutine that reads.
type cursor struct {
	*round
	ctx     context.Context      // ends with the pass, which may be before the round's does
	play    atomic.Pointer[Play] // nil until the round is listed
	awaited atomic.Uint64        // the block that is being waited for, or 0
	reader  *blocks.Reader       // of that play; nil until reading starts
	opened  *blocks.Block        // the last, until the pass takes it
}

func (c *cursor) stopped() error { return context.Cause(c.ctx) }

// moveTo starts on a play's first block.
func (c *cursor) moveTo(p *Play) error {
	reader, err := blocks.NewReader(p.Play)
	if err == nil {
		c.reader = reader
		c.play.Store(p)
	}
	return err
}

func (c *cursor) unreadable(err error) error {
	return c.incomplete(programme.Unreadable(c.reader, err))
}

// readBlock waits for the next block, and opens it.
func (c *cursor) readBlock() ([]blocks.Record, error) {
	b, key, err := c.awaitBlock(c.reader.Next(), nil)
	if err != nil {
		return nil, err
	}
	return c.openBlock(b, key)
}

func (c *cursor) openBlock(b *blocks.Block, key keys.Key) ([]blocks.Record, error) {
	records, err := c.reader.Open(b, key)
	if err != nil {
		return nil, c.unreadable(err)
	}
	c.opened = b
	return records, nil
}

// awaitBlock waits for block n and its key, until it is clear that they will not come.
// In a same-game match the end of a play is not the round's: there it waits until
// interrupt is true. Time alone must not make it so before a key is overdue.
func (c *cursor) awaitBlock(n uint64, interrupt func(playState) bool) (*blocks.Block, keys.Key, error) {
	p := c.play.Load()
	c.awaited.Store(n)
	defer c.awaited.Store(0)
	for {
		state, changed := p.watch()
		if err := c.ruledOut(state, n, interrupt == nil); err != nil {
			return nil, keys.Key{}, err
		}
		if n <= state.link {
			b, err := p.store.Get(n)
			if err == nil {
				return b, p.supply.Key(n), nil
			}
			if !errors.Is(err, fs.ErrNotExist) && c.ctx.Err() == nil {
				c.match.Logger.Warn("A block in the cache is damaged, and is fetched again.", "error", err)
			}
		}
		if err := c.giveUp(state, n, interrupt); err != nil {
			return nil, keys.Key{}, err
		}
		if !task.Pause(c.ctx, c.untilRecheck(state, n, interrupt != nil), changed) {
			return nil, keys.Key{}, c.stopped()
		}
	}
}

// ruledOut returns why block n must not be read, even if it is there. With only, the play
// is the round's only one, so the host's word on it is final.
func (c *cursor) ruledOut(state playState, n uint64, only bool) error {
	switch l := state.listing; {
	case only && l.Conflict != 0 && n >= l.Conflict:
		return c.incomplete(programme.ConflictProblem(l.Conflict))
	case only && l.RulesOut(n):
		return c.incomplete(programme.WhatIsMissing(c.reader, programme.Stored(l.End), 0))
	case errors.Is(state.err, blocks.ErrConflict):
		return c.unreadable(state.err)
	}
	return nil
}

// giveUp returns why block n is to be waited for no longer.
func (c *cursor) giveUp(state playState, n uint64, interrupt func(playState) bool) error {
	switch end := state.listing.End; {
	case state.err != nil && !state.have.Has(n):
		return c.match.StoreError(state.err)
	case c.match.Programme.Deleted():
		return c.incomplete(fmt.Sprintf("%s %s; missing: block %d to the end", programme.DeletedProblem, programme.Position(c.reader), n))
	case interrupt != nil && interrupt(state):
		return errInterrupted
	case interrupt == nil && end != nil && !programme.Stored(end).Has(n) && c.quiet(state, n):
		return c.incomplete(programme.WhatIsLost(c.reader, end))
	}
	return nil
}

// untilRecheck returns how soon a wait for block n could end although nothing has changed.
func (c *cursor) untilRecheck(state playState, n uint64, interruptible bool) time.Duration {
	switch {
	case n <= state.link && state.have.Has(n): // the store may read it at the next try
		return playoutBuffer
	case state.listing.End == nil && !interruptible:
		return untimed
	}
	return max(playoutBuffer, state.movedAt+c.match.keyPatience()-c.match.Uptime())
}

// quiet reports whether nothing more is coming. The host's word is not enough: a
// player that it cannot hear may still be feeding the spectators.
func (c *cursor) quiet(state playState, n uint64) bool {
	patience := 2 * c.match.keyPatience()
	if state.have.Has(n) {
		patience += c.match.Terms.Lead
	}
	return c.match.Uptime()-max(state.movedAt, state.gainedAt) >= patience
}
