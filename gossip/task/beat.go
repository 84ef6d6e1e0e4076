package task

import (
	"sync/atomic"
	"time"
)

// Beat is how often a crowded process wakes. Work that comes singly finds the processor's caches
// cold, and costs nearly twice as much. It is also how long QUIC holds back an acknowledgement.
const Beat = 25 * time.Millisecond

// crowdedUntil is in Unix nanoseconds. It is the whole process's, as sleeping is.
var crowdedUntil atomic.Int64

// KeepBeat has [Pause] and [Loop] end their waits on the beat, for the next second.
func KeepBeat(now time.Time) { crowdedUntil.Store(now.Add(time.Second).UnixNano()) }

// UntilBeat returns how long after t the next beat is.
func UntilBeat(t time.Time) time.Duration { return Beat - time.Duration(t.UnixNano())%Beat }

// onBeat lengthens a wait, by a beat at most. A short one paces something, and is left alone.
func onBeat(d time.Duration) time.Duration {
	now := time.Now()
	if left := time.Duration(crowdedUntil.Load() - now.UnixNano()); left <= 0 || left > time.Second || d < Beat || d > time.Minute {
		return d
	}
	return d + UntilBeat(now.Add(d))
}
