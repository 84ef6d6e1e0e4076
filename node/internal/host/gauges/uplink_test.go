package gauges

import (
	"testing"
	"time"
)

func TestMissingUplinkIsToldOnlyBeyondNoise(t *testing.T) {
	var m Match
	var sent uint64
	now := time.Now()
	for _, c := range []struct {
		what                string
		rate, missing, want int
	}{
		{"the first sample", 0, 50_000, 0},
		{"a late block of a light play", 4600, 1500, 0},
		{"a late block of a heavy play", 220_000, 10_000, 0},
		{"a starved audience", 500_000, 300_000, 300_000},
		{"the last block", 20_000, 30_000, 0},
		{"after the end", 0, 180_000, 0},
	} {
		now, sent = now.Add(5*time.Second), sent+5*uint64(c.rate)
		m.Sample(now, 20, sent, c.missing)
		if samples := m.Diagnostics(nil).Samples; m.MissingUplink() != c.want || samples[len(samples)-1].MissingUplink != c.want {
			t.Errorf("%s: %d bytes a second are missing, want %d", c.what, m.MissingUplink(), c.want)
		}
	}
}
