package meter

import (
	"math"
	"time"
)

// Takes returns how long an amount takes at some rate a second. It is at most some days, so
// sums of it cannot overflow.
func Takes(amount, rate float64) time.Duration {
	return time.Duration(min(amount/rate, 1e6) * float64(time.Second))
}

// A Rate is how much has lately been counted in a second.
type Rate struct {
	// Memory is about how long something counts.
	Memory time.Duration

	rate float64
	at   time.Time
}

// Add counts an amount.
func (r *Rate) Add(amount float64, now time.Time) {
	r.rate, r.at = r.At(now)+amount/r.Memory.Seconds(), now
}

// At returns the rate at a time that is not before the last [Rate.Add].
func (r *Rate) At(now time.Time) float64 {
	return r.rate * math.Exp(-float64(now.Sub(r.at))/float64(r.Memory))
}
