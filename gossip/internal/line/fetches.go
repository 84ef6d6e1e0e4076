package line

import (
	"sync"
	"time"
)

const (
	// FetchStreams is how many neighbours a node takes bulk transfers from at once. Under
	// loss each connection's congestion window is the limit, so speed grows with their number.
	FetchStreams = 5
	// assetStreams of them may bring assets, which go on for long beside the live blocks.
	assetStreams = 3
	// A transfer that brings under TrickleBytes in TrickleTime is given up, if another
	// neighbour can serve it.
	TrickleBytes = 8 << 10
	TrickleTime  = 900 * time.Millisecond
	// yieldTime is how long assets keep to one stream after catch-up has found none free.
	yieldTime = 500 * time.Millisecond
)

// Fetches counts the bulk transfers that a node is reading. It is safe for concurrent use.
type Fetches struct {
	mu      sync.Mutex
	taken   int
	yieldAt time.Time
}

// Take takes a stream, unless all are taken.
func (f *Fetches) Take() bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.taken == FetchStreams {
		return false
	}
	f.taken++
	return true
}

// Release ends a Take.
func (f *Fetches) Release() {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.taken--
}

// Yield asks assets to make room for catch-up.
func (f *Fetches) Yield(now time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.yieldAt = now
}

// ForAssets returns how many streams assets may use.
func (f *Fetches) ForAssets(now time.Time) int {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now.Sub(f.yieldAt) < yieldTime {
		return 1
	}
	return assetStreams
}
