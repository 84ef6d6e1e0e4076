package gossip

import (
	"context"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/bulkpb"
	"github.com/delaycast/delaycast/gossip/task"
)

// This file is the callee's end of the asset lane.

const (
	laneAsset = "asset"

	// maxPiece is the largest message on the lane.
	maxPiece = 1<<20 + 64
	// maxAsked pieces may be owed on one line.
	maxAsked = 256
	// An offer has at most offerRanges runs, and follows the last by offerGap.
	offerRanges = 256
	offerGap    = 100 * time.Millisecond
	// The host serves hostSeats callers of a swarm at once, which is what keeps its
	// upload from growing with the audience. A seat is given up after seatIdle
	// without a request, and after seatTime if others are waiting.
	hostSeats = 2
	seatIdle  = 2 * time.Second
	seatTime  = 10 * time.Second
	// yieldTime is how long assets keep to one stream after catch-up has found none free.
	yieldTime = 500 * time.Millisecond
)

// An AssetStore holds a match's assets as pieces, numbered from 1 in the same way
// on every node. Its methods must be safe for concurrent use.
type AssetStore interface {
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

// assets is a match's part in the asset lane.
type assets struct {
	mu      sync.Mutex
	store   AssetStore
	changed task.Signal
	seats   map[*Swarm]*seats
	yieldAt time.Time
}

// seats are the host's places for callers. A channel serves its waiters in order,
// so calling often gains nothing.
type seats struct{ taken, present chan struct{} }

// ServeAssets offers a store's pieces to the neighbours in every swarm of the match.
func (m *Match) ServeAssets(store AssetStore) {
	a := &m.assets
	a.mu.Lock()
	defer a.mu.Unlock()
	a.store = store
	a.changed.Raise()
}

func (a *assets) current() (AssetStore, <-chan struct{}) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.store, a.changed.Next()
}

func (a *assets) yield(now time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.yieldAt = now
}

// streams returns how many neighbours assets may come from at once.
func (a *assets) streams(now time.Time) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	if now.Sub(a.yieldAt) < yieldTime {
		return 1
	}
	return fetchStreams
}

func (a *assets) seatsOf(s *Swarm) *seats {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.seats == nil {
		a.seats = map[*Swarm]*seats{}
	}
	if a.seats[s] == nil {
		a.seats[s] = &seats{make(chan struct{}, hostSeats), make(chan struct{}, hostSeats+64)}
	}
	return a.seats[s]
}

// serveAsset offers a neighbour our pieces, and sends those that it asks for.
func (s *Swarm) serveAsset(_ context.Context, l *Line) {
	if l.Receive(&bulkpb.CallerReceipt{}, maxHello) != nil {
		return
	}
	s.mu.Lock()
	n := s.neighbours[l.peer()]
	s.mu.Unlock()
	if n == nil || s.role == Player {
		l.Refuse(false, "it serves assets only to its neighbours, and a player to nobody")
		return
	}
	if !n.news.AllowN(time.Now(), 4) {
		s.node.punish(n.id, &s.node.ledger.stats.Floods, errFlood)
		return
	}
	defer n.served.Add(-1)
	if n.served.Add(1) > fetchStreams+1 {
		l.Refuse(false, "it has too many requests waiting")
		return
	}
	ctx, cancel := context.WithCancel(n.ctx)
	defer cancel()
	context.AfterFunc(ctx, l.abort)
	flow, g := s.node.pace(ctx, l), &giving{swarm: s, line: l, to: n, wake: task.NewBell()}
	defer flow.Close()
	s.match.tasks.TryGo(func(context.Context) {
		defer cancel()
		readReceipts(l, flow, g.accept)
	})
	if s.role == Host {
		g.runSeated(ctx, s.match.assets.seatsOf(s))
	} else {
		g.run(ctx, func(time.Duration) bool { return true })
	}
}
