package choice

import "time"

const (
	// jitter is how far past its cadence a block may be before others are asked.
	jitter = 250 * time.Millisecond
	// refusalRest is how long a neighbour that was full is left alone.
	refusalRest = 400 * time.Millisecond
	// inviteGap keeps invitations from being used to make us change parents forever.
	inviteGap = 10 * time.Second
)

// A Parent picks the one neighbour from which a play's live blocks are taken.
//
// It moves only to a neighbour that claims a block we lack. Such a neighbour does
// not get its blocks from us, so the choices of all nodes form a tree.
type Parent[P comparable] struct {
	interval time.Duration
	// patience is how long a claim stands before an overdue parent is left, and
	// lag how long before one that keeps its cadence, but trails, is.
	patience, lag time.Duration

	top      uint64
	topAt    time.Time
	claims   map[P]*claim
	current  P // the zero value when there is none
	since    time.Time
	served   bool      // a block has arrived since
	busyAt   time.Time // when bytes of an unfinished block last came
	gaveUp   int       // unfinished blocks abandoned since the last one arrived
	refused  time.Time // the first refusal since the last block arrived
	inviteAt time.Time
}

type claim struct {
	top   uint64
	topAt time.Time
	// ahead is the oldest claim above our top, made at aheadAt; 0 if there is none.
	ahead      uint64
	aheadAt    time.Time
	invited    bool
	letDown    bool // it sent nothing when it was last the parent, so its invitations are void
	lastResort bool
	bar        Bar
}

// NewParent returns the choice for a play that has one block each interval, which
// is spread lead before it is needed. We hold blocks up to top.
func NewParent[P comparable](interval, lead time.Duration, top uint64) *Parent[P] {
	patience := min(max(lead/4, 150*time.Millisecond), 600*time.Millisecond)
	return &Parent[P]{
		interval: interval, patience: patience, lag: min(max(lead/2, patience), time.Second),
		top: top, claims: map[P]*claim{},
	}
}

// Claim records that p says it has blocks up to top. A last resort is taken only
// when nobody else will do.
func (c *Parent[P]) Claim(p P, top uint64, invited, lastResort bool, now time.Time) {
	cl := c.claims[p]
	if cl == nil {
		cl = &claim{}
		c.claims[p] = cl
	}
	cl.top, cl.topAt, cl.lastResort = top, now, lastResort
	cl.invited = (cl.invited || invited) && !cl.letDown
	c.settle(cl)
}

func (c *Parent[P]) settle(cl *claim) {
	if cl.top <= c.top {
		cl.ahead = 0
	} else if cl.ahead <= c.top {
		cl.ahead, cl.aheadAt = cl.top, cl.topAt
	}
}

// Arrived records that we hold block n.
func (c *Parent[P]) Arrived(n uint64, now time.Time) {
	if n <= c.top {
		return
	}
	c.top, c.topAt, c.gaveUp, c.busyAt, c.refused = n, now, 0, time.Time{}, time.Time{}
	c.served = true
	for p, cl := range c.claims {
		cl.letDown = cl.letDown && p != c.current
		c.settle(cl)
	}
}

// Busy records that a large block is on its way from the parent.
func (c *Parent[P]) Busy(now time.Time) { c.busyAt = now }

// Lost records that p refused us or ended the subscription.
func (c *Parent[P]) Lost(p P, now time.Time) {
	if p != c.current {
		return
	}
	c.current = *new(P)
	if c.refused.IsZero() {
		c.refused = now
	}
	if cl := c.claims[p]; cl != nil {
		cl.bar.Rest(now, refusalRest)
	}
}

// Leave records that we have let go of the parent.
func (c *Parent[P]) Leave() { c.current, c.refused = *new(P), time.Time{} }

// Forget drops a neighbour that has gone.
func (c *Parent[P]) Forget(p P) {
	if p == c.current {
		c.current = *new(P)
	}
	delete(c.claims, p)
}

// Current returns the parent, or the zero value.
func (c *Parent[P]) Current() P { return c.current }

// Hungry reports whether neighbours should tell us of the next block.
func (c *Parent[P]) Hungry(now time.Time) bool {
	return c.current == *new(P) || now.Sub(c.topAt) > c.interval+min(jitter, c.patience)
}

// Behind reports whether a neighbour claims a block above ours.
func (c *Parent[P]) Behind() bool {
	for _, cl := range c.claims {
		if cl.ahead != 0 {
			return true
		}
	}
	return false
}

// Refused returns for how long neighbours have turned us away.
func (c *Parent[P]) Refused(now time.Time) time.Duration {
	if c.refused.IsZero() {
		return 0
	}
	return now.Sub(c.refused)
}

// Urgent reports whether a neighbour should take us on even if it is full.
func (c *Parent[P]) Urgent(now time.Time) bool { return c.Refused(now) >= refusalRest }

// Pick returns a new parent and true, if one should be taken now.
func (c *Parent[P]) Pick(now time.Time) (P, bool) {
	var none, best P
	var bestClaim *claim
	for p, cl := range c.claims {
		if p == c.current || cl.bar.Holds(now) {
			cl.invited = false
			continue
		}
		if cl.invited && cl.top >= c.top && c.busyAt.IsZero() && now.Sub(c.inviteAt) >= inviteGap {
			cl.invited, c.inviteAt = false, now
			return c.take(p, now), true
		}
		if cl.ahead != 0 && (bestClaim == nil || cl.better(bestClaim)) {
			best, bestClaim = p, cl
		}
	}
	if bestClaim == nil || c.current != none && !c.failing(bestClaim, now) {
		return none, false
	}
	if !c.busyAt.IsZero() {
		c.gaveUp++
	}
	if old := c.claims[c.current]; old != nil && !c.served {
		old.letDown, old.invited = true, false
	}
	if c.silent() && c.refused.IsZero() { // that is a refusal too, and has cost more
		c.refused = c.since
	}
	if old := c.claims[c.current]; old != nil && old.ahead != 0 && now.Sub(old.aheadAt) >= c.patience {
		old.bar.Fail(now, 2*time.Second, 5*time.Minute) // it had the block, and kept it
	}
	return c.take(best, now), true
}

// better prefers whoever had the block first, which favours fast, near peers.
func (cl *claim) better(other *claim) bool {
	if cl.lastResort != other.lastResort {
		return other.lastResort
	}
	if cl.bar.failures != other.bar.failures {
		return cl.bar.failures < other.bar.failures
	}
	return cl.aheadAt.Before(other.aheadAt)
}

// silent reports whether the parent claims a block that we lack, and has sent nothing since we
// turned to it.
func (c *Parent[P]) silent() bool {
	cl := c.claims[c.current]
	return cl != nil && cl.ahead != 0 && c.busyAt.IsZero() && !c.served
}

func (c *Parent[P]) failing(rival *claim, now time.Time) bool {
	// One that has kept blocks back before was taken only for want of a better.
	if c.silent() && !rival.lastResort && rival.bar.failures < c.claims[c.current].bar.failures {
		return true
	}
	// A block in transit gets twice as long after each that was given up, so a
	// trickle cannot hold us for long, and a slow link still finishes.
	allowance := 2 * c.lag << min(c.gaveUp, 10)
	if !c.busyAt.IsZero() && now.Sub(c.busyAt) < c.patience && now.Sub(later(c.topAt, c.since)) < allowance {
		return false
	}
	waited := now.Sub(later(rival.aheadAt, c.since))
	return waited >= c.lag<<min(c.gaveUp, 2) || waited >= c.patience<<min(c.gaveUp, 2) && c.Hungry(now)
}

func (c *Parent[P]) take(p P, now time.Time) P {
	c.current, c.since, c.served, c.busyAt = p, now, false, time.Time{}
	return p
}
