package matchlog

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// A Fact is the host's word on one key.
type Fact struct {
	Key string
	// Value is empty to remove the key.
	Value []byte
	// Received is when the host learned of it, by the host's clock. Produced is
	// when it happened by the clock of whoever told the host, or else Received.
	Received, Produced time.Time
}

func factOf(f *pb.Fact) Fact {
	return Fact{f.Key, f.Value, time.UnixMilli(f.HostUnixMs), time.UnixMilli(f.ProducerUnixMs)}
}

func (f Fact) encode() *pb.Fact {
	return &pb.Fact{Key: f.Key, Value: f.Value, HostUnixMs: f.Received.UnixMilli(), ProducerUnixMs: cmp.Or(f.Produced, f.Received).UnixMilli()}
}

// size is about that of the encoded fact, or 0 for one that is removed.
func (f Fact) size() int {
	const framing = 20
	if len(f.Value) == 0 {
		return 0
	}
	return len(f.Key) + len(f.Value) + framing
}

// A change is the setting or removing of one key.
type change struct {
	Fact
	number   uint64
	replaced bool // by a later change
}

// A table is the last change of each key. It remembers that a key was removed, since a
// reader's cursor may be of any age.
type table struct {
	last    map[string]*change
	changes []*change // in order of number; at most half are replaced
	count   uint64
	size    int // of the facts that hold, as in a snapshot
}

// apply takes in an entry, and returns what that changed.
func (t *table) apply(e *pb.Entry) []Fact {
	before := t.count
	for _, f := range e.Facts {
		t.set(factOf(f))
	}
	if e.Snapshot {
		named := make(map[string]bool, len(e.Facts))
		for _, f := range e.Facts {
			named[f.Key] = true
		}
		for _, f := range t.since(0) {
			if !named[f.Key] {
				t.set(Fact{Key: f.Key})
			}
		}
	}
	return t.since(before)
}

func (t *table) set(f Fact) {
	old := t.last[f.Key]
	if len(f.Value) == 0 {
		f = Fact{Key: f.Key}
	}
	switch {
	case old == nil && f.Value == nil:
		return
	case old == nil:
	case bytes.Equal(old.Value, f.Value) && old.Received.Equal(f.Received) && old.Produced.Equal(f.Produced):
		return
	default:
		old.replaced, t.size = true, t.size-old.size()
	}
	t.size += f.size()
	if t.last == nil {
		t.last = map[string]*change{}
	}
	t.count++
	t.last[f.Key] = &change{Fact: f, number: t.count}
	if t.changes = append(t.changes, t.last[f.Key]); len(t.changes) > 2*len(t.last) {
		t.changes = slices.DeleteFunc(t.changes, func(c *change) bool { return c.replaced })
	}
}

// since returns the changes after a number, in order. From 0 that is what holds now.
func (t *table) since(cursor uint64) []Fact {
	from, found := slices.BinarySearchFunc(t.changes, cursor, func(c *change, n uint64) int { return cmp.Compare(c.number, n) })
	if found {
		from++
	}
	var facts []Fact
	for _, c := range t.changes[from:] {
		if !c.replaced && (cursor > 0 || c.Value != nil) {
			facts = append(facts, c.Fact)
		}
	}
	return facts
}

func (t *table) sorted() []Fact {
	facts := t.since(0)
	slices.SortFunc(facts, func(a, b Fact) int { return cmp.Compare(a.Key, b.Key) })
	return facts
}
