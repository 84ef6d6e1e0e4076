package choice

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

var (
	cadence = Cadence{Interval: time.Second, Lead: 30 * time.Second}
	// At this moment block 20 has just passed the gate.
	moment = time.Unix(1000, 0)
	dues   = cadence.Dues(20, moment.Add(cadence.Lead))
)

func steady() Cadence {
	return Cadence{Interval: cadence.Interval, Lead: cadence.Lead, Weight: Weight{Size: blockSize, Rate: blockSize}}
}

// after returns a cadence once blocks of some sizes have followed its newest, a step apart. One of size 0 has not come.
func after(c Cadence, step time.Duration, sizes ...int) Cadence {
	newest := c.newest()
	for i, size := range sizes {
		if size > 0 {
			c, _ = c.With(uint64(int(newest.number)+i+1), newest.time+time.Duration(i+1)*step, size)
		}
	}
	return c
}

func times(count int, sizes ...int) []int { return slices.Repeat(sizes, count) }

func TestAPlayIsWeighedByWhatItKeepsSending(t *testing.T) {
	light, lumps := times(30, 2000), times(10, 60_000, 120, 120)
	for name, c := range map[string]struct {
		sizes []int
		size  int
		rate  float64
		heavy bool
	}{
		"a header":                    {slices.Concat([]int{900_000}, light[:6]), 2000, 2000, false},
		"two keyframes":               {slices.Concat(light, []int{900_000, 2000, 900_000}), 2000, 2000, false},
		"a rise":                      {slices.Concat(light, times(3, 100_000)), 83_700, 100_000, true},
		"between the marks":           {times(30, 14_000), 14_000, 14_000, false},
		"between them, from above":    {slices.Concat(times(5, 17_000), times(50, 14_000)), 14_000, 14_000, true},
		"a fall":                      {slices.Concat(times(30, 100_000), times(45, 2000)), 2000, 2000, false},
		"lumps":                       {lumps, 60_000, 20_000, true},
		"lumps that have yet to come": {slices.Concat(lumps[:6], times(10, 0, 120, 120)), 60_000, 20_000, true},
	} {
		got := after(cadence, time.Second, c.sizes...).Weight
		if got.Heavy != c.heavy || math.Abs(got.Rate/c.rate-1) > 0.05 || math.Abs(float64(got.Size)/float64(c.size)-1) > 0.05 {
			t.Errorf("%s: got %+v", name, got)
		}
	}
}

func TestAKeyframeInSeveralBlocksLeavesAPlayLight(t *testing.T) {
	if c := after(after(cadence, time.Second, times(30, 2000)...), time.Millisecond, times(8, 130_000)...); c.Heavy {
		t.Errorf("got %+v", c.Weight)
	}
}

func TestANeighboursWordCountsOnlyWhileBlocksMayBeMissing(t *testing.T) {
	for name, c := range map[string]struct {
		sizes []int
		heavy bool
	}{
		"none has come":   {nil, true},
		"only empty ones": {times(4, 0, 120, 120), true},
		"all have":        {times(6, 2000), false},
	} {
		got, _ := after(cadence, time.Second, c.sizes...).Guessing(60_000)
		if got.Heavy != c.heavy || len(c.sizes) > 0 && got.Size > 2000 {
			t.Errorf("%s: got %+v", name, got.Weight)
		}
	}
}

func TestKeysAreDueByTheBlocksOwnTimes(t *testing.T) {
	c := after(after(cadence, time.Second, times(20, 50_000)...), 250*time.Millisecond, slices.Concat(times(60, 125_000, 0), []int{125_000})...)
	for n, want := range map[uint64]time.Duration{7: -3 * time.Second, 20: 10 * time.Second, 22: 10_500 * time.Millisecond, 140: 40 * time.Second} {
		if got := c.Dues(10, moment)(n).Sub(moment); got != want || c.Reach(10, want) != n {
			t.Errorf("key %d is due after %v, in which %d come", n, got, c.Reach(10, want))
		}
	}
	if window := c.Window(); window < 135+2 || window > 135+5 {
		t.Errorf("the last 45 s have %d blocks", window)
	}
}

func TestNoTimesThatASeatSignsUpsetTheCadence(t *testing.T) {
	random, c := rand.New(rand.NewPCG(1, 2)), cadence
	for i := range uint64(3000) {
		at := time.Duration(random.Int64N(int64(time.Second) << (i / 200)))
		c, _ = c.With(1+i/2+random.Uint64N(40), at, 100+random.IntN(1<<20))
		n := random.Uint64N(2000)
		due := c.Dues(i/2, moment)
		if !due(n+1).After(due(n).Add(-1)) || c.Window() > 1502 || len(c.marks) > mostMarks || !(c.Rate > 0 && c.Rate < 1e9) {
			t.Fatalf("after %d blocks: %+v, a window of %d, and keys at %v and %v", i, c.Weight, c.Window(), due(n), due(n+1))
		}
	}
}

func TestParcelsHoldAboutASecondOfSmallBlocks(t *testing.T) {
	quick := Cadence{Interval: 100 * time.Millisecond, Lead: 30 * time.Second}
	if got := quick.Parcel(11); got.Min() != 11 || got.Max() != 20 || quick.Parcel(20).Min() != 11 || cadence.Parcel(11).Len() != 1 {
		t.Errorf("got %v", got)
	}
	if got := after(quick, quick.Interval, 50_000).Parcel(11); got.Len() != 1 {
		t.Errorf("large blocks go as %v", got)
	}
}
