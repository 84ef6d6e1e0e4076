package host

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

const (
	pingEvery = 4 * time.Second
	// staleAfter is how long a measurement of a player's line stands.
	staleAfter = 2 * pingEvery
)

// Diagnostics returns the samples of the match and of each of its seats.
func (m *Match) Diagnostics() status.Diagnostics {
	m.gauges.mu.Lock()
	d := status.Diagnostics{Samples: append([]status.MatchSample{}, m.gauges.samples...)}
	m.gauges.mu.Unlock()
	for _, seat := range m.Settings().Players {
		g := m.gauges.of(seat)
		g.mu.Lock()
		d.Seats = append(d.Seats, status.SeatDiagnostics{Seat: seat, Samples: append([]status.SeatSample{}, g.samples...)})
		g.mu.Unlock()
	}
	return d
}

// gauges are a match's measurements. They take no other lock.
type gauges struct {
	received, sentToCasters atomic.Uint64

	mu      sync.Mutex
	seats   map[string]*seatGauge
	samples []status.MatchSample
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
	latest     status.SeatSample
	measuredAt time.Duration
	samples    []status.SeatSample
}

func (g *seatGauge) count(update func(*status.SeatCounts)) {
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
		g.latest = status.SeatSample{SeatCounts: g.latest.SeatCounts}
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
		sample := status.MatchSample{Time: now, Audience: m.audience(), BytesReceived: m.gauges.received.Load(), BytesSent: m.net.BytesSent() + m.gauges.sentToCasters.Load()}
		for _, r := range m.plays {
			if r.copy == nil || !r.copy.inTouch() {
				continue
			}
			if gaps[r.seat] == nil {
				gaps[r.seat] = new(uint64)
			}
			known, _, _ := r.copy.Progress()
			*gaps[r.seat] += blocks.Span(1, known).Minus(r.copy.Store.Have()).Len()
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
