package gauges

import (
	"reflect"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

func TestSeatSamplesComeBackAsTheyWereTaken(t *testing.T) {
	var m Match
	seat, now := m.Seat("ann"), time.Unix(1_800_000_000, 0)
	// The ping left at 1 s, and was held for 10 ms of the 50 that it took.
	pong := &pb.Pong{Ping: 1_000_001, HeldUs: 10_000, UnixMs: now.UnixMilli() + 1980}
	seat.Measure(pong, func() string { return "a path" }, 1050*time.Millisecond, now)
	seat.Sample(new(uint64(0)), 2*time.Second, now)
	seat.Count(func(n *status.SeatCounts) { n.Duplicates++ })
	seat.Sample(new(uint64(3)), 7*time.Second, now.Add(5*time.Second))
	seat.Sample(nil, 8*time.Second, now.Add(6*time.Second))

	later := status.SeatCounts{Duplicates: 1}
	want := []status.SeatSample{
		{Time: now, Gaps: new(uint64(0)), RoundTripSeconds: new(0.04), ClockOffsetSeconds: new(2.0), Path: "a path"},
		{Time: now.Add(5 * time.Second), Gaps: new(uint64(3)), RoundTripSeconds: new(0.04), ClockOffsetSeconds: new(2.0), Path: "a path", SeatCounts: later},
		{Time: now.Add(6 * time.Second), SeatCounts: later},
	}
	if got := m.Diagnostics([]string{"ann"}).Seats[0].Samples; !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}
}
