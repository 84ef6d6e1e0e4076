package feed

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

const (
	// eagerRate is the bytes a second from which a message for each block costs little beside it.
	eagerRate = 40e3
	// keylessGap is the least time between news of live blocks while there is no key for it to go with.
	keylessGap = 700 * time.Millisecond
)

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
	appetite appetite
}

// An appetite is which offers a receiver wants.
type appetite struct {
	// sated blocks are on their way or not wanted.
	sated blocks.Set
	// pending asks must not be overtaken by news that would pass for a refusal of the offer.
	pending map[*partner]blocks.Set
	// enough, unless it is nil, has the only spectators who should make any.
	enough []*partner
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
	heard                  bool
	have                   blocks.Set
	hungry, pulls, thrifty bool
	need                   uint64

	// link is the highest that either has told the other of.
	link uint64

	greeted bool
	told    told
	// These are still to be sent.
	invite, decline bool
	offer           uint64
}

// told is our state, as a message gives it to one neighbour.
type told struct {
	at             time.Time
	have, sated    blocks.Set
	link           uint64 // our highest, whether or not it was sent
	awaited, need  uint64
	pulls, thrifty bool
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

// setAppetite also answers the offers that are not taken.
func (a *announcer) setAppetite(now appetite, declined []*partner) {
	a.mu.Lock()
	was := a.appetite
	changed := !now.sated.Minus(was.sated).Union(was.sated.Minus(now.sated)).Empty() || !slices.Equal(now.enough, was.enough)
	a.appetite = now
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
	v.heard, v.have, v.need, v.link = true, have, news.Need, max(v.link, news.LinkNumber)
	v.hungry, v.pulls, v.thrifty = news.Hungry, p.pulls(news), news.Thrifty
	p.notify(a.feed)
}

// tell returns what p should hear of the play now, or nil.
func (a *announcer) tell(p *partner) *pb.PlayNews {
	a.mu.Lock()
	defer a.mu.Unlock()
	f := a.feed
	have, v := f.gate.have(), a.views[p]
	if v == nil || f.receiver == nil && have.Empty() {
		return nil // as if there were no such play
	}
	pulls := a.pulls || f.receiver == nil && f.cadence().Heavy
	if pulls && p.ViaHost { // the host has the blocks, and would only carry them a second time
		have = blocks.Set{}
	}
	now := told{at: time.Now(), have: have, sated: a.satedFor(p, have), link: a.link.Number, need: a.need, pulls: a.pulls, thrifty: a.keysFrom != nil && a.keysFrom != p}
	if a.hungry {
		now.awaited = have.Max() + 1
	}
	newLink := v.heard && !p.Player && a.link.Number > v.link && (!v.thrifty || a.link.Number/thriftEvery > v.link/thriftEvery)
	if v.greeted && (!v.heard || !newLink && !a.worth(p, v, now)) {
		return nil
	}
	said := have.Abridged(line.MaxRanges, v.need)
	news := &pb.PlayNews{
		Play: f.tag, Have: said.Pack(), LinkNumber: a.link.Number,
		Hungry: a.hungry, Need: a.need, Invite: v.invite, Fresh: !v.heard, Offer: v.offer, Thrifty: now.thrifty,
	}
	if pulls {
		news.BlockSize, news.Sated = uint32(max(f.cadence().Size, 1)), now.sated.Minus(said).Abridged(line.MaxRanges, 0).Pack()
	}
	if pulls || v.pulls {
		news.Uplink = uint32(min(math.Ceil(f.uplink(have)), math.MaxUint32))
	}
	if newLink {
		link := a.link
		news.Link, v.link = link.Value[:], link.Number
	}
	v.greeted, v.told, v.invite, v.decline, v.offer = true, now, false, false, 0
	return news
}

// satedFor returns the blocks that p should not offer.
func (a *announcer) satedFor(p *partner, have blocks.Set) blocks.Set {
	switch enough := a.appetite.enough; {
	case !a.pulls:
		return blocks.Set{}
	case enough != nil && !p.Introducer && !p.Player && !slices.Contains(enough, p):
		return blocks.Span(1, a.feed.play.MaxNumber())
	}
	return have.Union(a.appetite.sated.Minus(a.appetite.pending[p]))
}

// worth reports whether what has changed is worth a message without a link.
func (a *announcer) worth(p *partner, v *view, now told) bool {
	was := v.told
	// We have what it is waiting for.
	answers := v.hungry && now.have.Max() > v.have.Max() && was.have.Max() <= v.have.Max() ||
		v.need != 0 && now.have.Has(v.need) && !was.have.Has(v.need)
	// We are waiting for something else.
	asks := now.awaited != 0 && now.awaited != was.awaited || now.pulls != was.pulls || now.thrifty != was.thrifty ||
		now.need != 0 && now.need != was.need && !v.have.Has(now.need) && !p.Player || !was.sated.Minus(now.sated).Empty()
	// Which blocks we no longer want can wait for the next key, unless they are large or none is coming.
	keyless := now.at.Sub(was.at) >= keylessGap && now.at.Sub(a.linkAt) >= 2*a.feed.play.Interval
	sates := !now.sated.Minus(was.sated).Empty() && (now.link > was.link || keyless || a.feed.cadence().Rate >= eagerRate)
	return answers || asks || sates || v.invite || v.decline || v.offer != 0
}
