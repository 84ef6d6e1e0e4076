package gauges

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

const (
	// PingEvery is how often a player's line is measured, and a measurement stands twice as long.
	PingEvery = 4 * time.Second
	// keptSamples are those of ten minutes.
	keptSamples = 120
)

// Match is a match's measurements. It is safe for concurrent use.
type Match struct {
	// Received and SentToCasters count the bytes of blocks.
	Received, SentToCasters atomic.Uint64

	mu      sync.Mutex
	seats   map[string]*Seat
	samples []status.MatchSample
}

// Seat returns a seat's measurements.
func (m *Match) Seat(name string) *Seat {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.seats == nil {
		m.seats = map[string]*Seat{}
	}
	if m.seats[name] == nil {
		m.seats[name] = &Seat{}
	}
	return m.seats[name]
}

// Sample keeps the match as it is now, given what it has sent to spectators, and the bytes a second that they could not.
func (m *Match) Sample(now time.Time, audience int, sent uint64, missing int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.samples = keep(m.samples, status.MatchSample{Time: now, Audience: audience, BytesReceived: m.Received.Load(), BytesSent: sent + m.SentToCasters.Load()})
	m.samples[len(m.samples)-1].MissingUplink = beyondNoise(missing, m.samples)
}

// Diagnostics returns the samples of the match and of some seats.
func (m *Match) Diagnostics(seats []string) status.Diagnostics {
	m.mu.Lock()
	d := status.Diagnostics{Samples: append([]status.MatchSample{}, m.samples...)}
	m.mu.Unlock()
	for _, name := range seats {
		s := m.Seat(name)
		s.mu.Lock()
		d.Seats = append(d.Seats, status.SeatDiagnostics{Seat: name, Samples: append([]status.SeatSample{}, s.samples...)})
		s.mu.Unlock()
	}
	return d
}

// Seat is one seat's measurements. It is safe for concurrent use.
type Seat struct {
	mu sync.Mutex
	// latest has the line as it was measured at the uptime measuredAt.
	latest     status.SeatSample
	measuredAt time.Duration
	samples    []status.SeatSample
}

// Count changes the counts of the seat's blocks.
func (s *Seat) Count(update func(*status.SeatCounts)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	update(&s.latest.SeatCounts)
}

// Measure takes in a pong, if it is one that a recent ping could have brought.
func (s *Seat) Measure(pong *pb.Pong, path func() string, uptime time.Duration, now time.Time) {
	away := uint64(uptime.Microseconds()) + 1 - pong.GetPing()
	if pong.GetPing() == 0 || away > uint64(time.Minute.Microseconds()) || pong.HeldUs > away {
		return
	}
	trip := time.Duration(away-pong.HeldUs) * time.Microsecond
	offset := time.UnixMilli(pong.UnixMs).Sub(now.Add(-trip / 2))
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest.RoundTripSeconds, s.latest.ClockOffsetSeconds = new(trip.Seconds()), new(offset.Seconds())
	s.latest.Path, s.measuredAt = path(), uptime
}

// Sample keeps the seat as it is now. Its gaps are nil if it is out of touch.
func (s *Seat) Sample(gaps *uint64, uptime time.Duration, now time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if gaps == nil || uptime-s.measuredAt > 2*PingEvery {
		s.latest = status.SeatSample{SeatCounts: s.latest.SeatCounts}
	}
	s.latest.Time, s.latest.Gaps = now, gaps
	s.samples = keep(s.samples, s.latest)
}

func keep[T any](samples []T, sample T) []T {
	return append(slices.Delete(samples, 0, max(len(samples)+1-keptSamples, 0)), sample)
}
