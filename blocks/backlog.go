package blocks

import (
	"errors"
	"fmt"
	"sync"
	"time"
)

// Reasons for which a record is refused.
var (
	ErrFull     = fmt.Errorf("%d MiB are recorded but not yet sealed", maxPending>>20)
	ErrTooLarge = fmt.Errorf("a record is over the limit of %d MiB", MaxRecord>>20)
	ErrTooLong  = fmt.Errorf("a play lasts at most %.0f hours, and less if its game writes over 1 MiB in an interval: a shorter --interval makes room for more", MaxPlayTime.Hours())
	ErrEnded    = errors.New("the play has ended")
)

// A Record is one write by the game.
type Record struct {
	// Time is how far into the play it was written, to the millisecond.
	Time time.Duration
	Data []byte
	// Keyframe marks a place at which a viewer can start.
	Keyframe bool
	// Section is Body for an ordinary write.
	Section Section
	// Offset is where a [Rewrite] or a [Revision] starts, in the game's file.
	Offset uint64
	// Jumped is set only in playback, on a record that does not follow the one before it.
	Jumped bool
}

// A Section is a part of a play. Seats that record the same game must agree on the
// bytes of its body, however those are cut into records. Each may have its own head
// before the body, and its own tail after it.
type Section uint8

// The sections.
const (
	Body Section = iota
	Head
	Tail
	// Rewrite adds nothing: its data replaces as many earlier bytes, from
	// [Record.Offset] on, once the play is whole. It is never a keyframe.
	Rewrite
	// Revision cuts the file back to [Record.Offset] and goes on with its data, at
	// once. It is never a keyframe, and a same-game play has none.
	Revision
	// Aside is a seat's own bytes between those of the body. It goes with the body's next
	// byte, or else with the end. A play that has any has no rewrites.
	Aside
	// unknown stands for a section of a later version.
	unknown Section = 255
)

func (s Section) hasOffset() bool { return s == Rewrite || s == Revision }

// recordCost is what a record counts against maxPending besides its data, so
// that empty records are bounded too.
const recordCost = 32

// An extent is what a change to earlier bytes is checked against, by the writer and
// the reader alike.
type extent struct {
	length    uint64 // of the records that are no rewrites
	size      uint64 // of the file that they make
	rewritten uint64 // the cost of the rewrites
	revisions int
	sameGame  bool
	asides    bool
}

// add counts a record, unless it breaks a rule.
func (e *extent) add(r Record) error {
	switch size := uint64(len(r.Data)); {
	case r.Section == Rewrite && (r.Offset > e.size || size > e.size-r.Offset):
		return fmt.Errorf("a rewrite of %d bytes at byte %d goes beyond the %d that were recorded before it", size, r.Offset, e.size)
	case r.Section == Rewrite && e.rewritten+size+recordCost > MaxRewritten:
		return fmt.Errorf("a play rewrites at most %d MiB", MaxRewritten>>20)
	case r.Section == Rewrite && e.asides, r.Section == Aside && e.rewritten > 0:
		return errors.New("a play cannot have both asides and rewrites")
	case r.Section == Revision && r.Offset > e.size:
		return fmt.Errorf("a revision at byte %d lies beyond the %d that were recorded before it", r.Offset, e.size)
	case r.Section == Revision && e.revisions == maxRevisions:
		return fmt.Errorf("a play has at most %d revisions", maxRevisions)
	case r.Section == Revision && e.sameGame:
		return errors.New("a play of a same-game match cannot be revised")
	}
	e.count(r)
	return nil
}

func (e *extent) count(r Record) {
	size := uint64(len(r.Data))
	switch r.Section {
	case Rewrite:
		e.rewritten += size + recordCost
		return
	case Revision:
		e.size, e.revisions = r.Offset, e.revisions+1
	case Aside:
		e.asides = true
	}
	e.length, e.size = e.length+size, e.size+size
}

// A batch is records in two flat slices, which the game's thread fills without
// allocating once they have grown.
type batch struct {
	data    []byte
	entries []entry
}

type entry struct {
	time     time.Duration
	length   int
	keyframe bool
	section  Section
	offset   uint64
}

// A backlog hands records from the game's thread to the sealer. The lock is held
// only to copy one record or to swap two batches.
type backlog struct {
	mu       sync.Mutex
	filling  batch
	cost     int // of every record that is accepted and not yet sealed
	accepted extent
	full     bool
	ended    bool
	reason   string
}

func (q *backlog) push(r Record) error {
	if len(r.Data) > MaxRecord {
		return ErrTooLarge
	}
	q.mu.Lock()
	defer q.mu.Unlock()
	switch {
	case q.full:
		return ErrTooLong
	case q.ended:
		return ErrEnded
	case q.cost+len(r.Data)+recordCost > maxPending:
		return ErrFull
	}
	if err := q.accepted.add(r); err != nil {
		return err
	}
	if r.Section.hasOffset() {
		r.Keyframe = false
	} else {
		r.Offset = 0
	}
	q.cost += len(r.Data) + recordCost
	q.filling.data = append(q.filling.data, r.Data...)
	q.filling.entries = append(q.filling.entries, entry{r.Time, len(r.Data), r.Keyframe, r.Section, r.Offset})
	return nil
}

// end refuses further records. Only the first call counts.
func (q *backlog) end(reason string, full bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.ended {
		q.ended, q.reason, q.full = true, reason, full
	}
}

// swap takes the records written so far and leaves spare to be filled. If there are none, the
// game keeps its batch, and spare comes back empty.
func (q *backlog) swap(spare batch) (taken batch, ended bool, reason string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if taken = (batch{spare.data[:0], spare.entries[:0]}); len(q.filling.entries) > 0 {
		taken, q.filling = q.filling, taken
	}
	return taken, q.ended, q.reason
}

// free lets go of the memory of a backlog that has ended, and is sealed.
func (q *backlog) free() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.filling = batch{}
}

func (q *backlog) waiting() int {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.cost
}

func (q *backlog) sealed(cost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.cost -= cost
}
