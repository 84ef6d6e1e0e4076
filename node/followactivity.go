package node

import (
	"slices"
	"time"
)

const (
	// At a stop, a file must have been still for between leastRest and mostRest, by its own pace.
	leastRest = time.Second
	mostRest  = 5 * time.Second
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
	// gaps are the times between the last few changes.
	gaps [4]time.Duration
	// sinceRewrite is how long the file went on changing after its first rewrite.
	sinceRewrite time.Duration
	rewritten    bool
}

func (a *activity) note(rewritten bool) {
	if a.rewritten {
		a.sinceRewrite += a.idle
	}
	a.rewritten = a.rewritten || rewritten
	a.gaps[a.changes%len(a.gaps)], a.changes, a.idle = a.idle, a.changes+1, 0
}

func (a *activity) stillFor(least, most time.Duration) time.Duration {
	return min(max(2*slices.Max(a.gaps[:]), least), most)
}

func (a *activity) restTime() time.Duration { return a.stillFor(leastRest, mostRest) }

// seemsOver reports whether a game in a folder has ended, given whether another has begun
// since it last wrote, and whether all its rewrites have filled in room that it left.
func (a *activity) seemsOver(succeeded, filledIn bool) bool {
	return succeeded && a.idle >= a.stillFor(leastLull, mostLull) || filledIn && a.sinceRewrite < lastWrites && a.idle >= settleTime
}
