package task

import (
	"context"
	"sync/atomic"
	"time"
)

// BeatGap is how often a crowded node wakes. Work that comes singly finds the processor's caches
// cold, and costs nearly twice as much. It is also how long QUIC holds back an acknowledgement.
const BeatGap = 25 * time.Millisecond

// A Beat gathers the waits of one node while that is crowded. The zero value is not being kept.
// It is safe for concurrent use.
type Beat struct {
	until atomic.Int64 // in Unix nanoseconds
}

type beatKey struct{}

// Context returns one that never ends. Under it, [Pause] and each [Chore] follow the beat.
func (b *Beat) Context() context.Context {
	return context.WithValue(context.Background(), beatKey{}, b)
}

// beatOf returns nil if ctx follows none.
func beatOf(ctx context.Context) *Beat {
	b, _ := ctx.Value(beatKey{}).(*Beat)
	return b
}

// Keep has waits end on the beat, for the next second.
func (b *Beat) Keep(now time.Time) { b.until.Store(now.Add(time.Second).UnixNano()) }

// UntilBeat returns how long after t the next beat is.
func UntilBeat(t time.Time) time.Duration { return BeatGap - time.Duration(t.UnixNano())%BeatGap }

// lengthen adds a beat at most to a wait. A short one paces something, and is left alone.
func (b *Beat) lengthen(d time.Duration) time.Duration {
	if b == nil || d < BeatGap || d > time.Minute {
		return d
	}
	now := time.Now()
	if left := time.Duration(b.until.Load() - now.UnixNano()); left <= 0 || left > time.Second {
		return d
	}
	return d + UntilBeat(now.Add(d))
}
