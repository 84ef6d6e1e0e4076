package mesh

import (
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
)

const (
	// visitTurn is how long the other channels wait to see whether one's visit will do for them.
	visitTurn = 300 * time.Millisecond
	// askGap is the least time between two questions for peers from channels that are at rest.
	askGap = 10 * time.Second
)

// A Family is a node's meshes in one match. One visit to an introducer keeps a spectator listed
// in them all. The zero value is empty, and it is safe for concurrent use.
type Family struct {
	mu      sync.Mutex
	books   []*choice.Book
	covered time.Time // no routine visit is needed before
	askedAt time.Time
}

func (f *Family) include(book *choice.Book) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.books = append(f.books, book)
}

// renew vouches for a visitor in every channel in which it is known, and returns how many those are.
func (f *Family) renew(id peer.ID, until time.Time) (listed uint32) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, book := range f.books {
		if book.Renew(id, until) {
			listed++
		}
	}
	return listed
}

// turn reports whether a routine visit is needed, and takes it that one begins.
func (f *Family) turn(now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now.Before(f.covered) {
		return false
	}
	f.covered = now.Add(visitTurn)
	return true
}

// mayAsk reports whether a channel that is at rest may ask for peers, and takes it that it does.
func (f *Family) mayAsk(now time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if now.Sub(f.askedAt) < askGap {
		return false
	}
	f.askedAt = now
	return true
}

// visited puts the next routine visit off, if the introducer has listed us in every channel.
func (f *Family) visited(listed uint32, next time.Time) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if int(listed) >= len(f.books) {
		f.covered = next
	}
}
