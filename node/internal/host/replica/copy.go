package replica

import (
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/gauges"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A Copy is the host's open copy of one play. It is safe for concurrent use.
type Copy struct {
	*holder.Holder
	Feed *gossip.Feed
	// LoadedAt is the uptime when it was opened.
	LoadedAt time.Duration

	match  *base.Match
	tasks  *task.Group
	gauge  *gauges.Seat
	secret keys.Secret // the play's
	// seating is whether the play's ticket was good, as of one head.
	seating atomic.Pointer[seating]
	// dropped says that the play would have begun a round in a closed match.
	dropped atomic.Bool
	// saysPaused is the player's last word on a play that is live.
	saysPaused atomic.Bool
	// reason is what the last block says of an early end, once that has been read.
	reason atomic.Pointer[string]
	timed  atomic.Pointer[timed]
	// saidBegan is the uptime when the play began, by its player's last word, or nil.
	saidBegan atomic.Pointer[time.Duration]
	// news is raised when the player may have something to hear.
	news task.Signal

	mu        sync.Mutex
	line      *Line         // nil while the player is away
	heardAt   time.Duration // when the player last spoke, or LoadedAt
	heard     bool          // since the play was loaded
	theirs    blocks.Set    // the player's journal
	state     pb.PlayState
	last      uint64 // the play's last block; 0 until it is known
	confirmed bool
	synced    bool // since it was opened: what a killed host wrote may not be on the disk
	conflict  uint64
	resent    uint64
	round     uint32
	announced bool
	events    []*pb.Event
}

type seating struct {
	head   *pb.MatchState
	seated bool
}

// Open starts to release a stored play, of which spectators have been told fact, or nil.
func Open(m *base.Match, stored *holder.Stored, fact *pb.RoundFact, void bool) (*Copy, error) {
	h, err := holder.New(m.Terms, m.Uptime, stored)
	if err != nil {
		return nil, err
	}
	c := &Copy{
		Holder: h, match: m, tasks: task.NewGroup(m.Tasks.Context()), gauge: m.Gauges.Seat(h.Play.Seat), LoadedAt: h.Uptime(), heardAt: h.Uptime(),
		last: stored.Last, events: stored.Events, conflict: fact.GetConflict(), secret: m.Secret.ForPlay(h.Play.ID),
	}
	c.Void.Store(void)
	c.Aired(fact.GetEnd())
	c.confirmed = c.last != 0 && c.Store.Have().Prefix() >= c.last
	c.Feed = m.Net.Swarm(m.Terms.Channel(c.Play.Seat)).Add(gossip.FeedConfig{Play: c.Play, Store: c.Store, Lead: m.Terms.Lead})
	c.Release(c.tasks, m.Terms, c.Feed, newWatcher(c))
	c.KeepSaving(c.tasks, c.backed)
	return c, nil
}

// Withdrawn reports whether the play's ticket has been replaced, or its seat removed.
func (c *Copy) Withdrawn() bool {
	head, known := c.match.Store.Head(), c.seating.Load()
	if known == nil || known.head != head {
		known = &seating{head, c.match.Seated(c.Play)}
		c.seating.Store(known)
	}
	return !known.seated
}

// Drop has the player told that its play would have begun a round in a closed match.
func (c *Copy) Drop() { c.dropped.Store(true) }

// DeclareVoid stops the play's keys, and has the player told to.
func (c *Copy) DeclareVoid() {
	if !c.Void.Swap(true) {
		c.Record("void", blocks.Set{}, 0)
		c.news.Raise()
	}
}

// Listed has the player told its round's number, which is on the disk, and whether spectators know of it.
func (c *Copy) Listed(round uint32, announced bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if round != c.round || announced != c.announced {
		c.round, c.announced = round, announced
		c.news.Raise()
	}
}

// Aired takes in that what a log says is off the air has had its delay.
func (c *Copy) Aired(end *pb.RoundEnd) {
	c.Prove(keys.Age{Number: programme.Aired(end).Max(), Age: 2 * c.Terms.Delay})
}

// backed reports whether the player is there to send again what a power cut would take. Of a
// striped play it may not be able to keep that much.
func (c *Copy) backed() bool {
	inTouch := c.InTouch()
	c.mu.Lock()
	defer c.mu.Unlock()
	return inTouch && c.line != nil && c.line.striped == 0
}

// TakeSeed completes the chain of a copy that was made again from an archive.
func (c *Copy) TakeSeed(seed []byte) error {
	if c.Chain.Top().Number >= c.Play.MaxNumber() {
		return nil
	}
	whole, err := c.Play.HolderChain([32]byte(seed))
	if err == nil {
		err = c.Store.Note(pb.Marshal(&pb.Note{Seed: seed}))
	}
	if err != nil {
		return err
	}
	return c.Chain.Extend(whole.Top(), whole.Top().Number)
}

// Close saves what a restart needs, and closes the store.
func (c *Copy) Close() error {
	c.tasks.Stop()
	c.Feed.Close()
	var err error
	if known, _, released := c.Progress(); released < known {
		err = c.Save()
	}
	return errors.Join(err, c.Store.Close())
}
