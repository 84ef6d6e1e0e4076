package keys

import (
	"slices"
	"sort"
	"time"
)

// driftGuard lengthens every wait by one part in this many, so that a clock that
// runs fast by up to 200 ppm still releases nothing early.
const driftGuard = 5000

// An Age says that block Number, and so every earlier one, was sealed at least
// Age ago. Ages let two key holders agree without sharing a clock.
type Age struct {
	Number uint64
	Age    time.Duration
}

// A Schedule tells one key holder which blocks are old enough. Every now is a
// reading of that holder's own monotonic clock. It knows only upper bounds on
// seal times, so whatever goes wrong, it errs late.
//
// The zero value is ready to use. It is not safe for concurrent use.
type Schedule struct {
	// Both fields of marks rise strictly.
	marks []mark
}

// A mark says that blocks 1 to number were sealed no later than by.
type mark struct {
	number uint64
	by     time.Duration
}

// Prove records a block's age at now. A claim that adds nothing is ignored.
func (s *Schedule) Prove(a Age, now time.Duration) {
	if a.Number == 0 {
		return
	}
	m := mark{a.Number, now - max(a.Age, 0)}
	end := s.covering(m.number)
	if end < len(s.marks) {
		if s.marks[end].by <= m.by {
			return
		}
		if s.marks[end].number == m.number {
			end++
		}
	}
	start := sort.Search(end, func(i int) bool { return s.marks[i].by >= m.by })
	s.marks = slices.Replace(s.marks, start, end, m)
}

// Aged returns the highest block that is at least wait old, or 0.
func (s *Schedule) Aged(wait, now time.Duration) uint64 {
	if i := s.firstYounger(wait, now); i > 0 {
		return s.marks[i-1].number
	}
	return 0
}

// Next returns how long it is until [Schedule.Aged] grows, or false if every
// known block is old enough.
func (s *Schedule) Next(wait, now time.Duration) (time.Duration, bool) {
	i := s.firstYounger(wait, now)
	if i == len(s.marks) {
		return 0, false
	}
	return s.marks[i].by + guarded(wait) - now, true
}

// Age returns the age that can be proved for block n, or false if n is not known
// to be sealed.
func (s *Schedule) Age(n uint64, now time.Duration) (Age, bool) {
	i := s.covering(n)
	if i == len(s.marks) {
		return Age{}, false
	}
	return Age{n, max(now-s.marks[i].by, 0)}, true
}

// Ages returns at most limit ages, ending with the highest block, from which another
// holder can rebuild the schedule. They are spread by time, so that no block is later
// there than it must be, to within a millisecond.
func (s *Schedule) Ages(limit int, now time.Duration) []Age {
	if len(s.marks) == 0 || limit < 1 {
		return nil
	}
	short, enough := time.Duration(-1), s.marks[len(s.marks)-1].by-s.marks[0].by
	for enough-short > time.Millisecond {
		if step := short + (enough-short)/2; len(s.thinned(step)) <= limit {
			enough = step
		} else {
			short = step
		}
	}
	var ages []Age
	for _, m := range s.thinned(enough) {
		ages = append(ages, Age{m.number, max(now-m.by, 0)})
	}
	return ages
}

// thinned returns the fewest marks that make no block more than step younger.
func (s *Schedule) thinned(step time.Duration) (kept []mark) {
	for rest := s.marks; len(rest) > 0; {
		end := sort.Search(len(rest), func(i int) bool { return rest[i].by-rest[0].by > step })
		kept, rest = append(kept, rest[end-1]), rest[end:]
	}
	return kept
}

// Forget keeps one mark for all the blocks that are at least wait old, which
// bounds the schedule by the delay rather than by the play's length.
func (s *Schedule) Forget(wait, now time.Duration) {
	if i := s.firstYounger(wait, now); i > 1 {
		s.marks = s.marks[i-1:]
	}
}

// covering returns the index of the first mark that speaks of block n.
func (s *Schedule) covering(n uint64) int {
	return sort.Search(len(s.marks), func(i int) bool { return s.marks[i].number >= n })
}

func (s *Schedule) firstYounger(wait, now time.Duration) int {
	return sort.Search(len(s.marks), func(i int) bool { return now-s.marks[i].by < guarded(wait) })
}

func guarded(wait time.Duration) time.Duration { return wait + wait/driftGuard }
