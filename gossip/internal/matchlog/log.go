package matchlog

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// horizon is how many entries follow a snapshot at least, before the next.
	horizon = 256
	// PageSize is the most entries that one reply holds.
	PageSize = horizon + 1
	// slack is how many times larger than its facts a log may grow. Rounds alone stay below it,
	// since each is only listed and ended.
	slack = 4
)

// A Log holds the latest snapshot and the entries since. It is safe for concurrent use.
type Log struct {
	signer
	advanced func([]Fact)
	branches branches
	changed  task.Signal
	onePage  atomic.Bool

	mu      sync.Mutex
	entries [][]byte // the first is the snapshot
	marks   []uint64 // of each entry
	tip     Tip
	weight  int // of the entries, in bytes
	facts   table
}

// New returns an empty log. It calls advanced with what each entry changes, before any
// reader can see that: under the log's lock, so it must neither wait nor use the log.
func New(match [16]byte, host ed25519.PublicKey, advanced func(changed []Fact)) *Log {
	return &Log{signer: signer{match, host}, advanced: advanced, branches: branches{run: max(rand.Uint64(), 1)}}
}

// Changes returns the last change of each fact that has changed since a cursor, in order; the
// next cursor; and a channel that is closed once that has more.
func (g *Log) Changes(cursor uint64) ([]Fact, uint64, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.facts.since(cursor), g.facts.count, g.changed.Next()
}

// Value returns what holds under one key, or nil, and a channel that is closed when the log changes.
func (g *Log) Value(key string) (value []byte, changed <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if last := g.facts.last[key]; last != nil {
		value = last.Value
	}
	return value, g.changed.Next()
}

// Tip returns the entry that the log ends in.
func (g *Log) Tip() Tip {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.tip
}

// Head returns the number of that entry.
func (g *Log) Head() uint64 { return g.Tip().Head }

// Append signs an entry, has save store it, and only then applies and returns it. Unless
// branch is nil, the entry is a snapshot above that too. Calls must not overlap.
func (g *Log) Append(key ed25519.PrivateKey, branch *Branch, facts []Fact, save func(Entry) error) ([]byte, error) {
	entry, err := g.sign(key, g.draft(branch, facts))
	if err == nil {
		err = save(Entry{entry.encoded, entry.Snapshot})
	}
	if err != nil {
		return nil, err
	}
	g.apply(entry)
	g.branches.tookUp(branch)
	return entry.encoded, nil
}

// KeepToOnePage has the host take snapshots so often that the log fits in one reply. A peer
// of the first release asks for one page only, and passes on all that it holds as one.
func (g *Log) KeepToOnePage() { g.onePage.Store(true) }

// draft returns the next entry. It is a snapshot only once most of the log is out of date,
// since a snapshot costs the host and every peer as much as all the facts.
func (g *Log) draft(branch *Branch, facts []Fact) *pb.Entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := &pb.Entry{Version: entryVersion, Number: g.tip.Head + 1, Previous: g.tip.Mark, Run: g.branches.run}
	if branch != nil {
		entry.Number, entry.TookUp = max(g.tip.Head, branch.head)+1, branch.run
	}
	entry.Snapshot = branch != nil || len(g.entries) == 0 ||
		len(g.entries) >= PageSize && (g.weight >= slack*g.facts.size || g.onePage.Load())
	if entry.Snapshot {
		var all table
		for _, f := range slices.Concat(g.facts.since(0), facts) {
			all.set(f)
		}
		facts = all.since(0)
	}
	for _, f := range facts {
		f.Value = bytes.Clone(f.Value) // the log keeps it
		entry.Facts = append(entry.Facts, f.encode())
	}
	return entry
}

// Verify checks that the host has signed an entry.
func (g *Log) Verify(encoded []byte) error {
	_, err := g.verify(encoded)
	return err
}

// Apply verifies an entry, and adds it if it comes next.
func (g *Log) Apply(encoded []byte) (Outcome, error) {
	entry, err := g.verify(encoded)
	if err != nil {
		return Ignored, err
	}
	return g.apply(entry), nil
}

// apply adds entries in one step, so that no reader sees a state that is long past. It
// returns the outcome of the last.
func (g *Log) apply(entries ...verified) (outcome Outcome) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, e := range entries {
		if outcome = g.tip.meet(e); outcome != Applied {
			continue
		}
		if e.Snapshot {
			g.entries, g.marks, g.weight = nil, nil, 0
		}
		g.weight += len(e.encoded)
		g.entries, g.marks, g.tip = append(g.entries, e.encoded), append(g.marks, e.tip.Mark), e.tip
		changed := g.facts.apply(e.Entry)
		if g.advanced(changed); len(changed) > 0 {
			g.changed.Raise()
		}
	}
	return outcome
}

// Restore loads the entries that [Log.Append] had saved.
func (g *Log) Restore(entries [][]byte) error {
	d := g.Download()
	_, err := d.Add(entries)
	d.Apply()
	return err
}

// A Page is the first of the entries that another log lacks.
type Page struct {
	Entries [][]byte
	// Snapshot says that they start with one, and More that others follow them.
	Snapshot, More bool
}

// After returns the next page for a log that is at head.
func (g *Log) After(head uint64) Page {
	g.mu.Lock()
	defer g.mu.Unlock()
	held := len(g.entries)
	missed := int(min(g.tip.Head-min(head, g.tip.Head), uint64(held)))
	return Page{slices.Clone(g.entries[held-missed:][:min(missed, PageSize)]), missed > 0 && missed == held, missed > PageSize}
}

// contains reports whether a log that ends in t is the beginning of ours. An entry from
// before the latest snapshot, or without a mark, is taken to be.
func (g *Log) contains(t Tip) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	back, held := g.tip.Head-t.Head, uint64(len(g.marks))
	return t.Head <= g.tip.Head && (t.Mark == 0 || back >= held || g.marks[held-1-back] == t.Mark)
}
