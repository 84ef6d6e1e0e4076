package choice

import (
	"slices"
	"time"
)

const (
	// A play is heavy from heavyRate bytes a second, until it is under lightRate. Below that,
	// asking for each block costs too much beside it, and is only done when a tree has failed.
	heavyRate = 16000
	lightRate = 13000
	// Under LeastRate the asking would fill an uplink that the blocks do not.
	LeastRate = 3000
	// LeastLead has room for the round trips of asking.
	LeastLead = 2 * time.Second
	// A play is weighed over at least leastWeighed ticks and at most mostTicks. A rise shows within the latest few.
	leastWeighed = 24
	mostTicks    = 48
	latest       = 5
)

// A Weight is how large a play's blocks are.
type Weight struct {
	// Size is that of the block in which a usual byte is, and Rate is in bytes a second.
	Size  int
	Rate  float64
	Heavy bool

	step time.Duration
}

// tick is the time by which bytes are summed.
func (c Cadence) tick() time.Duration { return max(c.Interval, time.Second) }

// weigh counts the two fullest ticks as the third fullest, so that a header or a keyframe changes
// nothing, but lumps that come every few seconds do. It trims less while the play is young.
func (c Cadence) weigh() Weight {
	newest, marks := c.newest(), c.marks
	tickOf := func(m mark) int { return int((newest.time - m.time + c.tick()/2) / c.tick()) }
	for tickOf(marks[0]) >= mostTicks {
		marks = marks[1:]
	}
	var all [mostTicks]float64
	for _, m := range marks {
		all[tickOf(m)] += float64(m.size)
	}
	seen := all // a tick whose blocks have not come says nothing
	ticks := slices.DeleteFunc(seen[:], func(sum float64) bool { return sum == 0 })
	count, trimmed := int(newest.number-marks[0].number+1), min((len(ticks)+4)/8, 2)
	missing := 0
	if c.seemsHeavy() { // small blocks outrun large ones, so those that are missing count as large; at first one is taken to be
		if missing = count - len(marks); len(ticks) <= latest {
			missing++
		}
	}
	most, recent := ranked(ticks, max(trimmed-missing, 0)), ticks[:min(len(ticks), latest)]
	var sum, squares float64
	for _, m := range marks {
		size := float64(m.size)
		kept := size * min(most/all[tickOf(m)], 1)
		sum, squares = sum+kept, squares+kept*min(size, most)
	}
	size := int(squares / sum)
	guess := size
	if c.saidFor > 0 && !c.large(size) {
		guess = c.said
	}
	mean := (sum + float64(missing*guess)) / float64(len(marks)+missing)
	// Blocks that were cut at one moment say nothing of the time before them, so that counts as an interval.
	step := min(max((newest.time-marks[0].time+c.Interval)/time.Duration(count), leastStep), c.Interval)
	return c.judge(size, max(mean/step.Seconds(), ranked(recent, len(recent)/2)/c.tick().Seconds()), step)
}

func (c Cadence) seemsHeavy() bool { return c.Heavy || c.saidFor > 0 }

// large reports whether a block of some size in each interval would keep a play heavy.
func (c Cadence) large(size int) bool { return float64(size) >= lightRate*c.Interval.Seconds() }

// ranked returns the value that so many are above.
func ranked(values []float64, above int) float64 {
	var room [mostTicks]float64
	sorted := append(room[:0], values...)
	slices.Sort(sorted)
	return sorted[len(sorted)-1-above]
}

func (c Cadence) judge(size int, rate float64, step time.Duration) Weight {
	return Weight{size, rate, c.Lead >= LeastLead && (rate >= heavyRate || c.seemsHeavy() && rate >= lightRate), step}
}
