package feed

import (
	"context"
	"errors"
	"math"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/ledger"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// keyOverdue is how far past its cadence a key may be before help is sought.
const keyOverdue = 400 * time.Millisecond

// A receiver fills a spectator's store from its neighbours, and verifies their keys.
type receiver struct {
	feed   *Feed
	chain  *keys.Chain
	rewind time.Duration

	mu sync.Mutex
	wants
	offers map[*partner]*offer
	err    error

	// A light play's blocks come from a parent.
	parent      *choice.Parent[*partner]
	unsubscribe context.CancelFunc
	tree        choice.Tree

	// A heavy play's are pulled, if their keys are due after liveFrom.
	puller   *choice.Puller[*partner]
	witness  choice.Witness[*partner] // until the next key
	lanes    map[*partner]*pullLane
	liveFrom time.Time

	// Gaps are fetched.
	fetches map[*partner]*fetch
	stored  uint64    // how many blocks there were at the last step
	need    uint64    // the oldest gap; 0 if there is none
	needAt  time.Time // since when it has been
	stuckAt time.Time

	link   uint64    // the highest that has been verified
	linkAt time.Time // when it came; for link 0, an interval before the first is due
	keyDue time.Time
	thrift thrift
}

// wants is the part of a play that a spectator is after.
type wants struct {
	floor      uint64 // nothing is wanted before this block
	last       uint64 // nothing is expected after this block
	stopAtLast bool   // and nothing is wanted after it
}

// An offer is what a neighbour says that it has.
type offer struct {
	have blocks.Set
	// link is its highest, while that is above ours. It has been checked up to block checked.
	link    keys.Link
	checked uint64
}

func newReceiver(f *Feed, cfg Config, now time.Time) *receiver {
	r := &receiver{
		feed: f, chain: cfg.Play.Chain(), rewind: cfg.Rewind, wants: wants{floor: 1, last: math.MaxUint64},
		offers: map[*partner]*offer{}, fetches: map[*partner]*fetch{}, keyDue: now.Add(max(cfg.FirstKey, 0)),
		parent: choice.NewParent[*partner](cfg.Play.Interval, cfg.Lead, f.gate.have().Max()),
		puller: choice.NewPuller[*partner](f.cadence), lanes: map[*partner]*pullLane{},
		linkAt:   now.Add(cfg.FirstKey - cfg.Play.Interval),
		liveFrom: now.Add(cfg.Lead/2 - cfg.Rewind),
	}
	if cfg.LiveOnly {
		r.floor = math.MaxUint64
	}
	return r
}

// end takes the play out of the node's count.
func (r *receiver) end() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.last = 0
	r.thrift.count(r.feed.session, false)
}

func (r *receiver) change(edit func(*wants)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	before := r.wants
	if edit(&r.wants); r.wants != before {
		r.feed.wake.Ring()
	}
}

// check returns why blocks are not being stored. It also notices that the store has changed
// behind the feed's back, as when a reader has found a block damaged.
func (r *receiver) check(have blocks.Set) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if have.Len() != r.stored {
		r.feed.wake.Ring()
	}
	return r.err
}

// step returns how soon it should run again.
func (r *receiver) step(now time.Time) time.Duration {
	r.mu.Lock()
	defer r.mu.Unlock()
	have := r.feed.gate.have()
	r.stored = have.Len()
	// Without its key, a feed may need a newer block to check a newer link against.
	last := uint64(math.MaxUint64)
	if r.stopAtLast && !r.starving(now) {
		last = r.last
	}
	pulls, pulling, gapsTo := r.pulls(now), false, have.Max()
	fed := !pulls && have.Max() < last
	if fed {
		r.chooseParent(have, now)
	} else {
		r.leaveParent()
	}
	if pulls {
		pulling, gapsTo = r.pull(have, last, now), min(gapsTo, max(r.firstLive(now)-1, r.link+1))
	} else if len(r.lanes) > 0 { // it sees to the answers that are still coming
		pulling = r.pull(have, 0, now)
		r.stopPulling()
	}
	r.fillGaps(have, gapsTo, now)
	hungry := fed && r.parent.Hungry(now)
	r.feed.news.setWants(asking{hungry: hungry, pulls: pulls, need: r.need, keysFrom: r.keySource(pulls, now)})
	if r.starving(now) {
		r.feed.set.channel.Neighbours.SeekHelp(now)
	}
	switch {
	case pulling:
		return neighbour.Tick / 2
	case r.need != 0 || fed && (!hungry || r.parent.Behind()):
		return neighbour.Tick
	case pulls && !blocks.Span(max(r.floor, gapsTo+1), min(have.Max(), last)).Minus(have).Empty(): // they will become catch-up
		return neighbour.SlowTick
	case r.link >= r.last:
		return neighbour.Asleep
	case r.parent.Refused(now) > 0:
		return neighbour.Tick
	}
	return max(r.keyDue.Sub(now), neighbour.Tick)
}

// starving reports whether the neighbours we have are failing the feed.
func (r *receiver) starving(now time.Time) bool {
	overdue := keyOverdue
	if r.feed.session.LivePlays.Load() > 1 { // the other neighbours have only just been asked
		overdue *= 2
	}
	return r.link < r.last && now.Sub(r.keyDue) > overdue && !r.feed.set.channel.Pulse.Paused(now) ||
		!r.stuckAt.IsZero() && now.Sub(r.stuckAt) > neighbour.Stuck ||
		r.parent.Refused(now) > neighbour.Stuck && r.link < r.last
}

func (r *receiver) hear(p *partner, news *pb.PlayNews, have blocks.Set) {
	r.mu.Lock()
	if r.offers[p] == nil || news.Fresh {
		r.offers[p] = &offer{}
	}
	o := r.offers[p]
	o.have = have
	invited := news.Invite && p.Player // nobody else has reason to draw us from a good parent
	r.parent.Claim(p, have.Max(), invited, p.Introducer, time.Now())
	if p.Shares || news.Offer != 0 { // an old one has no pull lane
		r.puller.Hear(p, choice.Supply{Have: have, Offer: news.Offer, Uplink: float64(news.Uplink), Scarce: p.Introducer || p.Player, Introducer: p.Introducer})
	}
	offered := len(news.Link) > 0 && news.LinkNumber > r.link
	if offered {
		o.link, o.checked = keys.Link{Number: news.LinkNumber, Value: [32]byte(news.Link)}, 0
	}
	if invited || r.need != 0 || r.parent.Behind() || news.BlockSize > 0 {
		r.feed.wake.Ring()
	}
	r.mu.Unlock()
	if offered {
		r.checkLinks()
	} else if len(news.Link) > 0 {
		r.feed.session.Ledger.Count(func(s *ledger.Stats) { s.DuplicateKeys++ })
	}
}

func (r *receiver) forget(p *partner) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.parent.Current() == p || r.lanes[p] != nil {
		r.feed.wake.Ring()
	}
	delete(r.offers, p)
	r.parent.Forget(p)
	r.puller.Forget(p)
	r.closeLane(p)
}

// receive reads a block from p, verifies it and stores it. Only numbers for which
// asked is true may come.
func (r *receiver) receive(p *partner, l *line.Line, asked func(uint64) bool) (*blocks.Block, error) {
	f := r.feed
	encoded, err := l.ReceiveFrame(blocks.MaxBlock)
	if err != nil {
		return nil, err
	}
	b, err := f.play.Verify(encoded)
	if err != nil {
		return nil, l.Punish(ledger.ForgedBlock, err)
	}
	if !asked(b.Number) {
		return nil, l.Punish(ledger.ReplayedBlock, errors.New("a block that was not asked for"))
	}
	added, err := f.gate.put(b)
	f.session.Ledger.Count(func(s *ledger.Stats) {
		s.BlocksReceived++
		s.BytesReceived += uint64(len(encoded))
		if !added && err == nil {
			s.DuplicateBlocks++
		}
	})

	now := time.Now()
	r.mu.Lock()
	if !errors.Is(r.err, blocks.ErrConflict) {
		r.err = err
	}
	if added {
		p.Credit(now)
		r.parent.Arrived(b.Number, now)
		if f.see(b); r.link > 0 {
			r.tree.Arrived(f.cadence(), b.Number, f.cadence().Dues(r.link, r.linkAt)(b.Number).Sub(now), now)
		}
		pulls := r.pulls(now)
		f.news.setWants(asking{hungry: !pulls && r.parent.Hungry(now), pulls: pulls, need: r.need, keysFrom: r.keySource(pulls, now)})
	}
	r.mu.Unlock()
	f.announce()
	r.checkLinks()
	return b, err
}
