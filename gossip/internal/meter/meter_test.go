package meter

import (
	"math"
	"testing"
	"time"
)

func TestARateFollowsWhatIsCountedAndThenFades(t *testing.T) {
	r, now := Rate{Memory: 4 * time.Second}, time.Unix(1000, 0)
	for range 600 {
		now = now.Add(100 * time.Millisecond)
		r.Add(50, now)
	}
	if steady, later := r.At(now), r.At(now.Add(time.Minute)); math.Abs(steady-500) > 10 || later > 1 {
		t.Errorf("got %v, and a minute later %v", steady, later)
	}
}

func TestNoRateTakesLongButNotForEver(t *testing.T) {
	if half, never := Takes(1, 2), Takes(1, 0); half != 500*time.Millisecond || never < time.Hour || 100*never < never {
		t.Errorf("got %v and %v", half, never)
	}
}
