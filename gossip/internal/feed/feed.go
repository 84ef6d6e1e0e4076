package feed

import (
	"context"
	"encoding/binary"
	"errors"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
)

// Config describes a play that a node serves or follows.
type Config struct {
	Play  *blocks.Play
	Store blocks.Cache
	// Lead is how long before its key a block is spread.
	Lead time.Duration
	// FirstKey is how soon the play's first key should come. From then on, a
	// spectator without keys looks for better peers.
	FirstKey time.Duration
	// LiveOnly holds back catch-up until [Feed.CatchUpFrom].
	LiveOnly bool
	// Rewind is how long before its newest block the first parent is asked to start.
	Rewind time.Duration
}

// State is what a feed has at one moment.
type State struct {
	Have blocks.Set
	// Link is the highest that has been released. It came at LinkAt.
	Link   keys.Link
	LinkAt time.Time
	// Asked is when a peer last asked for the play, or a source's newest key came out.
	Asked time.Time
	// Err is why blocks are not being stored: [blocks.ErrConflict], for good, or a
	// failure of the disk, until that passes.
	Err error
	// Paused says that the host is holding a pause in the feed's swarm.
	Paused bool
	// Changed is closed when any of this but Asked and Paused changes.
	Changed <-chan struct{}
}

// A Feed is one play in a swarm. A player's or a host's serves what its gate lets
// through; a spectator's fills its store from peers, and serves that. Its methods
// are safe for concurrent use.
type Feed struct {
	set     *Set
	session *session.Session
	tag     uint64
	play    *blocks.Play
	gate    *gate
	lead    time.Duration
	learnt  atomic.Pointer[choice.Cadence]
	ctx     context.Context // ends when the feed is closed
	cancel  context.CancelFunc
	wake    task.Chore
	changed task.Signal
	askedAt atomic.Pointer[time.Time]
	paused  atomic.Bool

	news     announcer
	server   server
	giver    giver
	reruns   reruns
	receiver *receiver // nil on a source
}

// Tag returns the name of a play on the wire.
func Tag(play *blocks.Play) uint64 { return binary.LittleEndian.Uint64(play.ID[:]) }

func newFeed(s *Set, cfg Config) *Feed {
	source, now := s.session.Role.Originates(), time.Now()
	f := &Feed{
		set: s, session: s.session, tag: Tag(cfg.Play), play: cfg.Play, gate: newGate(cfg.Store, source), lead: cfg.Lead,
	}
	f.learnt.Store(&choice.Cadence{Interval: cfg.Play.Interval, Lead: cfg.Lead})
	f.ctx, f.cancel = context.WithCancel(s.session.Tasks.Context())
	f.askedAt.Store(&now)
	f.news = announcer{feed: f, views: map[*partner]*view{}, asking: asking{hungry: !source}}
	f.server = server{feed: f, children: map[*neighbour.Neighbour]*child{}}
	f.giver = newGiver(f)
	if !source {
		f.receiver = newReceiver(f, cfg, now)
	}
	return f
}

// start has it take the decisions that depend on time, and those that events call for. A feed that
// has nothing under way sleeps.
func (f *Feed) start() {
	step, dues := f.server.step, f.server.dues
	if f.receiver != nil {
		step, dues, f.wake.End = f.receiver.step, f.receiver.dues, f.receiver.end
	}
	f.wake.Start(f.ctx, f.session.Tasks, func(now time.Time) time.Duration { return min(step(now), f.giver.step(dues, now)) })
}

// Close takes the feed out of its swarm. The store stays open.
func (f *Feed) Close() {
	f.cancel()
	f.Hold(false)
	f.set.remove(f)
}

// Release opens a source's gate to the blocks up to spread, and sends out link,
// whose number must not be above spread. Neither ever moves back. Call it too
// when a block at or below spread has been added to the store.
func (f *Feed) Release(spread uint64, link keys.Link) {
	if f.server.open(spread); spread > 0 {
		f.set.channel.Spreading()
	}
	if top := f.gate.have().Max(); top > 0 && f.unseen(top) {
		_, _ = f.read(top)
	}
	// A child that has all its blocks asks for nothing, and would miss the last key if the feed were closed at once.
	if now := time.Now(); f.news.setLink(link, now) {
		f.askedAt.Store(&now)
	}
	f.announce()
}

// Hold says whether a pause keeps the keys of the host's feed back. Spectators can
// then tell it from a lost source.
func (f *Feed) Hold(paused bool) {
	switch paused = paused && f.ctx.Err() == nil; {
	case f.paused.Swap(paused) == paused:
	case paused:
		f.set.channel.Pulse.AddPause(1)
	default:
		f.set.channel.Pulse.AddPause(-1)
	}
}

// State returns what the feed has.
func (f *Feed) State() State {
	state := State{Changed: f.changed.Next(), Asked: *f.askedAt.Load(), Paused: f.set.channel.Pulse.Paused(time.Now())}
	state.Link, state.LinkAt = f.news.lastLink()
	if state.Have = f.gate.have(); f.receiver != nil {
		state.Err = f.receiver.check(state.Have)
	}
	return state
}

// Link returns link n of a spectator's feed, or false if it has not come.
func (f *Feed) Link(n uint64) (keys.Link, bool) { return f.receiver.chain.Link(n) }

// CatchUpFrom has a spectator's feed fetch the blocks from first on.
func (f *Feed) CatchUpFrom(first uint64) {
	f.receiver.change(func(w *wants) { w.floor = min(w.floor, first) })
}

// Expect tells a spectator's feed that no key is due after link last, so that it
// does not take their absence for trouble. With stop, no later block is fetched
// either; without, what comes all the same is accepted.
func (f *Feed) Expect(last uint64, stop bool) {
	f.receiver.change(func(w *wants) { w.last, w.stopAtLast = last, stop })
}

// announce wakes everybody who may care that the feed has changed.
func (f *Feed) announce() {
	if f.changed.Raise(); f.session.Role != session.Host || !f.giver.idle() { // a host's children wait on changed
		f.wake.Ring()
	}
	f.news.notifyAll()
}

// hear takes in a partner's news of the play.
func (f *Feed) hear(p *partner, news *pb.PlayNews) error {
	if max(len(news.Have), len(news.Sated)) > 2*line.MaxRanges || len(news.Link) != 0 && len(news.Link) != len(keys.Link{}.Value) {
		return errors.New("news of a play with a field of the wrong size")
	}
	have, err := blocks.UnpackSet(news.Have)
	sated, satedErr := blocks.UnpackSet(news.Sated)
	if err = errors.Join(err, satedErr); err != nil {
		return err
	}
	if p.pulls(news) && !p.ViaHost { // the host has the blocks, and would only carry them a second time
		f.giver.hear(p.Neighbour, have.Union(sated), float64(news.Uplink))
	} else {
		f.giver.forget(p.Neighbour)
	}
	if f.news.hear(p, news, have); f.receiver != nil {
		f.guess(news.BlockSize)
		f.receiver.hear(p, news, have)
	} else if f.session.Role == session.Player { // it may be one to invite
		f.wake.Ring()
	}
	return nil
}

func (f *Feed) forget(p *partner) {
	f.giver.forget(p.Neighbour)
	if f.news.forget(p); f.receiver != nil {
		f.receiver.forget(p)
	}
}

// with returns a context that ends with the feed or the neighbour.
func (f *Feed) with(n *neighbour.Neighbour) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(n.Context())
	stop := context.AfterFunc(f.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
