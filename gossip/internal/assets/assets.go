package assets

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// maxPiece is the largest message on the lane.
	maxPiece = 1<<20 + 64
	// maxAsked pieces may be owed on one line.
	maxAsked = 256
	// An offer has at most offerRanges runs, and follows the last by offerGap.
	offerRanges = 256
	offerGap    = 100 * time.Millisecond
	// The host serves hostSlots callers of a channel at once, which is what keeps its
	// upload from growing with the audience. A slot is given up after slotIdle
	// without a request, and after slotTime if others are waiting.
	hostSlots = 2
	slotIdle  = 2 * time.Second
	slotTime  = 10 * time.Second
)

// A Store holds a match's assets as pieces, numbered from 1 in the same way
// on every node. Its methods must be safe for concurrent use.
type Store interface {
	// Pieces returns those that are held, those that Put could verify and lacks, and
	// a channel that is closed when either changes.
	Pieces() (have, wanted blocks.Set, changed <-chan struct{})
	// Size returns the length of a piece, which is at most 1 MiB.
	Size(n uint64) int
	// Get returns a piece that it has just verified.
	Get(n uint64) ([]byte, error)
	// Put keeps a piece, or returns false if it is forged. A piece that cannot be
	// stored must cease to be wanted.
	Put(n uint64, data []byte) (genuine bool)
}

// A Shelf holds the store that a node offers in every channel of a match. It is safe for
// concurrent use.
type Shelf struct {
	mu       sync.Mutex
	store    Store
	replaced task.Signal
}

// Put offers a store's pieces from now on.
func (s *Shelf) Put(store Store) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.store = store
	s.replaced.Raise()
}

func (s *Shelf) current() (_ Store, replaced <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.store, s.replaced.Next()
}

// An Exchange is the asset lane of one channel. It is safe for concurrent use.
type Exchange struct {
	session    *session.Session
	neighbours *neighbour.Set
	shelf      *Shelf
	// The host's callers: those that have a slot, and those too that wait for one. A channel
	// serves its waiters in order, so calling often gains nothing.
	slots, present chan struct{}
}

// NewExchange returns the lane to some neighbours.
func NewExchange(neighbours *neighbour.Set, shelf *Shelf) *Exchange {
	return &Exchange{neighbours.Session, neighbours, shelf, make(chan struct{}, hostSlots), make(chan struct{}, hostSlots+64)}
}
