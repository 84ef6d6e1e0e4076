package choice

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/meter"
)

const (
	// OfferLife is how long a neighbour has to take up an offer.
	OfferLife = 600 * time.Millisecond
	// mostWeighed parcels are thought about, oldest first.
	mostWeighed = 64
	// mostGiven copies of one are counted.
	mostGiven = 8
	// deadlineWeight is what a block gains by the time of its key. It only orders blocks that are about as
	// common: with more, a swarm that is behind spends itself on old blocks, and new ones stay rare.
	deadlineWeight = 0.3
	// Uplinks near evenCopies of the play count as the same, and none counts for over mostCopies.
	evenCopies = 1.5
	mostCopies = 8
	// mostRivals parcels on either side of one compete for a taker's uplink. Each older one counts olderRival of the next.
	mostRivals = 6
	olderRival = 0.65
)

// A Stock is what a node has to give of a play.
type Stock struct {
	// Blocks are the live ones that it has.
	Blocks blocks.Set
	// Due returns when a block's key is.
	Due func(n uint64) time.Time
	// Uplink is what the node can spare in bytes a second, or 0.
	Uplink float64
	// Copies, on a source, returns how many copies it gives of a block, while blocks spread or get stuck.
	Copies func(stuck bool) int
}

// An Offerer decides to whom a node's uplink goes next, in a play that no one parent can carry.
//
// The rarest block goes to whoever has most uplink free for it, so the copies double while the block
// is new. Those who pass nothing on get it when it is common.
type Offerer[P comparable] struct {
	cadence func() Cadence
	takers  map[P]*taker
	// given has the first few who got each live parcel from us, by its first block. newest is the highest of those.
	given  map[uint64][]P
	newest uint64
	// stuckAt is when a source last saw a block that had not spread.
	stuckAt time.Time
	// lateTop is the highest block for which somebody has been doubted.
	lateTop uint64
}

type taker struct {
	sated  blocks.Set
	uplink float64
	first  bool // it is a relay, which comes before all
	// doubt halves what it says of its uplink, for each block that it got first and that came late to others.
	doubt   float64
	offered uint64
	offerAt time.Time
	sending bool
	bar     Bar
}

// NewOfferer returns one that knows no neighbour.
func NewOfferer[P comparable](cadence func() Cadence) *Offerer[P] {
	return &Offerer[P]{cadence: cadence, takers: map[P]*taker{}, given: map[uint64][]P{}}
}

// Hear records which blocks p does not want, and its uplink. It reports whether that declines an offer.
func (o *Offerer[P]) Hear(p P, sated blocks.Set, uplink float64, first bool) (declined bool) {
	t := o.takers[p]
	if t == nil {
		t = &taker{}
		o.takers[p] = t
	}
	t.sated, t.uplink, t.first = sated, uplink, first
	return t.offered != 0 && sated.Has(t.offered)
}

// Forget drops a neighbour that has gone, or takes no more offers.
func (o *Offerer[P]) Forget(p P) { delete(o.takers, p) }

// Empty reports whether nobody takes offers.
func (o *Offerer[P]) Empty() bool { return len(o.takers) == 0 }

// Withdraw ends the offer that p has, if any.
func (o *Offerer[P]) Withdraw(p P) {
	if t := o.takers[p]; t != nil {
		t.offered = 0
	}
}

// Sending records that p is being sent some blocks, until [Offerer.Sent].
func (o *Offerer[P]) Sending(p P, sent blocks.Set) {
	parcel := o.cadence().Parcel(sent.Min()).Min()
	if o.newest = max(o.newest, parcel); len(o.given[parcel]) < mostGiven {
		o.given[parcel] = append(o.given[parcel], p)
	}
	kept := o.cadence().Window() + MostAsked
	maps.DeleteFunc(o.given, func(n uint64, _ []P) bool { return n+kept < o.newest })
	if t := o.takers[p]; t != nil {
		t.sated, t.sending = t.sated.Union(sent), true
	}
}

// Sent records the end of that. What did not arrive whole does not count as given.
func (o *Offerer[P]) Sent(p P, sent blocks.Set, whole bool) {
	parcel := o.cadence().Parcel(sent.Min()).Min()
	if i := slices.Index(o.given[parcel], p); !whole && i >= 0 {
		o.given[parcel] = slices.Delete(o.given[parcel], i, i+1)
	}
	if t := o.takers[p]; t != nil {
		if t.sending = false; whole {
			t.bar, t.doubt = Bar{}, t.doubt*0.95
		} else {
			t.sated = t.sated.Minus(sent)
		}
	}
}

// Given returns how many copies of block n have been sent.
func (o *Offerer[P]) Given(n uint64) int { return len(o.given[o.cadence().Parcel(n).Min()]) }

// Late records that somebody has asked unbidden for block n, some time before its key. Those who got it
// first are doubted, once, if it should have spread by now and most neighbours lack it.
func (o *Offerer[P]) Late(n uint64, slack time.Duration, first int) {
	parcel := o.cadence().Parcel(n)
	if n <= o.lateTop || slack > o.cadence().Lead/2 || o.survey(parcel, blocks.Span(n, n)).share() <= 0.5 {
		return
	}
	given := o.given[parcel.Min()]
	for _, p := range given[:min(len(given), first)] {
		if t := o.takers[p]; t != nil {
			t.doubt++
		}
	}
	o.lateTop = parcel.Max()
}

// Weak counts the takers that would pass on less than a play of some rate brings them.
func (o *Offerer[P]) Weak(rate float64) (count int) {
	for _, t := range o.takers {
		if t.copies(rate) < 1 {
			count++
		}
	}
	return count
}

// Next returns the best offer, or block 0. With waiting, there may be one later without any news.
func (o *Offerer[P]) Next(stock Stock, now time.Time) (to P, block uint64, waiting bool) {
	var wanted blocks.Set
	for _, t := range o.takers {
		if t.offered != 0 && now.Sub(t.offerAt) >= OfferLife {
			t.offered = 0
			t.bar.Fail(now, OfferLife/2, o.cadence().Lead)
		}
		wanted = wanted.Union(stock.Blocks.Minus(t.sated))
	}
	waiting = !wanted.Empty()
	best := 0.0
	for range mostWeighed {
		if wanted.Empty() {
			break
		}
		parcel := o.cadence().Parcel(wanted.Min())
		if p, n, worth := o.weigh(parcel, stock, now); worth > best {
			to, block, best = p, n, worth
		}
		wanted = wanted.Minus(parcel)
	}
	return to, block, waiting
}

// Offer records that p has been offered block n.
func (o *Offerer[P]) Offer(p P, n uint64, now time.Time) {
	o.takers[p].offered, o.takers[p].offerAt = n, now
}

// A spread is how far a parcel has come among a node's neighbours.
type spread struct {
	all, lacking, offered int
	// fastest is the most uplink that any of them may have.
	fastest float64
}

func (o *Offerer[P]) survey(parcel, held blocks.Set) (s spread) {
	for _, t := range o.takers {
		s.all, s.fastest = s.all+1, max(s.fastest, cmp.Or(t.uplink, math.Inf(1)))
		if parcel.Has(t.offered) {
			s.offered++
		} else if !held.Minus(t.sated).Empty() {
			s.lacking++
		}
	}
	return s
}

// share is the part of the neighbours that lack the parcel.
func (s spread) share() float64 { return float64(s.lacking) / float64(s.all) }

// rarity is how many more times its copies must double.
func (s spread) rarity() float64 { return math.Log2(float64(s.all+1) / float64(s.all+1-s.lacking)) }

// weigh returns the best taker of a parcel, the first block that it lacks, and what that is worth.
func (o *Offerer[P]) weigh(parcel blocks.Set, stock Stock, now time.Time) (to P, block uint64, best float64) {
	cadence := o.cadence()
	size, lead, held := float64(cadence.Size), cadence.Lead, parcel.Intersect(stock.Blocks)
	slack, spread := stock.Due(held.Min()).Sub(now), o.survey(parcel, held)
	age, span := lead-slack, time.Duration(parcel.Len())*cadence.Usual()
	rate := size / cadence.Usual().Seconds()
	switch {
	case held.Len() < parcel.Len() && age < 2*span: // the rest is coming
		return to, 0, 0
	case stock.Copies != nil:
		if age >= lead/3 && spread.share() > 0.5 { // the next blocks get their extra copy while they are new
			o.stuckAt = now
		}
		if o.Given(held.Max())+spread.offered >= stock.Copies(now.Sub(o.stuckAt) < lead) && held.Len() == parcel.Len() {
			return to, 0, 0
		}
	case spread.fastest > 2*max(stock.Uplink, rate): // a slow node leaves to others what they may do sooner
		takes := meter.Takes(size*float64(held.Len()), cmp.Or(stock.Uplink, math.Inf(1)))
		if takes > max(slack*2/3, 2*span) || float64(age) < float64(takes-span)*min(4*(1-spread.share()), 1) {
			return to, 0, 0
		}
	}
	pressure := deadlineWeight * max(float64(age)/float64(lead), 0)
	for p, t := range o.takers {
		n := held.Minus(t.sated).Min()
		if n == 0 || t.offered != 0 || t.sending || t.bar.Holds(now) {
			continue
		}
		// Chance keeps neighbours from all making the same offer.
		if worth := (spread.rarity()*t.strength(parcel, rate) + pressure) * (1 + rand.Float64()/20); worth > best {
			to, block, best = p, n, worth
		}
	}
	return to, block, best
}

// strength is how fast a taker would multiply a parcel of a play of some rate.
func (t *taker) strength(parcel blocks.Set, rate float64) float64 {
	if t.first {
		return 4
	}
	// It shares its uplink with the newer parcels that it has, and less and less with the older.
	rivals, weight := 0.0, 1.0
	for i := uint64(1); i <= mostRivals; i++ {
		step := i * parcel.Len()
		if t.sated.Has(parcel.Min() + step) {
			rivals++
		}
		if weight *= olderRival; step < parcel.Min() && t.sated.Has(parcel.Min()-step) {
			rivals += weight
		}
	}
	copies := t.copies(rate)
	return min(max(copies, 0.05), 1)/4 + math.Log2(1+copies/(1+rivals))
}

// copies is how many of a play the taker is believed to pass on. An uplink that has hardly been
// used seems smaller than it is, and would so stay unused.
func (t *taker) copies(rate float64) float64 {
	said := cmp.Or(t.uplink/rate, evenCopies)
	return min(max(min(2*said, evenCopies), 0.75*said), mostCopies) / math.Exp2(t.doubt)
}
