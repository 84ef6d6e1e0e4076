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
	rewind uint64

	mu sync.Mutex
	wants
	offers      map[*partner]*offer
	parent      *choice.Parent[*partner]
	unsubscribe context.CancelFunc
	fetches     map[*partner]*fetch
	link        uint64 // the highest that has been verified
	keyDue      time.Time
	stored      uint64 // how many blocks there were at the last step
	need        uint64 // the oldest gap; 0 if there is none
	stuckAt     time.Time
	err         error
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
	}
	if cfg.LiveOnly {
		r.floor = math.MaxUint64
	}
	return r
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
	done := r.stopAtLast && have.Max() >= r.last && !r.starving(now)
	if done {
		r.leaveParent()
	} else {
		r.chooseParent(have, now)
	}
	r.fillGaps(have, now)
	hungry := !done && r.parent.Hungry(now)
	r.feed.news.setWants(hungry, r.need)
	if r.starving(now) {
		r.feed.set.channel.Neighbours.SeekHelp(now)
	}
	switch {
	case r.need != 0 || !done && (!hungry || r.parent.Behind()):
		return neighbour.Tick
	case r.link >= r.last:
		return neighbour.Asleep
	case r.parent.Refused(now) > 0:
		return neighbour.Tick
	}
	return max(r.keyDue.Sub(now), neighbour.Tick)
}

// starving reports whether the neighbours we have are failing the feed.
func (r *receiver) starving(now time.Time) bool {
	return r.link < r.last && now.Sub(r.keyDue) > keyOverdue && !r.feed.set.channel.Pulse.Paused(now) ||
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
	offered := len(news.Link) > 0 && news.LinkNumber > r.link
	if offered {
		o.link, o.checked = keys.Link{Number: news.LinkNumber, Value: [32]byte(news.Link)}, 0
	}
	if invited || r.need != 0 || r.parent.Behind() {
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
	if r.parent.Current() == p {
		r.feed.wake.Ring()
	}
	delete(r.offers, p)
	r.parent.Forget(p)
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
		f.news.setWants(r.parent.Hungry(now), r.need)
		f.server.measure(len(encoded))
	}
	r.mu.Unlock()
	f.announce()
	r.checkLinks()
	return b, err
}
