package rewrite

import (
	"bytes"
	"cmp"
	"container/heap"
	"slices"
	"sort"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// Held keeps a play's rewrites back until its end. A [blocks.Reader] has bounded them.
type Held struct {
	rewrites byEnd
	count    int
	latest   time.Duration
}

// Sift takes the rewrites out of records. If the play is whole with these, it puts all
// that it holds after them, merged. A revision undoes those that it cuts off.
func (h *Held) Sift(records []blocks.Record, whole bool) []blocks.Record {
	records = slices.DeleteFunc(records, func(r blocks.Record) bool {
		if r.Section == blocks.Revision {
			h.cutAt(r.Offset)
		}
		if h.latest = max(h.latest, r.Time); r.Section != blocks.Rewrite {
			return false
		}
		r.Data = bytes.Clone(r.Data) // or one byte would keep its whole block in memory
		heap.Push(&h.rewrites, numbered{r, h.count})
		h.count++
		return true
	})
	if whole {
		slices.SortFunc(h.rewrites, func(a, b numbered) int { return cmp.Compare(a.number, b.number) })
		inOrder := make([]blocks.Record, len(h.rewrites))
		for i, r := range h.rewrites {
			inOrder[i] = r.Record
		}
		for _, r := range Merge(inOrder) {
			r.Time = h.latest
			records = append(records, r)
		}
		h.rewrites = nil
	}
	return records
}

func (h *Held) cutAt(at uint64) {
	for len(h.rewrites) > 0 && end(h.rewrites[0].Record) > at {
		if r := heap.Pop(&h.rewrites).(numbered); r.Offset < at {
			r.Data = r.Data[:at-r.Offset]
			heap.Push(&h.rewrites, r)
		}
	}
}

type numbered struct {
	blocks.Record
	number int
}

// byEnd is a heap, so that a revision costs nothing for the rewrites that it leaves alone.
type byEnd []numbered

func (h byEnd) Len() int           { return len(h) }
func (h byEnd) Less(i, j int) bool { return end(h[i].Record) > end(h[j].Record) }
func (h byEnd) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *byEnd) Push(r any)        { *h = append(*h, r.(numbered)) }
func (h *byEnd) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

func end(r blocks.Record) uint64 { return r.Offset + uint64(len(r.Data)) }

// Merge returns rewrites of the same effect, in rising order, that do not touch. It spoils its argument.
func Merge(rewrites []blocks.Record) (merged []blocks.Record) {
	rewrites = slices.DeleteFunc(rewrites, func(r blocks.Record) bool { return len(r.Data) == 0 })
	for _, r := range slices.SortedFunc(slices.Values(rewrites), func(a, b blocks.Record) int { return cmp.Compare(a.Offset, b.Offset) }) {
		if len(merged) == 0 || end(merged[len(merged)-1]) < r.Offset {
			merged = append(merged, blocks.Record{Section: blocks.Rewrite, Offset: r.Offset})
		}
		if last := &merged[len(merged)-1]; end(r) > end(*last) {
			last.Data = append(last.Data, r.Data[end(*last)-r.Offset:]...)
		}
	}
	// Where they overlap, the one that was written later wins.
	for _, r := range rewrites {
		into := merged[firstAfter(merged, r.Offset)]
		copy(into.Data[r.Offset-into.Offset:], r.Data)
	}
	return merged
}

// firstAfter returns the index of the first merged rewrite that ends after a place.
func firstAfter(merged []blocks.Record, at uint64) int {
	return sort.Search(len(merged), func(i int) bool { return end(merged[i]) > at })
}

// Apply changes data, which starts at a place in the play, as merged rewrites say.
func Apply(merged []blocks.Record, at uint64, data []byte) {
	for _, r := range merged[firstAfter(merged, at):] {
		if r.Offset >= at+uint64(len(data)) {
			return
		}
		from := max(at, r.Offset)
		copy(data[from-at:], r.Data[from-r.Offset:])
	}
}

// Before returns what a revision at a place leaves of merged rewrites.
func Before(merged []blocks.Record, at uint64) []blocks.Record {
	i := firstAfter(merged, at)
	if i == len(merged) || merged[i].Offset >= at {
		return merged[:i]
	}
	last := merged[i]
	last.Data = last.Data[:at-last.Offset]
	return append(merged[:i:i], last)
}
