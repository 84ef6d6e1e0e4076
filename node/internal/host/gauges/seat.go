package gauges

import (
	"math"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Seat is one seat's measurements. It is safe for concurrent use.
type Seat struct {
	mu     sync.Mutex
	counts status.SeatCounts
	// line was measured at the uptime measuredAt.
	line       measurement
	path       string
	measuredAt time.Duration
	samples    []sample
}

type measurement struct {
	tripUs   uint32
	measured bool
	offset   time.Duration
}

// A sample is a [status.SeatSample] in a quarter of the memory, since a host keeps them of a thousand seats.
type sample struct {
	measurement
	unixNano int64
	gaps     uint64 // or outOfTouch
	// steady is shared with the sample before, if that says the same.
	steady *steady
}

type steady struct {
	path   string
	counts status.SeatCounts
}

const outOfTouch = math.MaxUint64

// Count changes the counts of the seat's blocks.
func (s *Seat) Count(update func(*status.SeatCounts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.counts)
}

// Measure takes in a pong, if it is one that a recent ping could have brought.
func (s *Seat) Measure(pong *pb.Pong, path func() string, uptime time.Duration, now time.Time) {
	away := uint64(uptime.Microseconds()) + 1 - pong.GetPing()
	if pong.GetPing() == 0 || away > uint64(time.Minute.Microseconds()) || pong.HeldUs > away {
		return
	}
	tripUs := away - pong.HeldUs
	offset := time.UnixMilli(pong.UnixMs).Sub(now.Add(-time.Duration(tripUs) * time.Microsecond / 2))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.line, s.path, s.measuredAt = measurement{uint32(tripUs), true, offset}, path(), uptime
}

// Sample keeps the seat as it is now. Its gaps are nil if it is out of touch.
func (s *Seat) Sample(gaps *uint64, uptime time.Duration, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if gaps == nil || uptime-s.measuredAt > 2*PingEvery {
		s.line, s.path = measurement{}, ""
	}
	next := sample{s.line, now.UnixNano(), outOfTouch, &steady{s.path, s.counts}}
	if gaps != nil {
		next.gaps = *gaps
	}
	if n := len(s.samples); n > 0 && *s.samples[n-1].steady == *next.steady {
		next.steady = s.samples[n-1].steady
	}
	s.samples = keep(s.samples, next)
}

func (s *Seat) history() []status.SeatSample {
	s.mu.Lock()
	defer s.mu.Unlock()
	all := make([]status.SeatSample, len(s.samples))
	for i, kept := range s.samples {
		all[i] = status.SeatSample{Time: time.Unix(0, kept.unixNano), Path: kept.steady.path, SeatCounts: kept.steady.counts}
		if kept.gaps != outOfTouch {
			all[i].Gaps = new(kept.gaps)
		}
		if kept.measured {
			all[i].RoundTripSeconds = new((time.Duration(kept.tripUs) * time.Microsecond).Seconds())
			all[i].ClockOffsetSeconds = new(kept.offset.Seconds())
		}
	}
	return all
}
