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
	ErrTooLong  = fmt.Errorf("a play lasts at most %.0f hours", MaxPlayTime.Hours())
	ErrEnded    = errors.New("the play has ended")
)

// A Record is one write by the game.
type Record struct {
	// Time is how far into the play it was written, to the millisecond.
	Time time.Duration
	Data []byte
	// Keyframe marks a place at which a viewer can start.
	Keyframe bool
	// Section matters only where several seats record one game.
	Section Section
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
)

// recordCost is what a record counts against maxPending besides its data, so
// that empty records are bounded too.
const recordCost = 32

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
}

// A backlog hands records from the game's thread to the sealer. The lock is held
// only to copy one record or to swap two batches.
type backlog struct {
	mu      sync.Mutex
	filling batch
	cost    int // of every record that is accepted and not yet sealed
	full    bool
	ended   bool
	reason  string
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
	q.cost += len(r.Data) + recordCost
	q.filling.data = append(q.filling.data, r.Data...)
	q.filling.entries = append(q.filling.entries, entry{r.Time, len(r.Data), r.Keyframe, r.Section})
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

// swap takes the records written so far and leaves spare to be filled.
func (q *backlog) swap(spare batch) (taken batch, ended bool, reason string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	taken, q.filling = q.filling, batch{spare.data[:0], spare.entries[:0]}
	return taken, q.ended, q.reason
}

func (q *backlog) sealed(cost int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.cost -= cost
}
