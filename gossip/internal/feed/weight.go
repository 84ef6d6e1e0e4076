package feed

import (
	"slices"
	"sync"
	"time"
)

const (
	// A play is heavy from heavyRate bytes a second, until it is under lightRate. Below that,
	// asking for each block costs too much beside it, and is only done when a tree has failed.
	heavyRate = 16000
	lightRate = 13000
	// Under leastRate the asking would fill an uplink that the blocks do not.
	leastRate = 3000
	// leastLead has room for the round trips of asking.
	leastLead = 2 * time.Second
)

// A weight is how large a play's blocks are. It goes by the middle one of the last few, so
// a header or a keyframe changes nothing. It is safe for concurrent use.
type weight struct {
	interval, lead time.Duration

	mu     sync.Mutex
	recent []int
	newest uint64
	usual  int
	heavy  bool
}

// add takes in a block, unless a later one has been.
func (w *weight) add(number uint64, size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if number > w.newest {
		w.recent, w.newest = append(w.recent[max(len(w.recent)-4, 0):], size), number
		w.set(slices.Sorted(slices.Values(w.recent))[(len(w.recent)-1)/2])
	}
}

// guess takes a neighbour's word, until a block has come.
func (w *weight) guess(size int) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.newest == 0 && size > 0 {
		w.set(size)
	}
}

func (w *weight) set(size int) {
	rate := float64(size) / w.interval.Seconds()
	w.usual, w.heavy = size, w.lead >= leastLead && (rate >= heavyRate || w.heavy && rate >= lightRate)
}

// lacks reports whether a source should read a block to weigh it. Blocks are weighed as they are
// sent, but nobody may be taking those of a play that seems heavy.
func (w *weight) lacks(top uint64) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.newest == 0 || w.heavy && w.newest+1 < top
}

func (w *weight) size() int {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.usual
}

// rate is in bytes a second.
func (w *weight) rate() float64 { return float64(w.size()) / w.interval.Seconds() }

func (w *weight) isHeavy() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.heavy
}
