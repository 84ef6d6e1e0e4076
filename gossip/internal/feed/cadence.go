package feed

import (
	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
)

// cadence returns how the play's blocks have been coming.
func (f *Feed) cadence() choice.Cadence { return *f.learnt.Load() }

func (f *Feed) learn(next func(choice.Cadence) (choice.Cadence, bool)) {
	for {
		old := f.learnt.Load()
		c, changed := next(*old)
		if !changed || f.learnt.CompareAndSwap(old, new(c)) {
			return
		}
	}
}

// see takes in a block that has come, or has been read.
func (f *Feed) see(b *blocks.Block) {
	f.learn(func(c choice.Cadence) (choice.Cadence, bool) { return c.With(b.Number, b.Time, len(b.Bytes())) })
}

// guess takes in a neighbour's word for the size of a block.
func (f *Feed) guess(size uint32) {
	f.learn(func(c choice.Cadence) (choice.Cadence, bool) { return c.Guessing(int(min(size, blocks.MaxBlock))) })
}

// unseen reports whether a source should read a block to weigh it. Blocks are weighed as they are
// sent, but nobody may be taking those of a play that seems heavy.
func (f *Feed) unseen(top uint64) bool {
	c := f.cadence()
	return c.Newest() == 0 || c.Heavy && c.Newest()+1 < top
}
