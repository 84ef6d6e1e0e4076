package feed

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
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
	hungry bool   // we are waiting for the next block
	need   uint64 // our oldest gap; 0 if there is none
}

// A view is what we know of one neighbour's copy of a play, and it of ours.
type view struct {
	// What it has told us. Until heard, it may not be following the play at all.
	heard  bool
	have   blocks.Set
	hungry bool
	need   uint64

	// link is the highest that either has told the other of.
	link uint64

	// What we have told it.
	greeted    bool
	toldHave   blocks.Set
	toldHungry uint64 // the block that we said we were waiting for
	toldNeed   uint64
	invite     bool // is still to be sent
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
func (a *announcer) setWants(hungry bool, need uint64) {
	a.mu.Lock()
	changed := hungry != a.hungry || need != a.need
	a.hungry, a.need = hungry, need
	a.mu.Unlock()
	if changed {
		a.notifyAll()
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
	v.heard, v.have, v.hungry, v.need = true, have, news.Hungry, news.Need
	v.link = max(v.link, news.LinkNumber)
	p.notify(a.feed)
}

// tell returns what p should hear of the play now, or nil.
func (a *announcer) tell(p *partner) *pb.PlayNews {
	a.mu.Lock()
	defer a.mu.Unlock()
	have, v := a.feed.gate.have(), a.views[p]
	if v == nil || a.feed.receiver == nil && have.Empty() {
		return nil // as if there were no such play
	}
	var awaited uint64
	if a.hungry {
		awaited = have.Max() + 1
	}
	newLink := v.heard && !p.Player && a.link.Number > v.link
	worth := v.hungry && have.Max() > v.have.Max() && v.toldHave.Max() <= v.have.Max() ||
		v.need != 0 && have.Has(v.need) && !v.toldHave.Has(v.need) ||
		awaited != 0 && awaited != v.toldHungry ||
		a.need != 0 && a.need != v.toldNeed && !v.have.Has(a.need) && !p.Player
	if v.greeted && (!v.heard || !newLink && !worth && !v.invite) {
		return nil
	}
	news := &pb.PlayNews{
		Play: a.feed.tag, Have: have.Abridged(line.MaxRanges, v.need).Pack(), LinkNumber: a.link.Number,
		Hungry: a.hungry, Need: a.need, Invite: v.invite, Fresh: !v.heard,
	}
	if newLink {
		link := a.link
		news.Link, v.link = link.Value[:], link.Number
	}
	v.greeted, v.toldHave, v.toldHungry, v.toldNeed, v.invite = true, have, awaited, a.need, false
	return news
}
