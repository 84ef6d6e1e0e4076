package node

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	pingEvery = 4 * time.Second
	// staleAfter is how long a measurement of a player's line stands.
	staleAfter = 2 * pingEvery
)

// Diagnostics are the host's samples of a match: one every five seconds, for ten
// minutes, oldest first. They are kept in memory only, apart from the replay, and
// tell the game's present. The node's own counters are in [Status.Traffic].
type Diagnostics struct {
	Samples []MatchSample     `json:"samples"`
	Seats   []SeatDiagnostics `json:"seats"`
}

// A MatchSample is a match at one moment. Its bytes are of blocks, since the host started.
type MatchSample struct {
	Time          time.Time `json:"time"`
	Audience      int       `json:"audience"`
	BytesReceived uint64    `json:"bytes_received"`
	BytesSent     uint64    `json:"bytes_sent"`
}

// SeatDiagnostics are one seat's samples.
type SeatDiagnostics struct {
	Seat    string       `json:"seat"`
	Samples []SeatSample `json:"samples"`
}

// A SeatSample is a seat at one moment. What could not be measured then is nil or
// empty, never zero.
type SeatSample struct {
	Time time.Time `json:"time"`
	// Gaps is how many blocks the host knows of and lacks. It is nil if the seat has
	// no play to deliver, or is out of touch, so that the host cannot know.
	Gaps             *uint64  `json:"gaps"`
	RoundTripSeconds *float64 `json:"round_trip_seconds"`
	// ClockOffsetSeconds is the player's wall clock minus the host's.
	ClockOffsetSeconds *float64 `json:"clock_offset_seconds"`
	// Path is the multiaddr at which the host sees the player.
	Path string `json:"path,omitempty"`
	SeatCounts
}

// SeatCounts are of a seat's blocks, since the host started.
type SeatCounts struct {
	ResendsAsked    uint64 `json:"resends_asked"`
	ResendsAnswered uint64 `json:"resends_answered"`
	// ResendsFailed had to be asked for again, or were outstanding when the line broke.
	ResendsFailed uint64 `json:"resends_failed"`
	// Duplicates came when the host had them already.
	Duplicates uint64 `json:"duplicates"`
}

// Diagnostics returns the samples of the match and of each of its seats.
func (m *Match) Diagnostics() Diagnostics {
	m.gauges.mu.Lock()
	d := Diagnostics{Samples: append([]MatchSample{}, m.gauges.samples...)}
	m.gauges.mu.Unlock()
	for _, seat := range m.Settings().Players {
		g := m.gauges.of(seat)
		g.mu.Lock()
		d.Seats = append(d.Seats, SeatDiagnostics{seat, append([]SeatSample{}, g.samples...)})
		g.mu.Unlock()
	}
	return d
}

// gauges are a match's measurements. They take no other lock.
type gauges struct {
	received, sentToCasters atomic.Uint64

	mu      sync.Mutex
	seats   map[string]*seatGauge
	samples []MatchSample
}

func (g *gauges) of(seat string) *seatGauge {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.seats == nil {
		g.seats = map[string]*seatGauge{}
	}
	if g.seats[seat] == nil {
		g.seats[seat] = &seatGauge{}
	}
	return g.seats[seat]
}

type seatGauge struct {
	mu sync.Mutex
	// latest has the line as it was measured at the uptime measuredAt.
	latest     SeatSample
	measuredAt time.Duration
	samples    []SeatSample
}

func (g *seatGauge) count(update func(*SeatCounts)) {
	g.mu.Lock()
	defer g.mu.Unlock()
	update(&g.latest.SeatCounts)
}

// measure takes in a pong, if it is one that a recent ping could have brought.
func (g *seatGauge) measure(pong *pb.Pong, path func() string, uptime time.Duration, now time.Time) {
	away := uint64(uptime.Microseconds()) + 1 - pong.GetPing()
	if pong.GetPing() == 0 || away > uint64(time.Minute.Microseconds()) || pong.HeldUs > away {
		return
	}
	trip := time.Duration(away-pong.HeldUs) * time.Microsecond
	offset := time.UnixMilli(pong.UnixMs).Sub(now.Add(-trip / 2))
	g.mu.Lock()
	defer g.mu.Unlock()
	g.latest.RoundTripSeconds, g.latest.ClockOffsetSeconds = new(trip.Seconds()), new(offset.Seconds())
	g.latest.Path, g.measuredAt = path(), uptime
}

func (g *seatGauge) sample(gaps *uint64, uptime time.Duration, now time.Time) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if gaps == nil || uptime-g.measuredAt > staleAfter {
		g.latest = SeatSample{SeatCounts: g.latest.SeatCounts}
	}
	g.latest.Time, g.latest.Gaps = now, gaps
	g.samples = keepSample(g.samples, g.latest)
}

func keepSample[T any](samples []T, sample T) []T {
	return append(slices.Delete(samples, 0, max(len(samples)+1-keptSamples, 0)), sample)
}

// sample runs until ctx ends.
func (m *Match) sample(ctx context.Context) {
	for machine := m.host.cfg.Machine; task.Pause(ctx, sampleEvery, nil); {
		now, gaps := machine.Now(), map[string]*uint64{}
		m.mu.Lock()
		sample := MatchSample{now, m.audience(), m.gauges.received.Load(), m.net.BytesSent() + m.gauges.sentToCasters.Load()}
		for _, r := range m.plays {
			if r.copy == nil || !r.copy.inTouch() {
				continue
			}
			if gaps[r.seat] == nil {
				gaps[r.seat] = new(uint64)
			}
			known, _, _ := r.copy.progress()
			*gaps[r.seat] += blocks.Span(1, known).Minus(r.copy.store.Have()).Len()
		}
		m.mu.Unlock()
		for _, seat := range m.Settings().Players {
			m.gauges.of(seat).sample(gaps[seat], machine.Uptime(), now)
		}
		m.gauges.mu.Lock()
		m.gauges.samples = keepSample(m.gauges.samples, sample)
		m.gauges.mu.Unlock()
	}
}
