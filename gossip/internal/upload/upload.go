package upload

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/time/rate"
)

const (
	// Turn is the most that a transfer sends before it lets another go.
	Turn = 16 << 10
	// bulkStreams transfers send at once, and bulkWaiting more wait for a turn.
	bulkStreams = 3
	bulkWaiting = 64
	// longestTurn is how long a peer that does not read can keep others waiting.
	longestTurn = 250 * time.Millisecond
	// longestYield is how long one turn of catch-up waits for live blocks.
	longestYield = 500 * time.Millisecond
	// liveShare is the part of an uplink that children may be promised. The rest is
	// for headers, keys and catch-up.
	liveShare = 0.8
)

// A Budget is one node's uplink. It is safe for concurrent use.
type Budget struct {
	limiter   *rate.Limiter // nil without a cap
	turns     chan struct{}
	queue     chan struct{}
	seemsThin func() bool
	servedAt  atomic.Pointer[time.Time] // when the last bulk transfer ended

	mu       sync.Mutex
	uplink   uplink
	promises int
	windows  map[string]keptWindow
}

// New returns a budget of some bytes a second; 0 is no cap. seemsThin is asked until something
// has been sent.
func New(bytesPerSecond int64, seemsThin func() bool) *Budget {
	b := &Budget{turns: make(chan struct{}, bulkStreams), queue: make(chan struct{}, bulkStreams+bulkWaiting), seemsThin: seemsThin}
	b.windows, b.uplink = map[string]keptWindow{}, newUplink(float64(bytesPerSecond))
	if bytesPerSecond > 0 {
		b.limiter = rate.NewLimiter(rate.Limit(bytesPerSecond), max(2*Turn, int(bytesPerSecond/4)))
	}
	return b
}

// Live waits until n bytes, at most a Turn, of a live block may be sent.
func (b *Budget) Live(ctx context.Context, n int) error {
	if b.limiter == nil {
		return nil
	}
	return b.limiter.WaitN(ctx, n)
}

// Admit takes a place for a bulk transfer, or returns false if all are taken.
func (b *Budget) Admit() (leave func(), ok bool) {
	select {
	case b.queue <- struct{}{}:
		return func() {
			b.servedAt.Store(new(time.Now()))
			<-b.queue
		}, true
	default:
		return nil, false
	}
}

// Serving reports whether a bulk transfer is under way, or has ended within some time.
func (b *Budget) Serving(within time.Duration) bool {
	at := b.servedAt.Load()
	return len(b.queue) > 0 || at != nil && time.Since(*at) < within
}

// Bulk waits for a turn in which n bytes, at most a Turn, may be sent, and calls
// send. It leaves half of the bucket to live blocks, and gives way while they fill the uplink.
func (b *Budget) Bulk(ctx context.Context, n int, send func() error) error {
	if full := b.Full(); full > 0 {
		select {
		case <-time.After(min(full, longestYield)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	endTurn := sync.OnceFunc(func() { <-b.turns })
	select {
	case b.turns <- struct{}{}:
		defer endTurn()
	case <-ctx.Done():
		return ctx.Err()
	}
	for b.limiter != nil {
		short := float64(b.limiter.Burst()/2+n) - b.limiter.Tokens()
		if short < 1 && b.limiter.AllowN(time.Now(), n) {
			break
		}
		select {
		case <-time.After(time.Millisecond + time.Duration(short/float64(b.limiter.Limit())*float64(time.Second))):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer time.AfterFunc(longestTurn, endTurn).Stop()
	return send()
}

// A Promise is one child's part of the budget. The zero value promises nothing.
type Promise struct {
	rate float64
	made bool
}

// Promise sets p to a rate in bytes a second, and reports whether that fits under the cap.
// With least, a sole promise fits in any case: the cap then paces it.
func (b *Budget) Promise(p *Promise, bytesPerSecond float64, least bool) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !p.made {
		p.made = true
		b.promises++
	}
	b.uplink.promised += bytesPerSecond - p.rate
	p.rate = bytesPerSecond
	return b.limiter == nil || least && b.promises == 1 || b.uplink.fits(b.uplink.cap)
}

// Release ends a promise.
func (b *Budget) Release(p *Promise) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if p.made {
		b.uplink.promised -= p.rate
		b.promises--
	}
	*p = Promise{}
}
