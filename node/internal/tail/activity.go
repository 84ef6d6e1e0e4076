package tail

import (
	"slices"
	"time"
)

const (
	// At a stop, a file must have been still for between leastRest and mostRest, by its own pace,
	// or for up to slowRest if that is always slow.
	leastRest = time.Second
	mostRest  = 5 * time.Second
	slowRest  = 30 * time.Second
	// When the next game has begun, it must have been for between leastLull and mostLull.
	leastLull = 2 * time.Second
	mostLull  = time.Minute
	// settleTime is how long it must be still after its header has been filled in.
	settleTime = 5 * time.Second
	// A game that writes for longer than lastWrites after that is updating its header as it goes.
	lastWrites = 500 * time.Millisecond
)

// An activity is when a file has changed, and tells a game that is over from one that rests.
type activity struct {
	changes int
	idle    time.Duration
	pace
	// sinceRewrite is how long the file went on changing after its first rewrite.
	sinceRewrite time.Duration
	rewritten    bool
}

func (a *activity) note(rewritten bool) {
	if a.rewritten {
		a.sinceRewrite += a.idle
	}
	a.rewritten = a.rewritten || rewritten
	if a.changes > 0 { // the first is the reading of what was there
		a.addGap(a.idle)
	}
	a.changes, a.idle = a.changes+1, 0
}

// A pace is the times between a file's last few changes.
type pace struct {
	gaps  [4]time.Duration
	count int
}

func (p *pace) addGap(gap time.Duration) { p.gaps[p.count%len(p.gaps)], p.count = gap, p.count+1 }

func (p *pace) stillFor(least, most time.Duration) time.Duration {
	return min(max(2*slices.Max(p.gaps[:]), least), most)
}

func (p *pace) restTime() time.Duration {
	if p.count == 0 {
		return mostRest
	}
	gaps := slices.Sorted(slices.Values(p.gaps[:min(p.count, len(p.gaps))]))
	return max(p.stillFor(leastRest, mostRest), min(gaps[(len(gaps)-1)/2]*3/2, slowRest))
}

// seemsOver reports whether a game in a folder has ended, given whether another has begun
// since it last wrote, and whether it has filled in room that it left, as its last act.
func (a *activity) seemsOver(succeeded, filledIn bool) bool {
	return succeeded && a.idle >= a.stillFor(leastLull, mostLull) || filledIn && a.idle >= settleTime
}
