package upload

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"
)

const (
	// receiptTimeout is how long a peer may leave the window full.
	receiptTimeout = 10 * time.Second
	// A window is kept for keepWindow, through a pause or for the same peer's next transfer.
	keepWindow = 2 * time.Second
	maxMarks   = 1024
	// timerGrain is too short to sleep for.
	timerGrain = time.Millisecond
)

var errNoReceipt = errors.New("the peer has stopped reading")

// A Flow is one bulk transfer, which takes turns in its budget and keeps within a
// window that the peer's receipts move. One goroutine may write while another
// reports receipts.
type Flow struct {
	budget *Budget
	peer   string
	moved  chan struct{}
	// live says that it carries live blocks, which it has been granted.
	live atomic.Bool

	mu             sync.Mutex
	window         window
	sent, received uint64
	marks          []mark // of the writes that have not wholly been received
	nextAt         time.Time
	closed         bool
}

// A mark is one write: the offset after it, its time, and what had been received by then.
type mark struct {
	end, received uint64
	at            time.Time
}

type keptWindow struct {
	window
	at time.Time
}

// Flow starts a transfer to a peer. It must be closed.
func (b *Budget) Flow(peer string) *Flow {
	b.mu.Lock()
	defer b.mu.Unlock()
	f := &Flow{budget: b, peer: peer, moved: make(chan struct{}, 1), window: window{size: b.uplink.firstWindow(time.Now())}}
	if kept, ok := b.windows[peer]; ok && time.Since(kept.at) < keepWindow {
		f.window = kept.window
	}
	delete(b.windows, peer)
	return f
}

// Close ends the transfer.
func (f *Flow) Close() {
	f.mu.Lock()
	kept := keptWindow{f.window, time.Now()}
	f.closed = true
	f.mu.Unlock()
	b := f.budget
	b.mu.Lock()
	defer b.mu.Unlock()
	b.uplink.drop(f, kept.at)
	for peer, old := range b.windows {
		if kept.at.Sub(old.at) >= keepWindow {
			delete(b.windows, peer)
		}
	}
	if len(b.windows) < bulkStreams+bulkWaiting {
		b.windows[f.peer] = kept
	}
}

// Write passes p to write in slices, each when the window and the budget allow.
func (f *Flow) Write(ctx context.Context, p []byte, write func([]byte) error) error {
	for len(p) > 0 {
		n, err := f.awaitRoom(ctx, len(p))
		if err != nil {
			return err
		}
		send := func() error {
			f.mark(n)
			return write(p[:n])
		}
		if !f.live.Load() {
			err = f.budget.Bulk(ctx, n, send)
		} else if err = f.budget.Live(ctx, n); err == nil {
			err = send()
		}
		if err != nil {
			return err
		}
		p = p[n:]
	}
	return nil
}

// awaitRoom returns how many of want bytes may go now.
func (f *Flow) awaitRoom(ctx context.Context, want int) (int, error) {
	for {
		f.mu.Lock()
		if f.sent > 0 && f.sent == f.received && time.Since(f.nextAt) > keepWindow {
			f.window = window{size: f.budget.firstWindow()}
		}
		n, wait := min(want, f.window.room(time.Now(), f.sent-f.received)), time.Until(f.nextAt)
		f.mu.Unlock()
		full := n == 0
		if full {
			wait = receiptTimeout
		} else if wait < timerGrain {
			return n, nil
		}
		select {
		case <-ctx.Done():
			return 0, ctx.Err()
		case <-f.moved:
		case <-time.After(wait):
			if full {
				return 0, errNoReceipt
			}
		}
	}
}

func (f *Flow) mark(n int) {
	f.mu.Lock()
	defer f.mu.Unlock()
	now := time.Now()
	if f.sent += uint64(n); len(f.marks) < maxMarks {
		f.marks = append(f.marks, mark{received: f.received, at: now})
	}
	f.marks[len(f.marks)-1].end = f.sent
	f.budget.sent(f, n, now)
	if f.nextAt.Before(now) {
		f.nextAt = now
	}
	f.nextAt = f.nextAt.Add(f.window.spacing(n))
}

// Received takes the peer's word for how many bytes have come in all. It reports
// whether that is news, and can be true.
func (f *Flow) Received(total uint64) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if total <= f.received || total > f.sent {
		return false
	}
	for f.marks[0].end < total {
		f.marks = f.marks[1:]
	}
	now, last := time.Now(), f.marks[0]
	if last.end == total {
		f.marks = f.marks[1:]
	}
	if !f.closed {
		f.window.sample(now, now.Sub(last.at), total-last.received, f.budget.delivered(f, total-f.received, now))
	}
	f.received = total
	select {
	case f.moved <- struct{}{}:
	default:
	}
	return true
}
