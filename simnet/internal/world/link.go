package world

import (
	"math"
	"time"
)

const (
	// burstBytes may pass an idle link at once.
	burstBytes = 1500
	// CoDel's usual settings, from RFC 8289.
	codelTarget   = 5 * time.Millisecond
	codelInterval = 100 * time.Millisecond
)

// A queue is one direction of a link, as in a plain home router: first in, first out,
// at a fixed rate, under CoDel. A packet's fate depends only on those ahead of it, so it
// is worked out as the packet comes, and the queue holds nothing. Times count from the
// world's start.
type queue struct {
	bitsPerSecond int
	// free is when the last packet leaves, and paid when the link has made up for it.
	free, paid time.Duration
	codel      codel
}

// pass returns when a packet that comes now leaves, or false if it is dropped.
func (q *queue) pass(now time.Duration, size int) (leaves time.Duration, ok bool) {
	first := max(now, q.free) // when it is at the head
	if first == now {
		q.codel = codel{}
	}
	if q.codel.drops(first, first-now) {
		return 0, false
	}
	q.paid = max(q.paid, first) + q.takes(size)
	q.free = max(first, q.paid-q.takes(burstBytes))
	return q.free, true
}

func (q *queue) takes(size int) time.Duration {
	return time.Duration(size) * 8 * time.Second / time.Duration(q.bitsPerSecond)
}

// codel is the state of RFC 8289.
type codel struct {
	// tooLong is when the wait will have been over the target for an interval, or 0.
	tooLong          time.Duration
	dropping         bool
	next             time.Duration
	count, lastCount int
}

// drops decides on the packet at the head of the queue.
func (c *codel) drops(now, waited time.Duration) bool {
	switch {
	case waited < codelTarget:
		c.tooLong, c.dropping = 0, false
		return false
	case c.tooLong == 0:
		c.tooLong = now + codelInterval
		return false
	case now < c.tooLong, c.dropping && now < c.next:
		return false
	case c.dropping:
		c.count++
	default:
		// Soon after a spell of dropping, the rate that ended it is the best guess.
		if c.count -= c.lastCount; c.count < 1 || now-c.next >= 16*codelInterval {
			c.count = 1
		}
		c.dropping, c.lastCount, c.next = true, c.count, now
	}
	c.next += time.Duration(float64(codelInterval) / math.Sqrt(float64(c.count)))
	return true
}
