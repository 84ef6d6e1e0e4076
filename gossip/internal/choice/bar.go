package choice

import "time"

// A Bar keeps a peer that has failed us from being asked again, for twice as long
// after each failure in a row. The zero value bars nothing.
type Bar struct {
	until    time.Time
	failures int
}

// Fail bars the peer for first, doubled for each earlier failure, up to most.
func (b *Bar) Fail(now time.Time, first, most time.Duration) {
	b.until = now.Add(min(first<<min(b.failures, 16), most))
	b.failures++
}

// Rest bars the peer for a time without counting a failure.
func (b *Bar) Rest(now time.Time, d time.Duration) { b.until = later(b.until, now.Add(d)) }

// Failures returns how many there have been in a row.
func (b *Bar) Failures() int { return b.failures }

// Holds reports whether the peer is barred at now.
func (b *Bar) Holds(now time.Time) bool { return now.Before(b.until) }

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
