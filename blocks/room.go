package blocks

import (
	"sync/atomic"
	"time"
)

const (
	// liveBytes is about the most that a block holds of a game that is being played, once compressed.
	// A spectator passes a block on only when it has all of it, and under loss a connection takes a second for this.
	liveBytes = 128 << 10
	// An uplink that just carries the game takes as long for a lump as the game took to write it. So a
	// block holds at most lumpShare times an interval's usual bytes, unless that is under leastBytes.
	lumpShare  = 1.25
	leastBytes = 16 << 10
	// What is usual is the mean over about usualSpan intervals, and over at least leastSpan.
	usualSpan = 16
	leastSpan = 3
	// A source that fills more than mostLive such blocks in a second is a file that is being read.
	mostLive = 16
	// A disk that has had no rest from full blocks for mostBusy is too slow for small ones.
	mostBusy = time.Second
	// A viewer turns to a same-game play only at a block that starts with a record. To make
	// such blocks, one part in joinShare of the room may stay empty.
	joinShare = 32
	// Records that cost under leastSample say too little of how a game compresses.
	leastSample = leastBytes / 2
)

// A room is how many bytes of records the next block takes. Only size may be called beside the other methods.
type room struct {
	bytes atomic.Int64
	// ratio is what the records in one byte of a block have lately cost.
	ratio float64
	// Recent blocks have sum bytes, over span intervals. Both fade with time.
	sum, span float64
	// run blocks have been cut since runFrom, which is under a second ago.
	run     int
	runFrom time.Duration
	// full says that the last block was, and took is how long that took to reach the disk.
	// Full blocks have kept the disk at work for busy.
	full       bool
	took, busy time.Duration
	// joinable says that a block may end short, at the end of a record.
	joinable bool
}

func (r *room) size() int { return int(r.bytes.Load()) }

// cut takes in that a block was made of records of some cost, some intervals after the last.
func (r *room) cut(b *Block, cost int, intervals float64) {
	if b.Time-r.runFrom >= time.Second {
		r.run, r.runFrom = 0, b.Time
	}
	size, passed := float64(len(b.Bytes())), min(intervals, 1)
	if r.run++; cost >= leastSample {
		r.ratio = float64(cost) / size
	}
	kept := 1 - passed/usualSpan
	r.sum, r.span = r.sum*kept+size, r.span*kept+passed
}

// begin takes in that a block is cut some time after the last. A pause of under a quarter of
// the disk's time is no rest: a source that waits for the disk needs that to write more.
func (r *room) begin(full bool, since time.Duration) {
	if r.full = full; !full || since > r.took+r.took/4 {
		r.busy = 0
	}
}

// synced takes in how long the last block took to reach the disk.
func (r *room) synced(took time.Duration) {
	if r.took = took; r.full {
		r.busy += took
	}
}

// plan sets the size for the next block. Small and short ones use numbers up, so they are made only while
// some are left that the rest of the day does not need. They also leave three fifths of the day to a node that knows no bridge.
func (r *room) plan(play *Play, after position) {
	size := float64(payloadRoom)
	ahead := min(play.extra(), dayLength(play.Interval)*2/5)
	spare := after.number < uint64(min(after.time, MaxPlayTime)/play.Interval)+ahead
	if r.joinable = spare && play.SameGame; spare && r.run < mostLive && r.busy < mostBusy {
		small := min(max(lumpShare*r.sum/max(r.span, leastSpan), leastBytes), liveBytes)
		size = min(size, small*max(r.ratio, 1))
	}
	r.bytes.Store(int64(size))
}
