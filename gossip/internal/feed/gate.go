package feed

import (
	"io/fs"
	"math"
	"sync/atomic"

	"github.com/delaycast/delaycast/blocks"
)

// A gate stands between a play's store and the peers. It is the only way from
// the network to the store, and a block beyond it cannot be told from one that
// does not exist.
type gate struct {
	store blocks.Cache
	limit atomic.Uint64
}

// newGate returns a gate that is shut if the node is a source. What a spectator
// holds has passed a source's gate already.
func newGate(store blocks.Cache, source bool) *gate {
	g := &gate{store: store}
	if !source {
		g.limit.Store(math.MaxUint64)
	}
	return g
}

// open lets the blocks up to limit through, and returns how many more that is.
// Calls must not overlap.
func (g *gate) open(limit uint64) uint64 {
	old := g.limit.Load()
	if limit <= old {
		return 0
	}
	g.limit.Store(limit)
	return limit - old
}

func (g *gate) have() blocks.Set {
	have := g.store.Have()
	if limit := g.limit.Load(); limit < have.Max() {
		return have.Intersect(blocks.Span(1, limit))
	}
	return have
}

func (g *gate) get(n uint64) (*blocks.Block, error) {
	if !g.have().Has(n) {
		return nil, fs.ErrNotExist
	}
	return g.store.Get(n)
}

// lend is get for a block that is good only until done is called.
func (g *gate) lend(n uint64) (_ *blocks.Block, done func(), _ error) {
	if store, ok := g.store.(*blocks.Store); ok && g.have().Has(n) {
		return store.Lend(n)
	}
	b, err := g.get(n)
	return b, func() {}, err
}

func (g *gate) put(b *blocks.Block) (added bool, err error) { return g.store.Put(b) }
