package choice

import (
	"cmp"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/meter"
)

const (
	// roundTrip is what an answer is expected to take before its bytes.
	roundTrip = 100 * time.Millisecond
	// judgeTime is how long an answer runs before its pace counts: a lost packet can hold up a second of it.
	judgeTime = 1800 * time.Millisecond
	// sureMargin times what an answer should take is time enough for it.
	sureMargin = 4
	// guessedRate is taken for a neighbour of which nothing is known, in bytes a second.
	guessedRate = 100e3
)

// A supplier is what a [Puller] knows of one neighbour.
type supplier struct {
	Supply
	fullUntil time.Time
	bar       Bar
	rate      float64 // of its answers; 0 before the first
	answer    *answer
}

// An answer is one that has been asked for, and has not ended.
type answer struct {
	blocks           blocks.Set
	size, got        float64
	offered, granted bool
	askedAt, movedAt time.Time
}

// expects returns how long it should take to send some bytes.
func (s *supplier) expects(size float64) time.Duration {
	rate := cmp.Or(s.Uplink, guessedRate)
	if s.rate > 0 { // it may have been sharing its uplink
		rate = min(cmp.Or(s.Uplink, s.rate), (s.rate+min(rate, 2*s.rate))/2)
	}
	return roundTrip + meter.Takes(size, rate)
}

// surely reports whether it should be in time even if it is busy, or loses a packet.
func (s *supplier) surely(size float64, slack time.Duration) bool {
	return s.expects(size) < slack/sureMargin
}

// remains returns how much longer its answer will take at the pace so far. One that has run for
// long is never taken to be nearly done, or holding back the last byte would keep a block from us.
func (s *supplier) remains(now time.Time) time.Duration {
	a := s.answer
	took := now.Sub(a.askedAt)
	return max(meter.Takes(max(a.size-a.got, 0), max(a.got, 1)/took.Seconds()), took/3)
}
