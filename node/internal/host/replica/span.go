package replica

import (
	"math"
	"time"
)

// This file is when a play was recorded.

// HearAge takes a player's word on how many milliseconds ago the play began. 0 says nothing.
func (c *Copy) HearAge(ms uint64) {
	if ms > 0 {
		c.saidBegan.Store(new(c.Uptime() - time.Duration(min(ms, math.MaxUint32))*time.Millisecond))
	}
}

// saidAge returns how long ago the play began by its player's word, or 0.
func (c *Copy) saidAge() time.Duration {
	if began := c.saidBegan.Load(); began != nil {
		return c.Uptime() - *began
	}
	return 0
}

// agedFor returns how long ago the play began, as far as its blocks' ages tell.
func (c *Copy) agedFor() time.Duration {
	loaded := c.Uptime() - c.LoadedAt
	if b, err := c.Store.Get(c.Store.Have().Max()); err == nil {
		return max(loaded, c.Age(b.Number).Age+b.Time)
	}
	known, _, _ := c.Progress()
	newest := c.Age(known).Age
	began := newest + time.Duration(known)*c.Terms.Interval
	if said := c.saidAge(); said > 0 { // a heavy game has several blocks in an interval
		began = min(began, max(said, newest))
	}
	return max(loaded, began)
}

// age returns how long ago the play began. Ages stand still while no recorder runs, so
// its player's word counts too.
func (c *Copy) age() time.Duration { return max(c.agedFor(), c.saidAge()) }

// Began estimates when the play did, by the host's clock.
func (c *Copy) Began() time.Time { return c.match.Now().Add(-c.age()) }

// Punctual reports whether the copy was opened as the play began.
func (c *Copy) Punctual() bool { return c.age()-(c.Uptime()-c.LoadedAt) < 2*c.Terms.Interval }

// Overlaps reports whether two plays were being recorded at one time, as far as
// their ages tell.
func (c *Copy) Overlaps(other *Copy) bool {
	ended := func(c *Copy) time.Duration { // how long ago
		if c.ConnectedAs(true) {
			return 0
		}
		known, _, _ := c.Progress()
		return c.Age(known).Age
	}
	slack := c.Terms.Interval + time.Second
	return ended(c) <= other.agedFor()+slack && ended(other) <= c.agedFor()+slack
}
