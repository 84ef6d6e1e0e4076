package choice

import (
	"cmp"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

const (
	// OfferLife is how long a neighbour has to take up an offer.
	OfferLife = 600 * time.Millisecond
	// mostWeighed parcels are thought about, oldest first.
	mostWeighed = 64
	// mostGiven copies of one are counted.
	mostGiven = 8
	// deadlineWeight is what a block gains by the time of its key. With more, nodes that have a new
	// block would spend themselves on old ones, while those that have only the old ones stay idle.
	deadlineWeight = 0.6
	// lastWeight is added over the second half of the lead, to spare the host.
	lastWeight = 4
)

// A Stock is what a node has to give of a play.
type Stock struct {
	// Blocks are the live ones that it has.
	Blocks blocks.Set
	// Due returns when a block's key is.
	Due func(n uint64) time.Time
	// Size is that of a usual block, and Uplink what the node can spare in bytes a second, or 0.
	Size, Uplink float64
	// Copies, on a source, returns how many copies it gives of a block that has spread, or is stuck.
	Copies func(stuck bool) int
}

// An Offerer decides to whom a node's uplink goes next, in a play that no one parent can carry.
//
// A rare block goes to whoever can pass it on fastest, so the copies multiply while the block is
// new. As its key comes nearer, it goes to anybody.
type Offerer[P comparable] struct {
	cadence Cadence
	takers  map[P]*taker
	// given has the first few who got each live parcel from us, by its first block. newest is the highest of those.
	given  map[uint64][]P
	newest uint64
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
func NewOfferer[P comparable](c Cadence) *Offerer[P] {
	return &Offerer[P]{cadence: c, takers: map[P]*taker{}, given: map[uint64][]P{}}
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
	parcel := o.cadence.Parcel(sent.Min()).Min()
	if o.newest = max(o.newest, parcel); len(o.given[parcel]) < mostGiven {
		o.given[parcel] = append(o.given[parcel], p)
	}
	maps.DeleteFunc(o.given, func(n uint64, _ []P) bool { return n+o.cadence.Window()+MostAsked < o.newest })
	if t := o.takers[p]; t != nil {
		t.sated, t.sending, t.bar, t.doubt = t.sated.Union(sent), true, Bar{}, t.doubt*0.95
	}
}

// Sent records the end of that. What did not arrive whole does not count as given.
func (o *Offerer[P]) Sent(p P, sent blocks.Set, whole bool) {
	parcel := o.cadence.Parcel(sent.Min()).Min()
	if i := slices.Index(o.given[parcel], p); !whole && i >= 0 {
		o.given[parcel] = slices.Delete(o.given[parcel], i, i+1)
	}
	if t := o.takers[p]; t != nil {
		if t.sending = false; !whole {
			t.sated = t.sated.Minus(sent)
		}
	}
}

// Given returns how many copies of block n have been sent.
func (o *Offerer[P]) Given(n uint64) int { return len(o.given[o.cadence.Parcel(n).Min()]) }

// Late records that block n has not spread from those who got it first.
func (o *Offerer[P]) Late(n uint64, first int) {
	given := o.given[o.cadence.Parcel(n).Min()]
	for _, p := range given[:min(len(given), first)] {
		if t := o.takers[p]; t != nil && len(given) <= first+1 {
			t.doubt++
		}
	}
}

// Next returns the best offer, or false. With waiting, there may be one later without any news.
func (o *Offerer[P]) Next(stock Stock, now time.Time) (to P, block uint64, waiting bool) {
	var wanted blocks.Set
	for _, t := range o.takers {
		if t.offered != 0 && now.Sub(t.offerAt) >= OfferLife {
			t.offered = 0
			t.bar.Fail(now, OfferLife/2, o.cadence.Lead)
		}
		wanted = wanted.Union(stock.Blocks.Minus(t.sated))
	}
	waiting = !wanted.Empty()
	best := 0.0
	for range mostWeighed {
		if wanted.Empty() {
			break
		}
		parcel := o.cadence.Parcel(wanted.Min())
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

// weigh returns the best taker of a parcel, the first block that it lacks, and what that is worth.
func (o *Offerer[P]) weigh(parcel blocks.Set, stock Stock, now time.Time) (to P, block uint64, best float64) {
	lead, held := o.cadence.Lead, parcel.Intersect(stock.Blocks)
	slack := stock.Due(held.Min()).Sub(now)
	age := lead - slack
	lacking, offers := 0.0, 0
	for _, t := range o.takers {
		if parcel.Has(t.offered) {
			offers++
		} else if !held.Minus(t.sated).Empty() {
			lacking++
		}
	}
	lacking /= float64(len(o.takers))
	span := time.Duration(parcel.Len()) * o.cadence.Interval
	takes := seconds(stock.Size * float64(held.Len()) / cmp.Or(stock.Uplink, math.Inf(1)))
	switch {
	case held.Len() < parcel.Len() && age < 2*span: // the rest is coming
		return to, 0, 0
	case stock.Copies != nil:
		if o.Given(held.Max())+offers >= stock.Copies(age >= lead/3 && lacking > 0.5) && held.Len() == parcel.Len() {
			return to, 0, 0
		}
	case takes > max(slack*2/3, 2*span), float64(age) < float64(takes-span)*min(4*(1-lacking), 1):
		return to, 0, 0 // a slow node leaves to others what they may do sooner
	}
	spent := max(float64(age)/float64(lead), 0)
	pressure := deadlineWeight*spent*spent + lastWeight*max(spent-0.5, 0)
	rate := stock.Size / o.cadence.Interval.Seconds()
	for p, t := range o.takers {
		n := held.Minus(t.sated).Min()
		if n == 0 || t.offered != 0 || t.sending || t.bar.Holds(now) {
			continue
		}
		strength := math.Log2(1 + min(cmp.Or(t.uplink, rate)/rate, 8)/math.Exp2(t.doubt))
		if t.first {
			strength = 4
		}
		// Chance keeps neighbours from all making the same offer.
		if worth := (lacking*(0.25+strength) + pressure) * (1 + rand.Float64()/4); worth > best {
			to, block, best = p, n, worth
		}
	}
	return to, block, best
}
