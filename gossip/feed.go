package gossip

import (
	"context"
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
)

// FeedConfig describes a play that a node serves or follows.
type FeedConfig struct {
	Play  *blocks.Play
	Store *blocks.Store
	// Lead is how long before its key a block is spread.
	Lead time.Duration
	// FirstKey is how soon the play's first key should come. From then on, a
	// spectator without keys looks for better peers.
	FirstKey time.Duration
	// LiveOnly holds back catch-up until [Feed.CatchUpFrom].
	LiveOnly bool
	// Rewind is how many blocks before its newest the first parent is asked to start.
	Rewind uint64
}

// A Feed is one play in a swarm. A player's or a host's serves what its gate lets
// through; a spectator's fills its store from peers, and serves that. Its methods
// are safe for concurrent use.
type Feed struct {
	swarm  *Swarm
	tag    uint64
	play   *blocks.Play
	gate   *gate
	lead   time.Duration
	source bool
	ctx    context.Context // ends when the feed is closed
	cancel context.CancelFunc

	// The rest is guarded by the swarm's lock.
	link     keys.Link
	linkAt   time.Time
	changed  task.Signal
	views    map[*neighbour]*view
	children map[*neighbour]*child
	rate     float64 // of blocks, in bytes a second
	askedAt  time.Time
	held     bool
	serving  serving
	following
}

// following is the part of a feed that only a spectator has.
type following struct {
	chain       *keys.Chain
	parent      *choice.Parent[*neighbour]
	unsubscribe context.CancelFunc
	hungry      bool
	keyDue      time.Time
	last        uint64 // nothing is expected after this block
	stopAtLast  bool   // and nothing is wanted after it
	rewind      uint64
	floor       uint64 // nothing is wanted before this block
	need        uint64 // the oldest gap; 0 if there is none
	stuckAt     time.Time
	fetches     map[*neighbour]*fetch
	err         error
}

// FeedState is what a feed has at one moment.
type FeedState struct {
	Have blocks.Set
	// Link is the highest that has been released. It came at LinkAt.
	Link   keys.Link
	LinkAt time.Time
	// Asked is when a peer last asked for the play.
	Asked time.Time
	// Err is why blocks are not being stored: [blocks.ErrConflict], for good, or a
	// failure of the disk, until that passes.
	Err error
	// Paused says that the host is holding a pause in the feed's swarm.
	Paused bool
	// Changed is closed when any of this but Asked and Paused changes.
	Changed <-chan struct{}
}

func playTag(id [32]byte) uint64 { return binary.LittleEndian.Uint64(id[:]) }

// Add starts a feed. The swarm must not have one for the same play.
func (s *Swarm) Add(cfg FeedConfig) *Feed {
	now := time.Now()
	f := &Feed{
		swarm: s, tag: playTag(cfg.Play.ID), play: cfg.Play, lead: cfg.Lead, source: s.role.originates(), askedAt: now,
		views: map[*neighbour]*view{}, children: map[*neighbour]*child{},
	}
	f.gate = newGate(cfg.Store, f.source)
	f.ctx, f.cancel = context.WithCancel(s.match.tasks.Context())
	if !f.source {
		f.following = following{
			chain: cfg.Play.Chain(), parent: choice.NewParent[*neighbour](cfg.Play.Interval, cfg.Lead, cfg.Store.Have().Max()),
			hungry: true, keyDue: now.Add(max(cfg.FirstKey, 0)), last: math.MaxUint64, floor: 1,
			rewind: cfg.Rewind, fetches: map[*neighbour]*fetch{},
		}
		if cfg.LiveOnly {
			f.floor = math.MaxUint64
		}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.feeds[f.tag] = f
	f.announce()
	return f
}

// feed returns the feed that a peer asks for, or nil.
func (s *Swarm) feed(tag uint64) *Feed {
	find := func() *Feed {
		s.mu.Lock()
		defer s.mu.Unlock()
		f := s.feeds[tag]
		if f != nil {
			f.askedAt = time.Now()
		}
		return f
	}
	if f := find(); f != nil || s.match.cfg.Load == nil {
		return f
	}
	s.match.cfg.Load(s.channel, [8]byte(binary.LittleEndian.AppendUint64(nil, tag)))
	return find()
}

// Close takes the feed out of its swarm. The store stays open.
func (f *Feed) Close() {
	s := f.swarm
	s.mu.Lock()
	defer s.mu.Unlock()
	f.cancel()
	if s.feeds[f.tag] == f {
		delete(s.feeds, f.tag)
	}
}

// Release opens a source's gate to the blocks up to spread, and sends out link,
// whose number must not be above spread. Neither ever moves back. Call it too
// when a block at or below spread has been added to the store.
func (f *Feed) Release(spread uint64, link keys.Link) {
	s := f.swarm
	s.mu.Lock()
	defer s.mu.Unlock()
	f.serving.earn(f.gate.open(spread))
	s.unannounced = s.unannounced && spread == 0
	if link.Number > f.link.Number {
		f.link, f.linkAt = link, time.Now()
	}
	f.announce()
}

// State returns what the feed has.
func (f *Feed) State() FeedState {
	f.swarm.mu.Lock()
	defer f.swarm.mu.Unlock()
	return FeedState{f.gate.have(), f.link, f.linkAt, f.askedAt, f.err, f.swarm.paused(time.Now()), f.changed.Next()}
}

// Link returns link n of a spectator's feed, or false if it has not come.
func (f *Feed) Link(n uint64) (keys.Link, bool) { return f.chain.Link(n) }

// CatchUpFrom has a spectator's feed fetch the blocks from first on.
func (f *Feed) CatchUpFrom(first uint64) {
	f.swarm.mu.Lock()
	defer f.swarm.mu.Unlock()
	f.floor = min(f.floor, first)
	f.swarm.wake.Ring()
}

// Expect tells a spectator's feed that no key is due after link last, so that it
// does not take their absence for trouble. With stop, no later block is fetched
// either; without, what comes all the same is accepted.
func (f *Feed) Expect(last uint64, stop bool) {
	f.swarm.mu.Lock()
	defer f.swarm.mu.Unlock()
	f.last, f.stopAtLast = last, stop
}

// ceiling returns the highest block that catch-up should reach.
func (f *Feed) ceiling(have blocks.Set) uint64 {
	if f.stopAtLast {
		return min(have.Max(), f.last)
	}
	return have.Max()
}

// announce wakes everybody who may care that the feed has changed.
func (f *Feed) announce() {
	f.changed.Raise()
	f.swarm.wake.Ring()
	f.tellAll()
}

func (f *Feed) tellAll() {
	for _, n := range f.swarm.neighbours {
		n.wake.Ring()
	}
}

func (f *Feed) forget(n *neighbour) {
	delete(f.views, n)
	if f.parent != nil {
		f.parent.Forget(n)
	}
}

// starving reports whether the neighbours we have are failing the feed.
func (f *Feed) starving(now time.Time) bool {
	return f.link.Number < f.last && now.Sub(f.keyDue) > keyOverdue && !f.swarm.paused(now) ||
		!f.stuckAt.IsZero() && now.Sub(f.stuckAt) > stuck ||
		f.parent.Refused(now) > stuck && f.link.Number < f.last
}

// receive reads a block from n, verifies it and stores it. Only numbers for which
// asked is true may come.
func (f *Feed) receive(n *neighbour, l *Line, asked func(uint64) bool) (*blocks.Block, error) {
	node := f.swarm.node
	encoded, err := l.receiveFrame(blocks.MaxBlock)
	if err != nil {
		return nil, err
	}
	b, err := f.play.Verify(encoded)
	if err != nil {
		node.punish(n.id, &node.ledger.stats.ForgedBlocks, err)
		return nil, err
	}
	if !asked(b.Number) {
		err = errors.New("a block that was not asked for")
		node.punish(n.id, &node.ledger.stats.ReplayedBlocks, err)
		return nil, err
	}
	added, err := f.gate.put(b)
	node.ledger.count(func(s *Stats) {
		s.BlocksReceived++
		s.BytesReceived += uint64(len(encoded))
		if !added && err == nil {
			s.DuplicateBlocks++
		}
	})

	now := time.Now()
	f.swarm.mu.Lock()
	if !errors.Is(f.err, blocks.ErrConflict) {
		f.err = err
	}
	if added {
		n.usefulAt = now
		f.parent.Arrived(b.Number, now)
		f.hungry = f.parent.Hungry(now)
		f.measure(len(encoded))
	}
	f.announce()
	f.swarm.mu.Unlock()
	f.checkLinks()
	return b, err
}

// measure folds a block's size into the feed's rate.
func (f *Feed) measure(size int) {
	sample := float64(size) / f.play.Interval.Seconds()
	if f.rate == 0 {
		f.rate = sample
	}
	f.rate += (sample - f.rate) / 8
}
