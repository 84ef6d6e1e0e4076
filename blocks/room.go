package blocks

import (
	"sync/atomic"
	"time"
)

const (
	// liveBytes is about the most that a block holds of a game that is being played, once compressed.
	// A spectator passes a block on only when it has all of it, and under loss a connection takes a second for this.
	liveBytes = 128 << 10
	// A source that fills more than mostLive such blocks in a second is a file that is being read.
	mostLive = 16
	// Fewer than leastSample bytes say too little of how a game compresses.
	leastSample = 16 << 10
)

// A room is how many bytes of records the next block takes. Only size may be called beside the other methods.
type room struct {
	bytes atomic.Int64
	// ratio is how many bytes of records have lately gone into one of a block.
	ratio float64
	// run blocks have been cut since runFrom, which is under a second ago.
	run     int
	runFrom time.Duration
}

func (r *room) size() int { return int(r.bytes.Load()) }

// cut takes in that a block was made of some bytes of records.
func (r *room) cut(b *Block, data int) {
	if b.Time-r.runFrom >= time.Second {
		r.run, r.runFrom = 0, b.Time
	}
	if r.run++; data >= leastSample {
		r.ratio = float64(data) / float64(len(b.Bytes()))
	}
}

// plan sets the size for the next block. Small ones use numbers up, so they are made only while some
// are left that the rest of the day does not need.
func (r *room) plan(play *Play, after position) {
	size := float64(payloadRoom)
	if r.run < mostLive && after.number < uint64(min(after.time, MaxPlayTime)/play.Interval)+play.extra() {
		size = min(size, liveBytes*max(r.ratio, 1))
	}
	r.bytes.Store(int64(size))
}
