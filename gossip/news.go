package gossip

import (
	"errors"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// This file is what neighbours tell each other about one play.
//
// In steady state that is one message for each key, to the neighbours that have
// not sent it first. It also says which blocks the sender has. Blocks are
// announced on their own only to a neighbour that has said it is waiting.

// linkReach is how far above our highest block a link may be and still be hashed
// down to that block. One further ahead waits for the blocks.
const linkReach = 1024

// A view is what we know of one neighbour's copy of a play, and it of ours.
type view struct {
	// What it has told us. Until heard, it may not be following the play at all.
	heard  bool
	have   blocks.Set
	hungry bool
	need   uint64
	// offered is its highest link, while that is above ours. It has been checked up
	// to block checked.
	offered keys.Link
	checked uint64

	// link is the highest that either has told the other of.
	link uint64

	// What we have told it.
	greeted    bool
	toldHave   blocks.Set
	toldHungry uint64 // the block that we said we were waiting for
	toldNeed   uint64
	invite     bool // is still to be sent
}

func (f *Feed) view(n *neighbour) *view {
	if f.views[n] == nil {
		f.views[n] = &view{}
	}
	return f.views[n]
}

// tell returns what n should hear of the play now, or nil.
func (f *Feed) tell(n *neighbour) *pb.PlayNews {
	have := f.gate.have()
	if f.source && have.Empty() {
		return nil // as if there were no such play
	}
	v := f.view(n)
	var awaited uint64
	if f.hungry {
		awaited = have.Max() + 1
	}
	newLink := v.heard && !n.player && f.link.Number > v.link
	worth := v.hungry && have.Max() > v.have.Max() && v.toldHave.Max() <= v.have.Max() ||
		v.need != 0 && have.Has(v.need) && !v.toldHave.Has(v.need) ||
		awaited != 0 && awaited != v.toldHungry ||
		f.need != 0 && f.need != v.toldNeed && !v.have.Has(f.need) && !n.player
	if v.greeted && (!v.heard || !newLink && !worth && !v.invite) {
		return nil
	}
	news := &pb.PlayNews{
		Play: f.tag, Have: have.Abridged(maxRanges, v.need).Pack(), LinkNumber: f.link.Number,
		Hungry: f.hungry, Need: f.need, Invite: v.invite, Fresh: !v.heard,
	}
	if newLink {
		link := f.link
		news.Link, v.link = link.Value[:], link.Number
	}
	v.greeted, v.toldHave, v.toldHungry, v.toldNeed, v.invite = true, have, awaited, f.need, false
	return news
}

// heard takes in n's news of the play.
func (f *Feed) heard(n *neighbour, news *pb.PlayNews) error {
	if len(news.Have) > 2*maxRanges || len(news.Link) != 0 && len(news.Link) != len(keys.Link{}.Value) {
		return errors.New("news of a play with a field of the wrong size")
	}
	have, err := blocks.UnpackSet(news.Have)
	if err != nil {
		return err
	}
	s := f.swarm
	s.mu.Lock()
	if s.neighbours[n.id] != n {
		s.mu.Unlock()
		return nil
	}
	v := f.view(n)
	if news.Fresh {
		*v = view{}
	}
	v.heard, v.have, v.hungry, v.need = true, have, news.Hungry, news.Need
	v.link = max(v.link, news.LinkNumber)
	offered := false
	if !f.source {
		f.parent.Claim(n, have.Max(), news.Invite, n.introducer, time.Now())
		if offered = len(news.Link) > 0 && news.LinkNumber > f.link.Number; offered {
			v.offered, v.checked = keys.Link{Number: news.LinkNumber, Value: [32]byte(news.Link)}, 0
		} else if len(news.Link) > 0 {
			s.node.ledger.count(func(s *Stats) { s.DuplicateKeys++ })
		}
	}
	if f.source || f.need != 0 || have.Max() > f.gate.have().Max() {
		s.wake.Ring()
	}
	n.wake.Ring()
	s.mu.Unlock()
	if offered {
		f.checkLinks()
	}
	return nil
}

// checkLinks verifies the links that neighbours have offered, as far as we hold
// signed blocks. The hashing is done outside the lock, at the offerer's expense.
func (f *Feed) checkLinks() {
	s := f.swarm
	for {
		n, link, limit := f.nextOffer()
		if n == nil {
			return
		}
		if err := f.chain.Extend(link, limit); err != nil {
			s.node.punish(n.id, &s.node.ledger.stats.ForgedKeys, err)
			continue
		}
		top, now := f.chain.Top(), time.Now()
		s.mu.Lock()
		if top.Number > f.link.Number {
			f.link, f.linkAt, f.keyDue, n.usefulAt = top, now, now.Add(f.play.Interval), now
			f.changed.Raise()
			f.tellAll()
		}
		s.mu.Unlock()
	}
}

func (f *Feed) nextOffer() (*neighbour, keys.Link, uint64) {
	f.swarm.mu.Lock()
	defer f.swarm.mu.Unlock()
	top := f.gate.have().Max()
	for n, v := range f.views {
		limit := min(v.offered.Number, top)
		if limit > max(f.link.Number, v.checked) && v.offered.Number-limit <= linkReach &&
			n.hashes.AllowN(time.Now(), int(v.offered.Number-f.link.Number)) {
			v.checked = limit
			return n, v.offered, limit
		}
	}
	return nil, keys.Link{}, 0
}
