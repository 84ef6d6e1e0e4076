package gossip

import (
	"bytes"
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	pubsub "github.com/libp2p/go-libp2p-pubsub"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	entryTag     = "delaycast/1/entry"
	entryVersion = 1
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

// A Log is the host's signed, numbered list of facts. It holds the latest snapshot
// and the entries since. Its methods are safe for concurrent use.
type Log struct {
	match *Match
	host  ed25519.PublicKey
	topic *pubsub.Topic

	mu sync.Mutex
	chain
	history  []change          // in order of number
	latest   map[string]uint64 // the number of each key's last change
	changes  uint64
	changed  task.Signal
	fetching bool
	branching
}

// A chain is a snapshot and the entries that follow it.
type chain struct {
	entries [][]byte // the last has the number head
	marks   []uint64 // of each entry
	head    uint64
	facts   map[string]*pb.Fact
}

// mark returns that of the last entry, or 0.
func (c *chain) mark() uint64 {
	if len(c.marks) == 0 {
		return 0
	}
	return c.marks[len(c.marks)-1]
}

// A verified entry is one that the host has signed.
type verified struct {
	*pb.Entry
	encoded []byte // without anything unsigned
	mark    uint64
}

// follows reports whether e comes next in the chain. It does not if it is old or comes
// after a gap, nor if it has the next number on another branch, which is forked.
func (c *chain) follows(e verified) (follows, forked bool) {
	if e.Snapshot {
		return e.Number > c.head, false
	}
	next := e.Number == c.head+1 && c.head > 0
	forked = next && e.Previous != 0 && e.Previous != c.mark()
	return next && !forked, forked
}

func (c *chain) add(e verified) {
	if e.Snapshot {
		*c = chain{facts: map[string]*pb.Fact{}}
	}
	c.entries, c.marks, c.head = append(c.entries, e.encoded), append(c.marks, e.mark), e.Number
	setFacts(c.facts, e.Facts)
}

func (c *chain) list() []Fact {
	facts := make([]Fact, 0, len(c.facts))
	for _, f := range sortedFacts(c.facts) {
		facts = append(facts, Fact{f.Key, f.Value, time.UnixMilli(f.HostUnixMs), time.UnixMilli(f.ProducerUnixMs)})
	}
	return facts
}

// Facts returns what holds now, in order of key, and a channel that is closed
// when that changes. The caller must not change the values.
func (g *Log) Facts() ([]Fact, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.list(), g.changed.Next()
}

// Changes returns, in the order of their last change, the facts that have changed since a
// cursor, of which 0 is the first. One that has been removed has no value. It also returns the
// cursor for the next call, and a channel that is closed once that call would return more.
func (g *Log) Changes(cursor uint64) ([]Fact, uint64, <-chan struct{}) {
	g.mu.Lock()
	defer g.mu.Unlock()
	from, _ := slices.BinarySearchFunc(g.history, cursor+1, func(c change, n uint64) int { return cmp.Compare(c.number, n) })
	var facts []Fact
	for _, c := range g.history[from:] {
		if g.latest[c.key] == c.number {
			f := g.facts[c.key]
			facts = append(facts, Fact{c.key, f.GetValue(), time.UnixMilli(f.GetHostUnixMs()), time.UnixMilli(f.GetProducerUnixMs())})
		}
	}
	return facts, g.changes, g.changed.Next()
}

// A change is the setting or removing of one key.
type change struct {
	number uint64
	key    string
}

// noteChanges lists what an entry is about to change.
func (g *Log) noteChanges(e verified) {
	if g.latest == nil {
		g.latest = map[string]uint64{}
	}
	note := func(key string) {
		g.changes++
		g.history, g.latest[key] = append(g.history, change{g.changes, key}), g.changes
	}
	named := map[string]bool{}
	for _, f := range e.Facts {
		named[f.Key] = true
		if !bytes.Equal(g.facts[f.Key].GetValue(), f.Value) {
			note(f.Key)
		}
	}
	if e.Snapshot {
		for key := range g.facts {
			if !named[key] {
				note(key)
			}
		}
	}
	if len(g.history) > 2*len(g.latest) {
		g.history = slices.DeleteFunc(g.history, func(c change) bool { return g.latest[c.key] != c.number })
	}
}

// An Entry is a step of the log, as the host stores it. A snapshot replaces all before it.
type Entry struct {
	Signed   []byte
	Snapshot bool
}

// Append signs an entry with the host's key, has save put it on disk,
// and only then tells the peers: an entry that a crash could take back would be
// numbered twice. Unless branch is nil, the entry is a snapshot that those who hold the
// branch accept too. Calls must not overlap.
func (g *Log) Append(key ed25519.PrivateKey, branch *Branch, facts []Fact, save func(Entry) error) error {
	entry := g.draft(branch, facts)
	body, err := proto.Marshal(entry)
	if err != nil {
		return err
	}
	signed, err := proto.Marshal(&pb.SignedEntry{Body: body, Signature: ed25519.Sign(key, g.signedPart(body))})
	if err != nil {
		return err
	}
	if err := save(Entry{signed, entry.Snapshot}); err != nil {
		return err
	}
	if _, err := g.apply(signed); err != nil {
		return err
	}
	g.publish(signed)
	g.tookUp(branch)
	return nil
}

// draft returns the next entry.
func (g *Log) draft(branch *Branch, facts []Fact) *pb.Entry {
	g.mu.Lock()
	defer g.mu.Unlock()
	entry := &pb.Entry{Version: entryVersion, Number: g.head + 1, Previous: g.mark(), Run: g.ownRun()}
	if branch != nil {
		entry.Number, entry.TookUp = max(g.head, branch.head)+1, branch.run
	}
	for _, f := range facts {
		entry.Facts = append(entry.Facts, &pb.Fact{
			Key: f.Key, Value: f.Value,
			HostUnixMs: f.Received.UnixMilli(), ProducerUnixMs: cmp.Or(f.Produced, f.Received).UnixMilli(),
		})
	}
	if branch == nil && len(g.entries) > 0 && len(g.entries) <= logHorizon {
		return entry
	}
	all := map[string]*pb.Fact{}
	maps.Copy(all, g.facts)
	setFacts(all, entry.Facts)
	entry.Snapshot, entry.Facts = true, sortedFacts(all)
	return entry
}

// Restore loads the entries that [Log.Append] had saved.
func (g *Log) Restore(entries [][]byte) error {
	for _, signed := range entries {
		if _, err := g.apply(signed); err != nil {
			return err
		}
	}
	return nil
}

func (g *Log) verify(encoded []byte) (verified, error) {
	var signed pb.SignedEntry
	var entry pb.Entry
	if proto.Unmarshal(encoded, &signed) != nil || !ed25519.Verify(g.host, g.signedPart(signed.Body), signed.Signature) ||
		proto.Unmarshal(signed.Body, &entry) != nil {
		return verified{}, errors.New("an entry of the match log is not signed by the host")
	}
	if entry.Version != entryVersion {
		return verified{}, &blocks.VersionError{What: "match log", Found: entry.Version, Known: entryVersion}
	}
	encoded, err := proto.Marshal(&pb.SignedEntry{Body: signed.Body, Signature: signed.Signature})
	if err != nil {
		return verified{}, fmt.Errorf("an entry of the match log: %w", err)
	}
	sum := sha256.Sum256(signed.Body)
	return verified{&entry, encoded, binary.LittleEndian.Uint64(sum[:])}, nil
}

// apply verifies an entry and reports whether it moved the log on.
func (g *Log) apply(encoded []byte) (bool, error) {
	entry, err := g.verify(encoded)
	if err != nil {
		return false, err
	}
	g.mu.Lock()
	if follows, forked := g.follows(entry); !follows {
		if g.mu.Unlock(); forked {
			g.showHost()
		}
		return false, nil
	}
	g.noteChanges(entry)
	g.add(entry)
	if entry.Snapshot || slices.ContainsFunc(entry.Facts, func(f *pb.Fact) bool { return strings.HasPrefix(f.Key, relayPrefix) }) {
		g.match.readRelays(sortedFacts(g.facts))
	}
	g.changed.Raise()
	g.mu.Unlock()

	for _, s := range g.match.allSwarms() {
		s.wakeNeighbours()
	}
	return true, nil
}

// after returns the entries that bring a log at head up to date.
func (g *Log) after(head uint64) [][]byte {
	g.mu.Lock()
	defer g.mu.Unlock()
	missed := min(g.head-min(head, g.head), uint64(len(g.entries)))
	return slices.Clone(g.entries[uint64(len(g.entries))-missed:])
}

func (g *Log) number() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.head
}

// base returns the number of the snapshot that the log starts with; 0 if it is empty.
func (g *Log) base() uint64 {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.head - uint64(max(len(g.entries)-1, 0))
}

func (g *Log) signedPart(body []byte) []byte {
	return slices.Concat([]byte(entryTag), g.match.cfg.ID[:], body)
}

func setFacts(state map[string]*pb.Fact, facts []*pb.Fact) {
	for _, f := range facts {
		if len(f.Value) == 0 {
			delete(state, f.Key)
		} else {
			state[f.Key] = f
		}
	}
}

func sortedFacts(state map[string]*pb.Fact) []*pb.Fact {
	return slices.SortedFunc(maps.Values(state), func(a, b *pb.Fact) int { return cmp.Compare(a.Key, b.Key) })
}
