package feed

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A request on the bulk lane names about fetchBytes, and between fetchLeast and fetchMost blocks.
const (
	fetchBytes = 256 << 10
	fetchLeast = 8
	fetchMost  = 1024
)

// A fetch is a request that a neighbour has not finished answering.
type fetch struct {
	blocks  blocks.Set
	patient bool
	cancel  context.CancelFunc
	// bytes have come since windowAt. It trickles if too few did in the window before.
	bytes    int
	windowAt time.Time
	trickles bool
}

// fillGaps asks neighbours for the blocks up to top that we lack, oldest first.
func (r *receiver) fillGaps(have blocks.Set, top uint64, now time.Time) {
	if r.stopAtLast {
		top = min(top, r.last)
	}
	gaps := blocks.Span(r.floor, top).Minus(have).Minus(r.puller.Asked())
	if need := gaps.Min(); need != r.need {
		r.need, r.needAt, r.stuckAt = need, now, time.Time{}
	}
	if gaps.Empty() {
		return
	}
	open := gaps
	for _, fe := range r.fetches {
		if open = open.Minus(fe.blocks); now.Sub(fe.windowAt) >= line.TrickleTime {
			fe.bytes, fe.windowAt, fe.trickles = 0, now, fe.bytes < line.TrickleBytes
		}
	}
	for p, fe := range r.fetches {
		if fe.trickles && fe.windowAt.Equal(now) && r.supplier(fe.blocks.Intersect(gaps).Min(), now) != nil {
			p.bulkFailed(now, 2*time.Second, time.Minute)
			fe.cancel()
		}
	}
	for !open.Empty() {
		p := r.supplier(open.Min(), now)
		if p == nil || !r.startFetch(p, open, now) {
			break
		}
		open = open.Minus(r.fetches[p].blocks)
	}
	if !open.Has(r.need) || r.supplier(r.need, now) != nil {
		r.stuckAt = time.Time{}
	} else if r.stuckAt.IsZero() {
		r.stuckAt = now
	}
}

// supplier returns an idle neighbour that has block number, or nil. It prefers the
// one that has served fastest, after trying each once. An introducer is asked only
// when no other neighbour has the block, but for those that trickle.
func (r *receiver) supplier(number uint64, now time.Time) *partner {
	var best, lastResort *partner
	var bestPace float64
	others := false
	for p, o := range r.offers {
		pace, barred := p.bulkRecord(now)
		if p.Player || !o.have.Has(number) || barred {
			continue
		}
		busy := r.fetches[p]
		others = others || !p.Introducer && (busy == nil || !busy.trickles && !busy.blocks.Has(number))
		switch {
		case busy != nil:
		case p.Introducer:
			lastResort = p
		case best == nil || pace < bestPace:
			best, bestPace = p, pace
		}
	}
	if !others {
		return lastResort
	}
	return best
}

func (r *receiver) startFetch(p *partner, open blocks.Set, now time.Time) bool {
	f, streams := r.feed, &r.feed.session.Fetches
	if !streams.Take() {
		streams.Yield(now)
		return false
	}
	// Requests shrink towards the end, so that a slow neighbour is not left with much.
	count := min(fetchBytes/max(float64(f.cadence().Size), 1), float64(open.Len()/line.FetchStreams))
	count = min(max(count, fetchLeast), fetchMost)
	ctx, cancel := f.with(p.Neighbour)
	fe := &fetch{blocks: open.Intersect(r.offers[p].have).Oldest(uint64(count)).Abridged(line.MaxRanges, 0), cancel: cancel, windowAt: now}
	fe.patient = p.ID == f.session.Host.ID && now.Sub(r.needAt) < patience && f.session.Role == session.Spectator &&
		(r.link == 0 || r.need+f.cadence().Window() < r.link) // a live block cannot wait
	r.fetches[p] = fe
	started := f.session.Tasks.TryGo(func(context.Context) {
		defer p.Use()()
		if size, whole := r.fetch(ctx, p, fe); whole {
			p.bulkServed(time.Since(now).Seconds() / float64(size))
		} else if fe.patient && ctx.Err() == nil {
			p.bulkBusy(time.Now(), neighbour.SlowTick)
		} else if ctx.Err() == nil {
			p.bulkFailed(time.Now(), 500*time.Millisecond, 30*time.Second)
		}
		cancel()
		r.mu.Lock()
		defer r.mu.Unlock()
		delete(r.fetches, p)
		streams.Release()
		f.wake.Ring()
	})
	if !started {
		streams.Release()
	}
	return true
}

// fetch returns how many bytes came, and whether that was all.
func (r *receiver) fetch(ctx context.Context, p *partner, fe *fetch) (size int, whole bool) {
	l, err := p.Open(ctx, line.Bulk)
	if err != nil {
		return 0, false
	}
	defer l.Abort()
	l.SetPatience(4 * neighbour.Silence) // a capped peer may be serving many; fillGaps leaves a stuck one
	if l.Send(&pb.CallerFetch{Play: r.feed.tag, Blocks: fe.blocks.Pack(), Patient: fe.patient}) != nil {
		return 0, false
	}
	l.SendReceipts(ctx, r.feed.session.Tasks, func(count int) {
		r.mu.Lock()
		defer r.mu.Unlock()
		fe.bytes += count
	})
	for left := fe.blocks; !left.Empty(); {
		b, err := r.receive(p, l, left.Has)
		if err != nil {
			return size, false
		}
		left, size = left.Minus(blocks.Span(b.Number, b.Number)), size+len(b.Bytes())
	}
	return size, true
}
