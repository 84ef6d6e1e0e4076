package choice

import (
	"cmp"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/meter"
)

const (
	// MostAsked blocks are asked of one neighbour at once, and mostAsks neighbours are asked at once.
	MostAsked = 16
	mostAsks  = 12
	// While no block has taken slowAge for slowMemory, the last favourites who have served are enough.
	slowAge    = 4 * time.Second
	slowMemory = 10 * time.Second
	favourites = 2
	// More neighbours are sought for a block that is over strainAge old, or after over strainFills that an
	// introducer had to send. Each costs a thin uplink most of a second, so one slow block is no reason.
	strainAge   = 12 * time.Second
	strainFills = 4
	// searchTime is what it takes to have an introducer for a neighbour.
	searchTime = time.Second
)

// A Supply is what a neighbour says of its copy of a play, and of its uplink.
type Supply struct {
	Have blocks.Set
	// Offer is a block for which it has room now, or 0.
	Offer uint64
	// Uplink is in bytes a second, or 0 if it does not know.
	Uplink float64
	// Scarce marks the host, a player or a relay, which are the last to be asked unbidden.
	Scarce bool
	// Introducer marks the host or a relay, which nobody else can pass for.
	Introducer bool
}

// A Need is what a node lacks of a play's live blocks.
type Need struct {
	Blocks blocks.Set
	// Due returns when a block's key is.
	Due func(n uint64) time.Time
	// Queue is how long an ask may wait in the node's own uplink.
	Queue time.Duration
}

// Only returns the need for one block, at once.
func (n Need) Only(block uint64, now time.Time) Need {
	return Need{blocks.Span(block, block), func(uint64) time.Time { return now }, n.Queue}
}

// An Ask is for blocks that are of use only within some time.
type Ask[P any] struct {
	From   P
	Blocks blocks.Set
	Within time.Duration
	Urgent bool
}

// A Plan is what a [Puller] has decided.
type Plan[P any] struct {
	// Drop has those whose answers are given up, and Decline those whose offers are not taken.
	Drop, Decline []P
	Asks          []Ask[P]
	// Enough, unless it is nil, has the only spectators from whom offers are wanted.
	Enough []P
	// Slow says that blocks do not come at once, and Strained that more neighbours would help. Leans
	// says that a block may be late without an introducer, and Starved that one is late and nobody has it.
	Slow, Strained, Leans, Starved bool
}

// A Puller sees that each live block comes once, and in time. It takes up the neighbours' offers,
// and asks unbidden for a block whose key is near.
type Puller[P comparable] struct {
	cadence   func() Cadence
	suppliers map[P]*supplier
	// usual is how long a block has lately taken to come.
	usual time.Duration
	// recent has the last few who have served, latest first. servedSince is when the first did.
	recent      []P
	servedSince time.Time
	// slowAt is when a block last did not come at once. fills are those that came unbidden from a scarce supplier.
	slowAt time.Time
	fills  meter.Rate
}

// NewPuller returns one that knows no neighbour.
func NewPuller[P comparable](cadence func() Cadence) *Puller[P] {
	return &Puller[P]{cadence: cadence, suppliers: map[P]*supplier{}, fills: meter.Rate{Memory: slowMemory}}
}

// Hear records what p says.
func (c *Puller[P]) Hear(p P, supply Supply) {
	s := c.suppliers[p]
	if s == nil {
		s = &supplier{}
		c.suppliers[p] = s
	}
	supply.Offer = cmp.Or(supply.Offer, s.Offer)
	s.Supply = supply
}

// Forget drops a neighbour that has gone.
func (c *Puller[P]) Forget(p P) {
	if delete(c.suppliers, p); slices.Contains(c.recent, p) {
		c.recent = nil
	}
}

// Top returns the highest block that a neighbour which has not failed us says it has, and the
// same without those who have just refused.
func (c *Puller[P]) Top(now time.Time) (top, atHand uint64) {
	for _, s := range c.suppliers {
		if s.bar.Holds(now) {
			continue
		}
		if top = max(top, s.Have.Max()); !now.Before(s.fullUntil) {
			atHand = max(atHand, s.Have.Max())
		}
	}
	return top, atHand
}

// Asked returns the blocks that are on their way.
func (c *Puller[P]) Asked() (all blocks.Set) {
	for _, s := range c.suppliers {
		if s.answer != nil {
			all = all.Union(s.answer.blocks)
		}
	}
	return all
}

// Pending returns the asks that have not been answered.
func (c *Puller[P]) Pending() map[P]blocks.Set {
	pending := map[P]blocks.Set{}
	for p, s := range c.suppliers {
		if s.answer != nil && !s.answer.granted {
			pending[p] = s.answer.blocks
		}
	}
	return pending
}

func (c *Puller[P]) answering(p P, record func(*supplier, *answer)) {
	if s := c.suppliers[p]; s != nil && s.answer != nil {
		record(s, s.answer)
	}
}

// Granted records that p is sending some of what it was asked for.
func (c *Puller[P]) Granted(p P, coming blocks.Set, size int) {
	c.answering(p, func(_ *supplier, a *answer) { a.blocks, a.size, a.granted = coming, float64(size), true })
}

// Progress records that bytes have come from p.
func (c *Puller[P]) Progress(p P, bytes int, now time.Time) {
	c.answering(p, func(_ *supplier, a *answer) { a.got, a.movedAt = a.got+float64(bytes), now })
}

// Served records that all has come that p granted.
func (c *Puller[P]) Served(p P, now time.Time) {
	c.answering(p, func(s *supplier, a *answer) {
		took := now.Sub(a.askedAt)
		if s.bar, s.answer = (Bar{}), nil; a.got < float64(c.cadence().Size)/4 { // it shows only the round trip
			return
		}
		rate := a.got / max(took-roundTrip, took/2, time.Millisecond).Seconds()
		s.rate = (cmp.Or(s.rate, rate) + rate) / 2
		c.recent = append([]P{p}, slices.DeleteFunc(slices.Clone(c.recent), func(q P) bool { return q == p })...)
		c.recent = c.recent[:min(len(c.recent), favourites)]
		c.usual += (took - c.usual) / 4
		if c.servedSince = cmp.Or(c.servedSince, now); s.Scarce && !a.offered {
			c.fills.Add(1, now)
		}
	})
}

// Refused records that p is full for some time.
func (c *Puller[P]) Refused(p P, retry time.Duration, now time.Time) {
	c.answering(p, func(s *supplier, a *answer) {
		if a.offered || now.Sub(a.askedAt) > time.Second { // it has kept the others' offers from us
			s.bar.Fail(now, time.Second, time.Minute)
		}
		s.answer, s.fullUntil = nil, now.Add(min(max(retry, 3*roundTrip), c.cadence().Lead))
	})
}

// Failed records that p has broken off.
func (c *Puller[P]) Failed(p P, now time.Time) {
	if s := c.suppliers[p]; s != nil {
		s.answer = nil
		s.bar.Fail(now, time.Second, time.Minute)
	}
}

// Plan decides whom to ask now, and takes it that they are.
func (c *Puller[P]) Plan(need Need, now time.Time) (plan Plan[P]) {
	cadence, asking := c.cadence(), c.review(need, now, &plan)
	size, open := float64(cadence.Size), need.Blocks.Minus(c.Asked())
	ask := func(p P, n uint64, urgent bool) {
		s, within := c.suppliers[p], max(need.Due(n).Sub(now), 3*c.usual/2, time.Second)
		asked := open.Intersect(s.Have).Intersect(cadence.Parcel(n))
		s.answer = &answer{blocks: asked, size: size * float64(asked.Len()), offered: !urgent, askedAt: now, movedAt: now}
		plan.Asks, open = append(plan.Asks, Ask[P]{p, asked, within, urgent}), open.Minus(asked)
		asking++
	}
	for p, s := range c.suppliers {
		if s.Offer == 0 || s.answer != nil { // an offer may overtake the end of an answer
			continue
		}
		n, useful := s.Offer, open.Intersect(s.Have)
		if s.Offer = 0; !useful.Has(n) && !s.Scarce { // its room will do for another
			n = useful.Min()
		}
		if useful.Has(n) && asking < mostAsks && !s.bar.Holds(now) && c.suits(s, n, need, now) {
			ask(p, n, false)
		} else {
			plan.Decline = append(plan.Decline, p)
		}
	}
	for left := open; !left.Empty() && asking < mostAsks; left = left.Minus(cadence.Parcel(left.Min())) {
		n := left.Min()
		slack := need.Due(n).Sub(now)
		if plan.Strained = plan.Strained || cadence.Lead-slack > max(cadence.Lead/2, strainAge); slack >= c.urgency(need) {
			plan.Leans = plan.Leans || slack < c.urgency(need)+searchTime && !c.isHeld(n, now)
			break
		}
		p, s := c.pick(n, size, slack, now)
		// While a scarce one would still surely be in time, an offer may yet come.
		if s != nil && !(s.Scarce && s.surely(size, slack) && slack >= cadence.Lead/8+c.queue(need)) {
			ask(p, n, true)
		}
		plan.Leans = plan.Leans || s == nil || !s.Scarce && !s.surely(size, slack)
		plan.Starved = plan.Starved || s == nil && slack < 0
	}
	plan.Strained = plan.Strained || c.fills.At(now)*slowMemory.Seconds() > strainFills
	if n := need.Blocks.Min(); n != 0 && cadence.Lead-need.Due(n).Sub(now) > min(cadence.Lead/3, slowAge) {
		c.slowAt = now
	}
	// Each offer that is declined costs two messages.
	if plan.Slow = now.Sub(c.slowAt) < slowMemory; !plan.Slow && len(c.recent) == favourites && now.Sub(c.servedSince) >= slowMemory {
		plan.Enough = c.recent
	}
	return plan
}

// isHeld reports whether a neighbour that has not failed us says that it has block n.
func (c *Puller[P]) isHeld(n uint64, now time.Time) bool {
	for _, s := range c.suppliers {
		if s.Have.Has(n) && !s.bar.Holds(now) {
			return true
		}
	}
	return false
}

// suits reports whether an offer of block n leaves every block its best chance. A scarce supplier that
// is quick is kept free for one whose key is near, and gets that if a spectator might be too slow.
// One that cannot carry the play alone is better spent on new blocks, which others then pass on.
func (c *Puller[P]) suits(s *supplier, n uint64, need Need, now time.Time) bool {
	size, usual := float64(c.cadence().Size), c.cadence().Usual()
	quick := func(s *supplier) bool { return s.expects(size) < usual+roundTrip }
	if oldest := need.Blocks.Min(); s.Scarce {
		return n == oldest || need.Due(oldest).Sub(now) >= c.urgency(need) || !quick(s)
	}
	slack := need.Due(n).Sub(now)
	if slack > 3*max(s.expects(size), c.usual)/2 {
		return true
	}
	_, best := c.pick(n, size, slack, now)
	return best == nil || !best.Scarce || !quick(best)
}

// review gives up the answers that have stopped, or will be late where another would not.
// It returns how many go on.
func (c *Puller[P]) review(need Need, now time.Time, plan *Plan[P]) (asking int) {
	for p, s := range c.suppliers {
		a := s.answer
		if a == nil {
			continue
		}
		n := cmp.Or(a.blocks.Intersect(need.Blocks).Min(), a.blocks.Min())
		slack, took := need.Due(n).Sub(now), now.Sub(a.askedAt)
		stopped := now.Sub(a.movedAt) > min(max(slack.Abs()/3, 1500*time.Millisecond), 3*time.Second)
		// Near its key, a spectator's answer is judged as soon as it should have ended, to leave time for an introducer's.
		judged := took > judgeTime || !s.Scarce && slack < judgeTime && took > s.expects(a.size)
		late := judged && s.remains(now) > max(slack, 0)+roundTrip
		hopeless := late && slack > 2*c.urgency(need) && s.remains(now) > 4*c.usual
		if late && !stopped && !hopeless {
			_, other := c.pick(n, a.size, slack, now)
			plan.Leans = plan.Leans || other == nil || !other.Scarce
			late = other != nil && 2*other.expects(a.size) < s.remains(now) && (other.Scarce || took > judgeTime && 2*c.usual < s.remains(now))
		}
		if !stopped && !late {
			asking++
			continue
		}
		s.rate = max(a.got, 1) / took.Seconds()
		c.Failed(p, now)
		plan.Drop = append(plan.Drop, p)
	}
	return asking
}

// urgency is how long before its key a block that is not on its way is asked for.
func (c *Puller[P]) urgency(need Need) time.Duration {
	return min(c.cadence().Lead/8+max(3*c.usual/2, c.queue(need)), c.cadence().Lead/2)
}

// queue is bounded, or a tiny uplink would leave no time for offers.
func (c *Puller[P]) queue(need Need) time.Duration { return min(need.Queue, c.cadence().Lead/8) }

// pick returns the free neighbour that should send block n soonest, or nil. A scarce one is
// taken only if no spectator would surely be in time.
func (c *Puller[P]) pick(n uint64, size float64, slack time.Duration, now time.Time) (best P, found *supplier) {
	cost := func(s *supplier) time.Duration {
		if s.Scarce {
			return max(s.expects(size), slack/sureMargin)
		}
		return s.expects(size)
	}
	for p, s := range c.suppliers {
		free := s.answer == nil && !s.bar.Holds(now) && !now.Before(s.fullUntil)
		if free && s.Have.Has(n) && (s.Scarce || cost(s) <= max(slack, 2*c.usual, 2*time.Second)) && (found == nil || cost(s) < cost(found)) {
			best, found = p, s
		}
	}
	return best, found
}
