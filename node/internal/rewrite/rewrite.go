// Package rewrite finds, holds and applies the bytes that a game changes in place.
package rewrite

import (
	"bytes"
	"cmp"
	"slices"
	"sort"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// Held keeps a play's rewrites back until its end. A [blocks.Reader] has bounded them.
type Held struct {
	rewrites []blocks.Record
	latest   time.Duration
}

// Sift takes the rewrites out of records. If the play is whole with these, it puts all
// that it holds after them, merged.
func (h *Held) Sift(records []blocks.Record, whole bool) []blocks.Record {
	records = slices.DeleteFunc(records, func(r blocks.Record) bool {
		if h.latest = max(h.latest, r.Time); r.Section != blocks.Rewrite {
			return false
		}
		r.Data = bytes.Clone(r.Data) // or one byte would keep its whole block in memory
		h.rewrites = append(h.rewrites, r)
		return true
	})
	if whole {
		for _, r := range merge(h.rewrites) {
			r.Time = h.latest
			records = append(records, r)
		}
		h.rewrites = nil
	}
	return records
}

func end(r blocks.Record) uint64 { return r.Offset + uint64(len(r.Data)) }

// merge returns rewrites of the same effect, in rising order, that do not touch.
func merge(rewrites []blocks.Record) (merged []blocks.Record) {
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
