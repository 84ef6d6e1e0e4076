package feed

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// busyBytes of an unfinished block show that a parent is really sending.
const busyBytes = 4 << 10

// chooseParent takes a new parent if the old one is failing.
func (r *receiver) chooseParent(have blocks.Set, now time.Time) {
	f := r.feed
	p, ok := r.parent.Pick(now)
	if !ok {
		return
	}
	if r.unsubscribe != nil {
		r.unsubscribe()
	}
	request := &pb.ChildSubscribe{Play: f.tag, From: have.Max() + 1, Urgent: r.parent.Urgent(now)}
	if request.Urgent {
		r.tree.Crowded(now)
	}
	if top := r.offers[p].have.Max(); request.From == 1 && r.rewind > 0 && top >= liveBacklog {
		request.From = max(f.cadence().Reach(top, -r.rewind), 2)
	} else {
		request.From = max(request.From, min(r.floor, top))
	}
	ctx, cancel := f.with(p.Neighbour)
	r.unsubscribe = cancel
	done := p.Use()
	f.session.Tasks.TryGo(func(context.Context) {
		defer done()
		defer cancel()
		r.subscribe(ctx, p, request)
		r.mu.Lock()
		defer r.mu.Unlock()
		if ctx.Err() == nil {
			r.parent.Lost(p, time.Now())
			f.wake.Ring()
		}
	})
	f.session.Ledger.Count(func(s *ledger.Stats) { s.ParentChanges++ })
}

func (r *receiver) leaveParent() {
	if r.unsubscribe != nil {
		r.unsubscribe()
		r.unsubscribe = nil
		r.parent.Leave()
	}
}

// subscribe takes each new block from p on the live lane, until either end gives up.
func (r *receiver) subscribe(ctx context.Context, p *partner, request *pb.ChildSubscribe) {
	l, err := p.Open(ctx, line.Live)
	if err != nil {
		return
	}
	defer l.Abort()
	unfinished := 0
	l.SetPatience(0) // silence is judged on the mesh lane
	l.OnRead(func(count int) {
		if unfinished += count; unfinished >= busyBytes {
			unfinished = 0
			r.mu.Lock()
			defer r.mu.Unlock()
			r.parent.Busy(time.Now())
		}
	})
	if l.Send(request) != nil {
		return
	}
	for next := request.From; ; unfinished = 0 {
		b, err := r.receive(p, l, func(number uint64) bool { return number >= next })
		if err != nil {
			return
		}
		next = b.Number + 1
	}
}
