package tail

import (
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/gamefile"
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
	// A game that has paused may do so again for twice as long, up to longestPause.
	longestPause = 5 * time.Minute
)

// An activity is when a file has changed, and tells a game that is over from one that rests.
type activity struct {
	changes int
	idle    time.Duration
	pace
	// sinceRewrite is how long the file went on changing after its first rewrite.
	sinceRewrite time.Duration
	rewritten    bool
	// regrown is a game whose earlier play was ended in a pause.
	regrown bool
	// keepsOpen is a game that has had its file open whenever it was asked and went on, and
	// closed one that has now let go of it. asked is the change after which that was.
	keepsOpen, closed bool
	asked             int
}

// watchWriter finds out whether the closing of the file means the end of the game. Only Linux
// can say who has a file open without getting in a running game's way.
func (a *activity) watchWriter(file *os.File) {
	switch {
	case runtime.GOOS != "linux":
	case a.asked == 0 && a.changes > 1:
		a.keepsOpen, a.asked = gamefile.HasWriter(file), -1
	case a.keepsOpen && a.asked != a.changes && a.idle >= leastRest:
		a.closed, a.asked = !gamefile.HasWriter(file), a.changes
	}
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
	a.keepsOpen, a.closed = a.keepsOpen && !a.closed, false
}

// A pace is the times between a file's last few changes, and the longest of all.
type pace struct {
	longestGap time.Duration
	gaps       [4]time.Duration
	count      int
}

func (p *pace) addGap(gap time.Duration) {
	p.gaps[p.count%len(p.gaps)], p.count, p.longestGap = gap, p.count+1, max(p.longestGap, gap)
}

// pauseTime is how long the game may be still, to judge by its pauses so far.
func (p *pace) pauseTime() time.Duration { return min(2*p.longestGap, longestPause) }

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

// idleFor reports whether the game has been still for the user's limit, and for longer if that
// has once proved too short.
func (a *activity) idleFor(limit time.Duration) bool {
	return limit > 0 && a.idle >= limit && (!a.regrown || a.idle >= a.pauseTime())
}

// lull is how long a game must be still before one that has begun since shows it to be over.
// That says less in a folder where games are played side by side.
func (a *activity) lull(sideBySide bool) time.Duration {
	switch {
	case a.keepsOpen && !a.regrown: // whoever asks will find the file open in a pause
		return a.stillFor(leastLull, mostLull)
	case sideBySide:
		return max(a.pauseTime(), mostLull)
	}
	return max(a.pauseTime(), leastLull)
}

// surelyOver reports whether a game whose file is still and closed has ended, when nobody has said so.
func (a *activity) surelyOver(filledIn bool) bool {
	inOneGo := a.count == 0
	return filledIn || (a.keepsOpen || inOneGo) && !a.regrown || a.idle >= max(a.pauseTime(), mostLull)
}
