package feed

import (
	"context"
	"math"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A pullLane is kept to each neighbour that has been asked, since opening one costs several asks.
type pullLane struct {
	asks   chan choice.Ask[*partner]
	cancel context.CancelFunc
}

// pulls reports whether live blocks are asked for one by one, and not taken from a parent.
func (r *receiver) pulls(now time.Time) bool {
	if !r.feed.cadence().Heavy && !r.treeFailed(now) {
		return false
	}
	// One that shares nothing makes no offers either.
	offering := len(r.offers) == 0
	for p := range r.offers {
		// Anybody can say that it is a player.
		if !p.Shares && (p.Introducer || p.Player && (r.parent.Current() == p || now.Sub(r.keyDue) > keyOverdue)) {
			return false
		}
		offering = offering || p.Shares
	}
	return offering
}

func (r *receiver) treeFailed(now time.Time) bool {
	return r.tree.Failed(now) && r.feed.cadence().Rate >= choice.LeastRate && r.feed.lead >= choice.LeastLead
}

// dues returns a function that says when each key is expected.
func (r *receiver) dues() func(uint64) time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.feed.cadence().Dues(r.link, r.linkAt)
}

// firstLive returns the oldest block that is pulled. Those that were nearly due when we came,
// or are long overdue, are catch-up.
func (r *receiver) firstLive(now time.Time) uint64 {
	from := now.Add(-r.feed.lead)
	if from.Before(r.liveFrom) {
		from = r.liveFrom
	}
	return r.feed.cadence().Reach(r.link, from.Sub(r.linkAt))
}

// pull asks for the live blocks up to last that we lack, and reports whether any is on offer.
func (r *receiver) pull(have blocks.Set, last uint64, now time.Time) bool {
	f, last := r.feed, min(last, r.feed.play.MaxNumber())
	need, old := r.liveNeed(have, last, now)
	plan := r.puller.Plan(need, now)
	for _, p := range plan.Drop {
		r.closeLane(p)
	}
	unwanted := old.Union(blocks.Span(last+1, f.play.MaxNumber())).Minus(need.Blocks)
	f.news.setAppetite(appetite{r.puller.Asked().Union(unwanted), r.puller.Pending(), plan.Enough}, plan.Decline)
	for _, ask := range plan.Asks {
		r.lane(ask.From).asks <- ask
	}
	if plan.Starved {
		f.set.channel.Neighbours.SeekHelp(now)
	} else if plan.Leans {
		f.set.channel.Neighbours.Lean(now)
	}
	f.set.channel.Neighbours.Feed(f.cadence().Rate, plan.Slow, plan.Strained, now)
	return !need.Blocks.Empty() || !r.puller.Asked().Empty()
}

// liveNeed returns the blocks up to last that are to be pulled, and those that are too old for it.
func (r *receiver) liveNeed(have blocks.Set, last uint64, now time.Time) (need choice.Need, old blocks.Set) {
	cadence, first, overdueAt := r.feed.cadence(), r.firstLive(now), r.keyDue.Add(keyOverdue)
	top, atHand := r.puller.Top(now)
	// Neighbours that all lag say nothing of the blocks whose keys are near.
	if near := r.feed.lead/3 + min(now.Sub(r.linkAt), 0); near >= cadence.Step() && now.Before(overdueAt) {
		top = max(top, min(cadence.Reach(r.link, near), r.last))
	}
	if top = min(top, last); r.floor != math.MaxUint64 { // a leg may begin in the middle of a lead
		first = max(first, min(r.floor, top))
	}
	need = choice.Need{Blocks: blocks.Span(first, top).Minus(have), Due: cadence.Dues(r.link, r.linkAt), Queue: r.feed.session.Budget.Queue()}
	believed, newest := top, min(atHand, top)
	if claim, ok := r.witness.Claim(r.puller); ok {
		believed, newest = min(claim, last), min(claim, last)
	}
	// Catch-up begins below our highest. And until a key has come, we may take a play for far shorter than it is.
	stuck := now.After(overdueAt) && top > have.Max()
	if believed < first && believed > have.Max() {
		need, stuck = need.Only(believed, now), true
	} else if (r.link == 0 || now.After(overdueAt)) && newest > max(first+2*cadence.Window(), have.Max()) {
		need, stuck, believed = need.Only(newest, now), true, newest
	}
	r.witness.Judge(r.puller, stuck, have.Max(), believed, now)
	return need, blocks.Span(1, min(first-1, max(top, have.Max())))
}

func (r *receiver) closeLane(p *partner) {
	if lane := r.lanes[p]; lane != nil {
		lane.cancel()
		delete(r.lanes, p)
	}
}

// stopPulling closes the lanes on which nothing is coming.
func (r *receiver) stopPulling() {
	if r.puller.Asked().Empty() {
		for p := range r.lanes {
			r.closeLane(p)
		}
	}
}

// lane returns one that has room for an ask, since the puller has one at a time for each neighbour.
func (r *receiver) lane(p *partner) *pullLane {
	if lane := r.lanes[p]; lane != nil {
		return lane
	}
	f := r.feed
	ctx, cancel := f.with(p.Neighbour)
	lane := &pullLane{make(chan choice.Ask[*partner], 1), cancel}
	r.lanes[p] = lane
	f.session.Tasks.TryGo(func(context.Context) {
		r.converse(ctx, p, lane)
		r.onLane(p, lane, func(now time.Time) {
			r.puller.Failed(p, now)
			r.closeLane(p)
		})
		f.wake.Ring()
	})
	return lane
}

// onLane records something under the lock, unless the lane has been given up.
func (r *receiver) onLane(p *partner, lane *pullLane, record func(now time.Time)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.lanes[p] == lane {
		record(time.Now())
	}
}

// converse passes asks on, until the lane fails or is given up.
func (r *receiver) converse(ctx context.Context, p *partner, lane *pullLane) {
	l, err := p.Open(ctx, line.Pull)
	if err != nil {
		return
	}
	defer l.Abort()
	l.SetPatience(0) // the puller gives up an answer that has stopped
	if l.Queue(&pb.CallerFetch{Play: r.feed.tag}) != nil {
		return
	}
	receipts := l.SendReceipts(ctx, r.feed.session.Tasks, func(count int) {
		r.onLane(p, lane, func(now time.Time) { r.puller.Progress(p, count, now) })
	})
	for receipts.Spare(); ; {
		select {
		case <-ctx.Done():
			return
		case ask := <-lane.asks:
			receipts.Ask(line.Want{Pieces: ask.Blocks, Within: ask.Within, Urgent: ask.Urgent})
			if r.takeAnswer(p, lane, l, ask.Blocks) != nil {
				return
			}
			r.feed.wake.Ring()
		}
	}
}

func (r *receiver) takeAnswer(p *partner, lane *pullLane, l *line.Line, asked blocks.Set) error {
	var grant bulkpb.CalleeGrant
	if err := l.Receive(&grant, line.MaxRequest); err != nil {
		return err
	}
	if grant.Count == 0 {
		r.onLane(p, lane, func(now time.Time) { r.puller.Refused(p, time.Duration(grant.RetryMs)*time.Millisecond, now) })
		return nil
	}
	defer p.Use()()
	coming := asked.Oldest(uint64(grant.Count))
	r.onLane(p, lane, func(time.Time) { r.puller.Granted(p, coming, int(grant.Size)) })
	for ; !coming.Empty(); coming = coming.Minus(coming.Oldest(1)) {
		if _, err := r.receive(p, l, coming.Oldest(1).Has); err != nil {
			return err
		}
	}
	r.onLane(p, lane, func(now time.Time) { r.puller.Served(p, now) })
	return nil
}
