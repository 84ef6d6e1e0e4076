package player

import (
	"testing"
	"time"
)

func TestOnlyAHeavyPlayTipsTheScale(t *testing.T) {
	for _, c := range []struct {
		rate     int
		interval time.Duration
		within   time.Duration // or never
	}{
		{2300, time.Second, 0}, {30_000, 100 * time.Millisecond, 0}, {10_000, 10 * time.Second, 0},
		{50_000, time.Second, 10 * time.Second}, {500_000, time.Second, time.Second}, {500_000, 100 * time.Millisecond, time.Second},
	} {
		var s scale
		var tipped time.Duration
		for at := c.interval; at < time.Hour && tipped == 0; at += c.interval {
			if s.tips(int(float64(c.rate)*c.interval.Seconds()), at) {
				tipped = at
			}
		}
		if tipped > c.within || tipped == 0 && c.within != 0 {
			t.Errorf("%d B/s in blocks of %v tips it after %v, want within %v", c.rate, c.interval, tipped, c.within)
		}
	}
}
