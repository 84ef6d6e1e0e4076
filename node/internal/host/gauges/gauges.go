package gauges

import (
	"slices"
	"sync"
	"sync/atomic"
	"time"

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
		d.Seats = append(d.Seats, status.SeatDiagnostics{Seat: name, Samples: m.Seat(name).history()})
	}
	return d
}

func keep[T any](samples []T, sample T) []T {
	return append(slices.Delete(samples, 0, max(len(samples)+1-keptSamples, 0)), sample)
}
