package gossip

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/task"
)

// A giving is one neighbour's line to our assets.
type giving struct {
	swarm *Swarm
	line  *Line
	to    *neighbour
	wake  task.Bell

	offered   []uint64
	offeredAt time.Time
	leave     func() // gives up its place in the budget; nil while nothing is owed

	mu   sync.Mutex
	owed blocks.Set
}

// accept adds to what is owed, unless the caller asks too much, or twice.
func (g *giving) accept(want blocks.Set) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if want.Len() > maxAsked-g.owed.Len() || !want.Intersect(g.owed).Empty() {
		return false
	}
	g.owed = g.owed.Union(want)
	g.wake.Ring()
	return true
}

// next takes the lowest piece that is owed; 0 if none is.
func (g *giving) next() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	number := g.owed.Min()
	g.owed = g.owed.Minus(g.owed.Oldest(1))
	return number
}

// runSeated is run for the host, which keeps the caller waiting for a seat.
func (g *giving) runSeated(ctx context.Context, s *seats) {
	select {
	case s.present <- struct{}{}:
		defer func() { <-s.present }()
	default:
		g.line.Refuse(false, "it has too many requests waiting")
		return
	}
	select {
	case s.taken <- struct{}{}:
		defer func() { <-s.taken }()
	case <-ctx.Done():
		return
	}
	// The check has its own goroutine, since a caller can make one piece last.
	seated, cancel := context.WithCancel(ctx)
	defer cancel()
	g.swarm.match.tasks.TryGo(func(context.Context) {
		for wait := seatTime; ; wait = seatIdle {
			select {
			case <-seated.Done():
				return
			case <-time.After(wait):
			}
			if len(s.present) > hostSeats {
				g.line.abort()
				return
			}
		}
	})
	g.run(seated, func(idle time.Duration) bool { return idle < seatIdle })
}

// run serves the line until it fails, or stay says that it has been idle too long.
func (g *giving) run(ctx context.Context, stay func(idle time.Duration) bool) {
	defer g.rest()
	for activeAt := time.Now(); ctx.Err() == nil; {
		store, replaced := g.swarm.match.assets.current()
		var changed <-chan struct{}
		wait := seatIdle
		if store != nil {
			var have blocks.Set
			have, _, changed = store.Pieces()
			if early := offerGap - time.Since(g.offeredAt); early > 0 {
				wait, changed = early, nil
			} else if !g.offer(have) {
				return
			}
			if number := g.next(); number != 0 {
				if !g.give(store, number) {
					return
				}
				activeAt = time.Now()
				continue
			}
		}
		if g.rest(); !stay(time.Since(activeAt)) {
			return
		}
		select {
		case <-ctx.Done():
		case <-g.wake:
		case <-changed:
		case <-replaced:
		case <-time.After(wait):
		}
	}
}

// offer tells the caller what we have, if that is news. Pieces are taken lowest
// first, so those are the runs to keep.
func (g *giving) offer(have blocks.Set) bool {
	if ranges := have.Ranges(); len(ranges) > offerRanges {
		have = have.Intersect(blocks.Span(1, ranges[offerRanges-1].Last))
	}
	packed := have.Pack()
	if !g.offeredAt.IsZero() && slices.Equal(packed, g.offered) {
		return true
	}
	g.offered, g.offeredAt = packed, time.Now()
	return g.line.Send(&bulkpb.CalleeAsset{Offer: packed}) == nil
}

func (g *giving) give(store AssetStore, number uint64) bool {
	if g.leave == nil {
		var ok bool
		if g.leave, ok = g.swarm.node.budget.Admit(); !ok {
			g.line.Refuse(false, "it has too many requests waiting")
			return false
		}
		g.to.busy.Add(1)
	}
	data, err := store.Get(number)
	if err != nil {
		g.line.Refuse(false, "it does not have that piece")
		return false
	}
	return g.line.Send(&bulkpb.CalleeAsset{Number: number, Data: data}) == nil
}

func (g *giving) rest() {
	if g.leave != nil {
		g.leave()
		g.to.busy.Add(-1)
		g.leave = nil
	}
}
