package view

import (
	"slices"
	"time"
)

// The keys of paceIntervals set the pace. The earliest of them wins, so one late key
// changes nothing and a lasting change is followed.
const paceIntervals = 5

// An origin is when a play began, by its recent keys.
type origin struct {
	samples []time.Duration // the earliest of each interval
	from    time.Duration   // the play time at which the last of those began
}

// add takes in that the key of a block with some time came at an uptime, and returns the origin.
func (o *origin) add(came, at, interval time.Duration) time.Duration {
	// A light game's blocks may be a little under an interval apart.
	if last := len(o.samples) - 1; last >= 0 && at-o.from < interval*9/10 {
		o.samples[last] = min(o.samples[last], came-at)
	} else {
		o.samples, o.from = append(o.samples[max(len(o.samples)+1-paceIntervals, 0):], came-at), at
	}
	return slices.Min(o.samples)
}
