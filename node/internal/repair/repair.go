package repair

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
)

const (
	// Batch is the most blocks that are asked for and not yet received.
	Batch = 64
	// A request that brings nothing is repeated after firstRetry, and then twice
	// as long each time, up to lastRetry.
	firstRetry = 2 * time.Second
	lastRetry  = 30 * time.Second
)

// A Tracker follows the requests on one connection. The zero value is ready to use.
type Tracker struct {
	asked   blocks.Set
	movedAt time.Duration // when asked last grew or shrank
	wait    time.Duration
}

// Arriving says that part of a block has come. A large one takes longer than a request waits.
func (t *Tracker) Arriving(block uint64, now time.Duration) {
	if t.asked.Has(block) {
		t.movedAt = now
	}
}

// Want returns the blocks to ask for now, oldest first, given all that are missing.
// With again, they have been asked for before.
func (t *Tracker) Want(missing blocks.Set, now time.Duration) (want blocks.Set, again bool) {
	open := t.asked.Intersect(missing)
	if open.Len() < t.asked.Len() || open.Empty() {
		t.movedAt, t.wait = now, firstRetry
	}
	t.asked = open
	if !open.Empty() && now-t.movedAt >= t.wait {
		t.movedAt, t.wait = now, min(2*t.wait, lastRetry)
		return open, true
	}
	// Topping up at the half keeps the line full without a request for each block.
	if open.Len() <= Batch/2 {
		want = missing.Minus(open).Oldest(Batch - open.Len())
		t.asked = open.Union(want)
	}
	return want, false
}
