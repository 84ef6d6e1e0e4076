package assets

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

// Serve offers a neighbour our pieces, and sends those that it asks for.
func (x *Exchange) Serve(l *line.Line) {
	if l.Receive(&bulkpb.CallerReceipt{}, line.MaxRequest) != nil {
		return
	}
	if x.session.Role == session.Player {
		l.Refuse(false, "a player serves no assets")
		return
	}
	n := x.neighbours.Caller(l)
	if n == nil {
		return
	}
	leave, ok := n.Admit()
	if !ok {
		l.Refuse(false, "it has too many requests waiting")
		return
	}
	defer leave()
	ctx, cancel := context.WithCancel(n.Context())
	defer cancel()
	context.AfterFunc(ctx, l.Abort)
	flow, s := l.Pace(ctx), &sender{exchange: x, line: l, to: n, wake: task.NewBell()}
	defer flow.Close()
	x.session.Tasks.TryGo(func(context.Context) {
		defer cancel()
		l.ReadReceipts(flow, s.accept)
	})
	if x.session.Role == session.Host {
		s.runInSlot(ctx)
	} else {
		s.run(ctx, func(time.Duration) bool { return true })
	}
}

// A sender is one neighbour's line to our assets.
type sender struct {
	exchange *Exchange
	line     *line.Line
	to       *neighbour.Neighbour
	wake     task.Bell

	offered   []uint64
	offeredAt time.Time
	leave     func() // gives up its place in the budget; nil while nothing is owed

	mu   sync.Mutex
	owed blocks.Set
}

// accept adds to what is owed, unless the caller asks too much, or twice.
func (s *sender) accept(asked line.Want) bool {
	want := asked.Pieces
	s.mu.Lock()
	defer s.mu.Unlock()
	if want.Len() > maxAsked-s.owed.Len() || !want.Intersect(s.owed).Empty() {
		return false
	}
	s.owed = s.owed.Union(want)
	s.wake.Ring()
	return true
}

// next takes the lowest piece that is owed; 0 if none is.
func (s *sender) next() uint64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	number := s.owed.Min()
	s.owed = s.owed.Minus(s.owed.Oldest(1))
	return number
}

// runInSlot is run for the host, which keeps the caller waiting for a slot.
func (s *sender) runInSlot(ctx context.Context) {
	x := s.exchange
	select {
	case x.present <- struct{}{}:
		defer func() { <-x.present }()
	default:
		s.line.Refuse(false, "it has too many requests waiting")
		return
	}
	select {
	case x.slots <- struct{}{}:
		defer func() { <-x.slots }()
	case <-ctx.Done():
		return
	}
	// The check has its own goroutine, since a caller can make one piece last.
	served, cancel := context.WithCancel(ctx)
	defer cancel()
	x.session.Tasks.TryGo(func(context.Context) {
		for wait := slotTime; ; wait = slotIdle {
			select {
			case <-served.Done():
				return
			case <-time.After(wait):
			}
			if len(x.present) > hostSlots {
				s.line.Abort()
				return
			}
		}
	})
	s.run(served, func(idle time.Duration) bool { return idle < slotIdle })
}

// run serves the line until it fails, or stay says that it has been idle too long.
func (s *sender) run(ctx context.Context, stay func(idle time.Duration) bool) {
	defer s.release()
	for activeAt := time.Now(); ctx.Err() == nil; {
		store, replaced := s.exchange.shelf.current()
		var changed <-chan struct{}
		wait := slotIdle
		if store != nil {
			var have blocks.Set
			have, _, changed = store.Pieces()
			if early := offerGap - time.Since(s.offeredAt); early > 0 {
				wait, changed = early, nil
			} else if !s.offer(have) {
				return
			}
			if number := s.next(); number != 0 {
				if !s.give(store, number) {
					return
				}
				activeAt = time.Now()
				continue
			}
		}
		if s.release(); !stay(time.Since(activeAt)) {
			return
		}
		select {
		case <-ctx.Done():
		case <-s.wake:
		case <-changed:
		case <-replaced:
		case <-time.After(wait):
		}
	}
}

// offer tells the caller what we have, if that is news. Pieces are taken lowest
// first, so those are the runs to keep.
func (s *sender) offer(have blocks.Set) bool {
	if ranges := have.Ranges(); len(ranges) > offerRanges {
		have = have.Intersect(blocks.Span(1, ranges[offerRanges-1].Last))
	}
	packed := have.Pack()
	if !s.offeredAt.IsZero() && slices.Equal(packed, s.offered) {
		return true
	}
	s.offered, s.offeredAt = packed, time.Now()
	return s.line.Send(&bulkpb.CalleeAsset{Offer: packed}) == nil
}

func (s *sender) give(store Store, number uint64) bool {
	if s.leave == nil {
		leave, ok := s.exchange.session.Budget.Admit()
		if !ok {
			s.line.Refuse(false, "it has too many requests waiting")
			return false
		}
		done := s.to.Use()
		s.leave = func() {
			leave()
			done()
		}
	}
	data, err := store.Get(number)
	if err != nil {
		s.line.Refuse(false, "it does not have that piece")
		return false
	}
	return s.line.Send(&bulkpb.CalleeAsset{Number: number, Data: data}) == nil
}

func (s *sender) release() {
	if s.leave != nil {
		s.leave()
		s.leave = nil
	}
}
