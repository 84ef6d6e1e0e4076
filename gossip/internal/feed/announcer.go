package feed

import (
	"math"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// eagerRate is the bytes a second from which a message for each block costs little beside it.
const eagerRate = 40e3

// guessTime is for how much of a play a guess at the uplink stands in for a measurement.
const guessTime = 5 * time.Second

// An announcer tells the neighbours what the node has of one play.
//
// In steady state that is one message for each key, to the neighbours that have
// not sent it first. It also says which blocks the sender has. Blocks are
// announced on their own only to a neighbour that has said it is waiting.
type announcer struct {
	feed *Feed

	mu     sync.Mutex
	views  map[*partner]*view
	link   keys.Link
	linkAt time.Time
	asking
	// sated is what a receiver that pulls does not want, beside what it has.
	sated blocks.Set
}

// asking is what a receiver wants to be told.
type asking struct {
	hungry bool   // it is waiting for the next block
	pulls  bool   // it takes offers of live blocks
	need   uint64 // its oldest gap; 0 if there is none
	// keysFrom, if set, is the only neighbour that should send every key.
	keysFrom *partner
}

// A view is what we know of one neighbour's copy of a play, and it of ours.
type view struct {
	// What it has told us. Until heard, it may not be following the play at all.
	heard bool
	have  blocks.Set
	asking
	thrifty bool

	// link is the highest that either has told the other of.
	link uint64

	// What we have told it.
	greeted                bool
	toldHave               blocks.Set
	toldHungry             uint64 // the block that we said we were waiting for
	toldNeed               uint64
	toldPulls, toldThrifty bool
	toldSated              blocks.Set
	toldLink               uint64 // our highest at the last message
	// These are still to be sent.
	invite, decline bool
	offer           uint64
}

func (a *announcer) greet(p *partner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.views[p] = &view{}
	p.notify(a.feed)
}

func (a *announcer) forget(p *partner) {
	a.mu.Lock()
	defer a.mu.Unlock()
	delete(a.views, p)
}

func (a *announcer) notifyAll() {
	a.mu.Lock()
	defer a.mu.Unlock()
	for p := range a.views {
		p.notify(a.feed)
	}
}

func (a *announcer) lastLink() (keys.Link, time.Time) {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.link, a.linkAt
}

// setLink takes a link that has been verified or released, and reports whether it is new.
func (a *announcer) setLink(link keys.Link, now time.Time) bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	if link.Number <= a.link.Number {
		return false
	}
	a.link, a.linkAt = link, now
	a.feed.set.channel.Pulse.KeyCame(now)
	return true
}

// setWants says what the receiver is waiting for.
func (a *announcer) setWants(wants asking) {
	a.mu.Lock()
	changed := wants != a.asking
	a.asking = wants
	a.mu.Unlock()
	if changed {
		a.notifyAll()
	}
}

// setSated says which blocks are on their way or not wanted, and answers the offers that are not taken.
func (a *announcer) setSated(sated blocks.Set, declined []*partner) {
	a.mu.Lock()
	changed := !sated.Minus(a.sated).Union(a.sated.Minus(sated)).Empty()
	a.sated = sated
	for _, p := range declined {
		if v := a.views[p]; v != nil {
			v.decline = true
			p.notify(a.feed)
		}
	}
	a.mu.Unlock()
	if changed {
		a.notifyAll()
	}
}

// offer tells a neighbour that there is room for it to ask for block n.
func (a *announcer) offer(to *neighbour.Neighbour, n uint64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for p, v := range a.views {
		if p.Neighbour == to {
			v.offer = n
			p.notify(a.feed)
		}
	}
}

// invite asks up to count neighbours that follow the play, and that are free, to take its
// blocks from us. It reports whether there was any.
func (a *announcer) invite(count int, free func(*neighbour.Neighbour) bool) (invited bool) {
	a.mu.Lock()
	defer a.mu.Unlock()
	for p, v := range a.views { // in random order
		if v.heard && free(p.Neighbour) {
			v.invite, invited = true, true
			p.notify(a.feed)
			if count--; count == 0 || p.ViaHost {
				break
			}
		}
	}
	return invited
}

func (a *announcer) hear(p *partner, news *pb.PlayNews, have blocks.Set) {
	a.mu.Lock()
	defer a.mu.Unlock()
	v := a.views[p]
	if v == nil { // the feed was closed before p came
		return
	}
	if news.Fresh {
		*v = view{}
	}
	v.heard, v.have, v.asking = true, have, asking{hungry: news.Hungry, pulls: p.pulls(news), need: news.Need}
	v.link, v.thrifty = max(v.link, news.LinkNumber), news.Thrifty
	p.notify(a.feed)
}

// uplink returns what we say of ours. One that went on seeming thin would get each block last,
// and so never send one and find out.
func (a *announcer) uplink(have blocks.Set) float64 {
	if time.Duration(have.Len())*a.feed.play.Interval < guessTime {
		return a.feed.session.Budget.Guess()
	}
	return a.feed.session.Budget.Uplink()
}

// tell returns what p should hear of the play now, or nil.
func (a *announcer) tell(p *partner) *pb.PlayNews {
	a.mu.Lock()
	defer a.mu.Unlock()
	have, v := a.feed.gate.have(), a.views[p]
	if v == nil || a.feed.receiver == nil && have.Empty() {
		return nil // as if there were no such play
	}
	pulls := a.pulls || a.feed.receiver == nil && a.feed.weight.isHeavy()
	if pulls && p.ViaHost { // the host has the blocks, and would only carry them a second time
		have = blocks.Set{}
	}
	var awaited uint64
	if a.hungry {
		awaited = have.Max() + 1
	}
	// Which blocks we no longer want can wait for the next key, unless they are large.
	sated := have.Union(a.sated)
	satedNews := a.pulls && !p.Player && (!sated.Minus(v.toldSated).Empty() && (a.link.Number > v.toldLink || a.feed.weight.rate() >= eagerRate) ||
		!v.toldSated.Minus(sated).Empty())
	newLink := v.heard && !p.Player && a.link.Number > v.link && (!v.thrifty || a.link.Number/thriftEvery > v.link/thriftEvery)
	thrifty := a.keysFrom != nil && a.keysFrom != p
	worth := v.hungry && have.Max() > v.have.Max() && v.toldHave.Max() <= v.have.Max() ||
		v.need != 0 && have.Has(v.need) && !v.toldHave.Has(v.need) ||
		awaited != 0 && awaited != v.toldHungry ||
		satedNews || v.offer != 0 || v.decline || a.pulls != v.toldPulls || thrifty != v.toldThrifty ||
		a.need != 0 && a.need != v.toldNeed && !v.have.Has(a.need) && !p.Player
	if v.greeted && (!v.heard || !newLink && !worth && !v.invite) {
		return nil
	}
	news := &pb.PlayNews{
		Play: a.feed.tag, Have: have.Abridged(line.MaxRanges, v.need).Pack(), LinkNumber: a.link.Number,
		Hungry: a.hungry, Need: a.need, Invite: v.invite, Fresh: !v.heard, Offer: v.offer, Thrifty: thrifty,
	}
	if pulls {
		news.BlockSize = uint32(max(a.feed.weight.size(), 1))
		news.Sated = sated.Minus(have).Abridged(line.MaxRanges, 0).Pack()
	}
	if pulls || v.pulls {
		news.Uplink = uint32(min(math.Ceil(a.uplink(have)), math.MaxUint32))
	}
	if newLink {
		link := a.link
		news.Link, v.link = link.Value[:], link.Number
	}
	v.greeted, v.toldHave, v.toldHungry, v.toldNeed = true, have, awaited, a.need
	v.toldPulls, v.toldThrifty, v.toldSated, v.toldLink = a.pulls, thrifty, sated, a.link.Number
	v.invite, v.decline, v.offer = false, false, 0
	return news
}
