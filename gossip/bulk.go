package gossip

import (
	"context"
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// This file is the bulk lane, on which a spectator fills its gaps.

const (
	// fetchStreams is how many neighbours a node catches up from at once.
	fetchStreams = 3
	// A request names about fetchBytes, and between fetchLeast and fetchMost blocks.
	fetchBytes = 256 << 10
	fetchLeast = 8
	fetchMost  = 1024
	// A fetch that brings under trickleBytes in trickleTime is given up, if another
	// neighbour can serve it.
	trickleBytes = 8 << 10
	trickleTime  = 900 * time.Millisecond
)

var errFlood = errors.New("a flood of messages")

// A fetch is a request that a neighbour has not finished answering.
type fetch struct {
	blocks blocks.Set
	cancel context.CancelFunc
	// bytes have come since windowAt.
	bytes    int
	windowAt time.Time
}

// tendGaps asks neighbours for the blocks below our highest that we lack, oldest first.
func (f *Feed) tendGaps(now time.Time) {
	have := f.gate.have()
	gaps := blocks.Span(f.floor, f.ceiling(have)).Minus(have)
	if need := gaps.Min(); need != f.need {
		f.need, f.stuckAt = need, time.Time{}
		f.tellAll()
	}
	if gaps.Empty() {
		return
	}
	open := gaps
	for n, fe := range f.fetches {
		open = open.Minus(fe.blocks)
		if now.Sub(fe.windowAt) < trickleTime {
			continue
		}
		if other := f.supplier(fe.blocks.Intersect(gaps).Min(), now); fe.bytes < trickleBytes && other != nil {
			n.bulkBar.Fail(now, 2*time.Second, time.Minute)
			fe.cancel()
		}
		fe.bytes, fe.windowAt = 0, now
	}
	for !open.Empty() {
		n := f.supplier(open.Min(), now)
		if n == nil || !f.startFetch(n, open, now) {
			break
		}
		open = open.Minus(f.fetches[n].blocks)
	}
	if !open.Has(f.need) || f.supplier(f.need, now) != nil {
		f.stuckAt = time.Time{}
	} else if f.stuckAt.IsZero() {
		f.stuckAt = now
	}
}

// supplier returns an idle neighbour that has block number, or nil. It prefers the
// one that has served fastest, after trying each once. An introducer is asked only
// when no other neighbour, idle or not, has the block.
func (f *Feed) supplier(number uint64, now time.Time) *neighbour {
	var best, lastResort *neighbour
	others := false
	for n, v := range f.views {
		if n.player || !v.have.Has(number) || n.bulkBar.Holds(now) {
			continue
		}
		others = others || !n.introducer && (f.fetches[n] == nil || !f.fetches[n].blocks.Has(number))
		switch {
		case f.fetches[n] != nil:
		case n.introducer:
			lastResort = n
		case best == nil || n.secondsPerByte < best.secondsPerByte:
			best = n
		}
	}
	if !others {
		return lastResort
	}
	return best
}

func (f *Feed) startFetch(n *neighbour, open blocks.Set, now time.Time) bool {
	s := f.swarm
	select {
	case s.node.fetches <- struct{}{}:
	default:
		s.match.assets.yield(now)
		return false
	}
	// Requests shrink towards the end, so that a slow neighbour is not left with much.
	count := min(fetchBytes/max(f.rate*f.play.Interval.Seconds(), 1), float64(open.Len()/fetchStreams))
	count = min(max(count, fetchLeast), fetchMost)
	ctx, cancel := f.with(n)
	fe := &fetch{blocks: open.Intersect(f.views[n].have).Oldest(uint64(count)).Abridged(maxRanges, 0), cancel: cancel, windowAt: now}
	f.fetches[n] = fe
	if !s.match.tasks.TryGo(func(context.Context) { f.fetch(ctx, n, fe) }) {
		<-s.node.fetches
	}
	return true
}

func (f *Feed) fetch(ctx context.Context, n *neighbour, fe *fetch) {
	s := f.swarm
	began, left, size := time.Now(), fe.blocks, 0
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if left.Empty() {
			n.bulkBar, n.secondsPerByte = choice.Bar{}, time.Since(began).Seconds()/float64(size)
		} else if ctx.Err() == nil {
			n.bulkBar.Fail(time.Now(), 500*time.Millisecond, 30*time.Second)
		}
		fe.cancel()
		delete(f.fetches, n)
		<-s.node.fetches
		s.wake.Ring()
	}()
	l, err := s.match.open(ctx, n.conn(), laneBulk, s.channel)
	if err != nil {
		return
	}
	defer l.abort()
	l.source.patience = 4 * silence // a capped peer may be serving many; a stuck one is left above
	if l.Send(&pb.CallerFetch{Play: f.tag, Blocks: fe.blocks.Pack()}) != nil {
		return
	}
	s.sendReceipts(ctx, l, func(count int) {
		s.mu.Lock()
		defer s.mu.Unlock()
		fe.bytes += count
	})
	for !left.Empty() {
		b, err := f.receive(n, l, left.Has)
		if err != nil {
			return
		}
		left, size = left.Minus(blocks.Span(b.Number, b.Number)), size+len(b.Bytes())
	}
}

// serveBulk sends a neighbour those of the blocks it asks for that we have.
func (s *Swarm) serveBulk(_ context.Context, l *Line) {
	var request pb.CallerFetch
	if l.Receive(&request, maxHello) != nil {
		return
	}
	wanted, err := blocks.UnpackSet(request.Blocks)
	if err != nil {
		_ = l.Blame(err)
		return
	}
	if s.role == Player {
		l.Refuse(false, "it serves no catch-up")
		return
	}
	f, n := s.asked(l, request.Play)
	if f == nil {
		return
	}
	// One neighbour cannot take all the places.
	leave, ok := s.node.budget.Admit()
	if ok {
		defer leave()
		defer n.served.Add(-1)
		ok = n.served.Add(1) <= fetchStreams+1
	}
	if !ok {
		l.Refuse(false, "it has too many requests waiting")
		return
	}
	ctx, cancel := f.with(n)
	defer cancel()
	defer context.AfterFunc(ctx, l.abort)()
	flow := s.node.pace(ctx, l)
	defer flow.Close()
	s.match.tasks.TryGo(func(context.Context) { readReceipts(l, flow, func(blocks.Set) bool { return false }) })
	for _, r := range wanted.Intersect(f.gate.have()).Oldest(fetchMost).Ranges() {
		for number := r.First; number <= r.Last; number++ {
			if _, err := f.send(l, number, nil); err != nil {
				return
			}
		}
	}
}
