package rewrite

import (
	"bytes"

	"github.com/delaycast/delaycast/blocks"
)

// recordCost is what a rewrite counts against [blocks.MaxRewritten] besides its data.
// So it is cheaper to send a gap of that size than to start another.
const recordCost = 32

// A Diff compares what was recorded with what a file holds now.
type Diff struct {
	// Rewrites make the one into the other. They rise, and do not overlap.
	Rewrites []blocks.Record
	cost     int
	// Games leave room for what they fill in later as 0x00 or 0xFF. telling counts the
	// other recorded bytes, and changed those of them that differ.
	telling, changed uint64
}

// Add compares the next stretch, which starts at a place in the play.
func (d *Diff) Add(at uint64, was, now []byte) {
	d.telling += uint64(telling(was))
	if bytes.Equal(was, now) {
		return
	}
	for i, b := range was {
		if b == now[i] || d.cost > blocks.MaxRewritten {
			continue
		}
		if b != 0 && b != 0xFF {
			d.changed++
		}
		here, n := at+uint64(i), len(d.Rewrites)
		if n == 0 || end(d.Rewrites[n-1]) < at || here-end(d.Rewrites[n-1]) > recordCost {
			d.Rewrites, d.cost = append(d.Rewrites, blocks.Record{Section: blocks.Rewrite, Offset: here}), d.cost+recordCost
		}
		last := &d.Rewrites[len(d.Rewrites)-1]
		more := now[end(*last)-at : i+1]
		last.Data, d.cost = append(last.Data, more...), d.cost+len(more)
	}
}

// Exceeds reports whether more than one byte in n has changed, or more than a play may
// rewrite. A file that has changed so much holds another game.
func (d *Diff) Exceeds(n uint64) bool { return d.changed*n > d.telling || d.cost > blocks.MaxRewritten }

// Fills reports whether nothing has changed but room that was left to be filled in.
func (d *Diff) Fills() bool { return d.changed == 0 }
