package trial

import (
	"bytes"
	"sync"
	"time"
)

// A Tally is what one spectator got of one seat, and when. It compares the bytes and keeps
// none, so that a large audience fits in memory. It is safe for concurrent use.
type Tally struct {
	plan  *Plan
	start time.Time

	mu      sync.Mutex
	wrong   bool // a record was not the script's
	records int
	lag     time.Duration // how long after it was written the latest record was played
	stall   time.Duration
	late    []time.Duration // for each measured key that has come, in order
	opened  time.Duration   // when the latest block whose key has come was sealed
	failure error
}

func newTally(p *Plan, start time.Time) *Tally {
	return &Tally{plan: p, start: start}
}

// Played notes the next record, and when the spectator's game was given it.
func (t *Tally) Played(data []byte, at time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	writes := t.plan.Script.Writes
	t.wrong = t.wrong || t.records >= len(writes) || !bytes.Equal(data, writes[t.records].Data)
	t.advance(at)
	t.records++
}

// advance counts as a stall whatever a pause in the output has over the game's own.
func (t *Tally) advance(at time.Time) {
	script := &t.plan.Script
	if t.records >= len(script.Writes) {
		return
	}
	written := script.Writes[t.records].At
	lag := at.Sub(t.start) - t.plan.Begins() - written
	if t.records > 0 && written >= script.From {
		t.stall = max(t.stall, lag-t.lag)
	}
	t.lag = lag
}

// Key notes when the key of a block came, and the block's age then.
// Blocks must be told of in order, each once.
func (t *Tally) Key(came time.Time, age time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.opened = came.Sub(t.start) - t.plan.Begins() - age; t.plan.Script.measuresBlock(t.opened) {
		t.late = append(t.late, age-t.plan.Delay)
	}
}

// Fail notes why the spectator gave up.
func (t *Tally) Fail(err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.failure = err
}

func (t *Tally) failed() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.failure
}

func (t *Tally) finished() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.records >= len(t.plan.Script.Writes)
}

// sum closes the tally. What has not come by the end counts as coming then, so
// that losing something never looks better than being late with it.
func (t *Tally) sum(end time.Time) (whole bool, stall time.Duration, late []time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	script, now := &t.plan.Script, end.Sub(t.start)
	if t.records < len(script.Writes) {
		t.stall = max(t.stall, now-t.plan.Begins()-script.Writes[t.records].At-max(t.lag, t.plan.Delay))
	}
	for sealed := max(t.opened, script.From) + Interval; script.measuresBlock(sealed); sealed += Interval {
		t.late = append(t.late, now-t.plan.Begins()-sealed-t.plan.Delay)
	}
	return !t.wrong && t.records == len(script.Writes), t.stall, t.late
}
