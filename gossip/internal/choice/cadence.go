package choice

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// A Cadence is how a play's blocks come: one each Interval, and a Lead before they are needed.
type Cadence struct{ Interval, Lead time.Duration }

// Parcel returns the blocks that travel with block n, so that short ones cost no more talk than long ones.
func (c Cadence) Parcel(n uint64) blocks.Set {
	count := min(max(uint64(min(time.Second, c.Lead/8)/c.Interval), 1), MostAsked)
	first := (max(n, 1)-1)/count*count + 1
	return blocks.Span(first, first+count-1)
}

// Window returns how many of the newest blocks are offered: those of a lead, and a few that are late.
func (c Cadence) Window() uint64 { return uint64(3*c.Lead/2/c.Interval) + 2 }

// Dues returns a function that says when each key is, given the time of one.
func (c Cadence) Dues(link uint64, at time.Time) func(n uint64) time.Time {
	return func(n uint64) time.Time { return at.Add(time.Duration(int64(n-link)) * c.Interval) }
}
