package choice

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

const (
	// mostMarks blocks are remembered.
	mostMarks = 512
	// Whatever times a seat signs, its blocks count as at least leastStep apart.
	leastStep = 30 * time.Millisecond
	// A block of loneBytes is worth a message of its own.
	loneBytes = 32 << 10
)

// A Cadence is how a play's blocks come: at least one each Interval, and a Lead before they are needed.
// A heavy game fills several in an interval, and one that writes in lumps then leaves some empty,
// so the rest is learnt from the blocks. It is a value, which [Cadence.With] does not change.
type Cadence struct {
	Interval, Lead time.Duration
	Weight

	// marks are the latest blocks that have been seen, in order. Some between them may be missing.
	marks []mark
	// said is the size of a heavy block by a neighbour's word, which stands for saidFor more marks.
	said, saidFor int
}

type mark struct {
	time         time.Duration
	number, size uint32
}

// With returns the cadence once a block has been seen, and whether that is news.
func (c Cadence) With(number uint64, at time.Duration, size int) (Cadence, bool) {
	i, known := c.find(int64(number))
	if known {
		return c, false
	}
	if i > 0 {
		at = max(at, c.marks[i-1].time)
	}
	newest := at
	if i < len(c.marks) {
		at, newest = min(at, c.marks[i].time), c.newest().time
	}
	from := newest - max(leastWeighed*c.tick(), 3*c.Lead/2)
	if at < from {
		return c, false
	}
	stale := sort.Search(i, func(i int) bool { return c.marks[i].time >= from })
	c.marks = slices.Concat(c.marks[stale:i], []mark{{at, uint32(number), uint32(size)}}, c.marks[i:])
	c.marks = c.marks[max(len(c.marks)-mostMarks, 0):]
	c.saidFor = max(c.saidFor-1, 0)
	c.Weight = c.weigh()
	return c, true
}

// Guessing returns the cadence on a neighbour's word for the size of a block, and whether that is news.
func (c Cadence) Guessing(size int) (Cadence, bool) {
	if size <= 0 || len(c.marks) > 0 && (!c.large(size) || c.large(c.Size) || c.saidFor == latest) {
		return c, false
	}
	if c.large(size) {
		c.said, c.saidFor = size, latest
	}
	if len(c.marks) > 0 {
		c.Weight = c.weigh()
	} else {
		c.Weight = c.judge(size, float64(size)/c.Interval.Seconds(), 0)
	}
	return c, true
}

func (c Cadence) find(number int64) (int, bool) {
	return slices.BinarySearchFunc(c.marks, number, func(m mark, n int64) int { return cmp.Compare(int64(m.number), n) })
}

func (c Cadence) newest() mark {
	if len(c.marks) == 0 {
		return mark{}
	}
	return c.marks[len(c.marks)-1]
}

// Newest returns the highest block that has been seen, or 0.
func (c Cadence) Newest() uint64 { return uint64(c.newest().number) }

// Step returns the mean time from one block to the next.
func (c Cadence) Step() time.Duration { return cmp.Or(c.step, c.Interval) }

// Usual returns how much of the play a block of the usual size holds.
func (c Cadence) Usual() time.Duration {
	if c.Rate == 0 {
		return c.Interval
	}
	return time.Duration(float64(c.Size) / c.Rate * float64(time.Second))
}

// timeOf returns the time of a block, or an estimate.
func (c Cadence) timeOf(n int64) time.Duration {
	i, known := c.find(n)
	switch {
	case known:
		return c.marks[i].time
	case i == len(c.marks):
		return c.newest().time + time.Duration(n-int64(c.newest().number))*c.Step()
	case i == 0:
		return c.marks[0].time - time.Duration(int64(c.marks[0].number)-n)*c.Step()
	}
	before, after := c.marks[i-1], c.marks[i]
	return before.time + (after.time-before.time)/time.Duration(after.number-before.number)*time.Duration(n-int64(before.number))
}

// between returns how long after the key of one block that of another comes.
func (c Cadence) between(from, to int64) time.Duration {
	if to < from {
		return -c.between(to, from)
	}
	count := time.Duration(to - from)
	return min(max(c.timeOf(to)-c.timeOf(from), count*leastStep), count*c.Interval)
}

// ahead returns how many blocks have their keys within some time after that of block n. Before it, both are negative.
func (c Cadence) ahead(n int64, within time.Duration) int64 {
	way := int64(cmp.Compare(within, 0))
	return way * int64(sort.Search(int(within.Abs()/leastStep), func(i int) bool {
		return c.between(n, n+way*int64(i+1)).Abs() > within.Abs()
	}))
}

// Reach returns the furthest block whose key comes within some time after that of block n, or before it. It is at least 1.
func (c Cadence) Reach(n uint64, within time.Duration) uint64 {
	return uint64(max(int64(n)+c.ahead(int64(n), within), 1))
}

// Parcel returns the blocks that travel with block n, so that short ones cost no more talk than long ones.
func (c Cadence) Parcel(n uint64) blocks.Set {
	count := min(max(uint64(min(time.Second, c.Lead/8)/c.Interval), 1), MostAsked)
	if c.Size >= loneBytes {
		count = 1
	}
	first := (max(n, 1)-1)/count*count + 1
	return blocks.Span(first, first+count-1)
}

// Window returns how many of the newest blocks are offered: those of a lead, and a few that are late.
func (c Cadence) Window() uint64 { return uint64(2 - c.ahead(int64(c.Newest()), -3*c.Lead/2)) }

// Dues returns a function that says when each key is, given the time of one.
func (c Cadence) Dues(link uint64, at time.Time) func(n uint64) time.Time {
	return func(n uint64) time.Time { return at.Add(c.between(int64(link), int64(n))) }
}
