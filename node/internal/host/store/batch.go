package store

import (
	"cmp"
	"maps"
	"slices"

	bolt "go.etcd.io/bbolt"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/host/events"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A Batch is changes that reach the disk together or not at all. The zero value is empty.
type Batch struct {
	// Head replaces the match's, unless it is nil.
	Head *pb.MatchState
	// Branch, unless it is nil, is another log that the facts follow too.
	Branch *gossip.Branch
	Events events.Notes

	facts map[string]gossip.Fact
	cells map[cell][]byte
}

type cell struct {
	bucket string
	number uint64
}

// Publish adds facts to the match log. Each replaces any before it with its key.
func (b *Batch) Publish(facts ...gossip.Fact) {
	if b.facts == nil {
		b.facts = map[string]gossip.Fact{}
	}
	for _, f := range facts {
		f.Produced = cmp.Or(f.Produced, b.facts[f.Key].Produced)
		b.facts[f.Key] = f
	}
}

// Play sets the entry with a serial number or, with nil, removes it.
func (b *Batch) Play(serial uint64, e *pb.PlayEntry) { b.set(cell{playsBucket, serial}, e) }

// Recorder is Play for a recorder that has not said goodbye.
func (b *Batch) Recorder(serial uint64, who *pb.Recorder) { b.set(cell{recordersBucket, serial}, who) }

// CastGame is Play for a same-game round as casters know it.
func (b *Batch) CastGame(number uint32, f *pb.RoundFact) { b.set(cell{castBucket, uint64(number)}, f) }

func (b *Batch) set(c cell, m proto.Message) {
	if b.cells == nil {
		b.cells = map[cell][]byte{}
	}
	if b.cells[c] = nil; m.ProtoReflect().IsValid() {
		b.cells[c] = append([]byte{}, pb.Marshal(m)...)
	}
}

func (b *Batch) hasEntry() bool { return len(b.facts) > 0 || b.Branch != nil }

// IsEmpty reports whether there is nothing to write.
func (b *Batch) IsEmpty() bool {
	return b.Head == nil && len(b.cells)+len(b.Events) == 0 && !b.hasEntry()
}

// write puts all but the facts into a transaction.
func (b *Batch) write(tx *bolt.Tx, fresh []*pb.MatchEvent) error {
	errs := []error{put(tx, headBucket, summaryKey, nil)}
	if b.Head != nil {
		errs = append(errs, put(tx, headBucket, matchKey, pb.Marshal(b.Head)))
	}
	for _, c := range slices.SortedFunc(maps.Keys(b.cells), func(a, b cell) int { return cmp.Compare(a.number, b.number) }) {
		errs = append(errs, put(tx, c.bucket, numberKey(c.number), b.cells[c]))
	}
	for _, e := range fresh {
		errs = append(errs, put(tx, eventsBucket, numberKey(e.Number), pb.Marshal(e)))
	}
	return cmp.Or(errs...)
}
