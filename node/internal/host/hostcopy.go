package host

import (
	"context"
	"errors"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// releaseEventEvery is how often a key's release goes into the archive's report,
// besides the first and the last.
const releaseEventEvery = time.Minute

// A hostCopy is the host's open copy of one play.
type hostCopy struct {
	*holder.Holder
	match    *Match
	feed     *gossip.Feed
	tasks    *task.Group
	loadedAt time.Duration
	gauge    *seatGauge
	// withdrawn says that the play's ticket has been replaced, or its seat removed.
	withdrawn atomic.Bool
	// dropped says that the play would have begun a round in a closed match.
	dropped atomic.Bool
	// saysPaused is the player's last word on a play that is live.
	saysPaused atomic.Bool
	// news is raised when the player may have something to hear.
	news task.Signal

	mu        sync.Mutex
	line      *seatLine     // nil while the player is away
	heardAt   time.Duration // when the player last spoke, or loadedAt
	heard     bool          // since the play was loaded
	theirs    blocks.Set    // the player's journal
	state     pb.PlayState
	last      uint64 // the play's last block; 0 until it is known
	confirmed bool
	conflict  uint64
	resent    uint64
	round     uint32
	announced bool
	events    []*pb.Event
}

func (m *Match) newCopy(stored *holder.Stored, fact *pb.RoundFact) (*hostCopy, error) {
	h, err := holder.New(m.terms, m.host.cfg.Machine.Uptime, stored)
	if err != nil {
		return nil, err
	}
	c := &hostCopy{
		Holder: h, match: m, tasks: task.NewGroup(m.tasks.Context()), gauge: m.gauges.of(h.Play.Seat), loadedAt: h.Uptime(), heardAt: h.Uptime(),
		last: stored.Last, events: stored.Events, conflict: fact.GetConflict(), round: fact.GetNumber(), announced: fact != nil,
	}
	c.withdrawn.Store(!m.seated(c.Play))
	c.aired(fact.GetEnd())
	c.confirmed = c.last != 0 && c.Store.Have().Prefix() >= c.last
	c.feed = m.net.Swarm(m.terms.Channel(c.Play.Seat)).Add(gossip.FeedConfig{Play: c.Play, Store: c.Store, Lead: m.terms.Lead})
	c.tasks.Go(func(ctx context.Context) { c.Release(ctx, c.feed, c.linkRecorder()) })
	c.tasks.Go(c.KeepSaving)
	c.tasks.Go(c.stirMatch)
	return c, nil
}

// aired takes in that what a log says is off the air has had its delay.
func (c *hostCopy) aired(end *pb.RoundEnd) {
	c.Prove(keys.Age{Number: programme.Aired(end).Max(), Age: 2 * c.Terms.Delay})
}

// stirMatch wakes the match at the moments that change a round's listing.
func (c *hostCopy) stirMatch(ctx context.Context) {
	for spreading := false; ; {
		moved := c.Moved.Next()
		known, spread, released := c.Progress()
		if !spreading && spread > 0 || released == known || c.Terms.SameGame {
			spreading = spread > 0
			c.match.stirred.Raise()
			c.news.Raise()
		}
		select {
		case <-ctx.Done():
			return
		case <-moved:
		}
	}
}

func (c *hostCopy) linkRecorder() func(uint64) {
	var recorded uint64
	for _, e := range c.history().Events {
		if set, err := blocks.UnpackSet(e.Blocks); err == nil && e.Kind == "release" {
			recorded = max(recorded, set.Max())
		}
	}
	recordedAt := c.Uptime() - releaseEventEvery
	return func(link uint64) {
		known, _, _ := c.Progress()
		if now := c.Uptime(); link > recorded && (now-recordedAt >= releaseEventEvery || link == known) {
			c.record("release", blocks.Span(link, link), c.Age(link).Age)
			recorded, recordedAt = link, now
		}
	}
}

func (c *hostCopy) close() error {
	c.tasks.Stop()
	c.feed.Close()
	var err error
	if known, _, released := c.Progress(); released < known {
		err = c.Save()
	}
	return errors.Join(err, c.Store.Close())
}

// record adds an event to the play's history. The caller does not hold c.mu.
func (c *hostCopy) record(kind string, set blocks.Set, d time.Duration) {
	event := &pb.Event{
		UnixMs: c.match.host.cfg.Machine.Now().UnixMilli(), Kind: kind,
		Blocks: set.Abridged(16).Pack(), DurationMs: uint64(d.Milliseconds()),
	}
	c.mu.Lock()
	limit := maxEvents
	if kind == "conflict" || kind == "confirmed" || kind == "cut" {
		limit *= 2
	}
	room := len(c.events) < limit
	if room {
		c.events = append(c.events, event)
	}
	c.mu.Unlock()
	if room {
		_ = c.Store.Note(pb.Marshal(&pb.Note{Event: event})) // it is still in memory for the archive
	}
}

func (c *hostCopy) history() *pb.PlayHistory {
	known, _, _ := c.Progress()
	c.mu.Lock()
	defer c.mu.Unlock()
	return &pb.PlayHistory{Known: known, Events: slices.Clone(c.events)}
}

func (c *hostCopy) listed(round uint32, announced bool) {
	c.mu.Lock()
	c.round, c.announced = round, announced
	c.mu.Unlock()
	c.news.Raise()
}

func (c *hostCopy) conflicting() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conflict
}

// airs estimates when the first key is, or was, due.
func (c *hostCopy) airs() time.Time {
	in := c.Terms.Delay + c.Terms.Interval - (c.Uptime() - c.loadedAt)
	if known, _, _ := c.Progress(); known > 0 {
		in = min(in, c.Terms.Delay-c.Age(1).Age)
	}
	return c.match.host.cfg.Machine.Now().Add(in)
}

func (c *hostCopy) wasHeard() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heard
}

// inTouch turns false a little before a dead line is given up.
func (c *hostCopy) inTouch() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line != nil && c.Uptime()-c.heardAt < shortestOutage
}

// takeSeed completes the chain of a copy that was made again from an archive.
func (c *hostCopy) takeSeed(seed []byte) error {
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

// urgent reports whether the play's first block is about to be due to some audience.
func (c *hostCopy) urgent() bool {
	due := c.Terms.Delay - c.Terms.Lead
	if slices.ContainsFunc(c.match.allSeats(), func(s *pb.Seat) bool { return s.Caster && !s.Removed }) {
		due = min(due, c.Terms.CasterDelay())
	}
	aged, _ := c.Aged(max(due-2*time.Second, 0))
	return aged > 0
}

// key returns a block's key, whatever its age.
func (c *hostCopy) key(block uint64) keys.Key {
	link, _ := c.Chain.Link(block)
	return link.Key(c.match.secret.ForPlay(c.Play.ID))
}

// over reports whether spectators may be told that no more will come.
func (c *hostCopy) over() bool {
	_, _, released := c.Progress()
	return c.overFor(released, c.Terms.Delay)
}

// overFor is over for those who have the keys up to released, on some delay.
func (c *hostCopy) overFor(released uint64, delay time.Duration) bool {
	have, withdrawn := c.Store.Have(), c.withdrawn.Load()
	c.mu.Lock()
	defer c.mu.Unlock()
	if released < have.Max() {
		return false
	}
	if c.confirmed && c.last != 0 {
		return true
	}
	// A player's absence is news like any other, so it too is a delay old when told.
	wait := c.Terms.Grace
	if c.conflict != 0 || withdrawn || c.confirmed && c.state == pb.PlayState_PLAY_STATE_ABANDONED {
		wait = 0
	}
	return c.line == nil && c.Uptime()-c.heardAt >= wait+delay
}

// unusedFor reports whether the play holds nothing beyond archived, and nobody has
// wanted it for d.
func (c *hostCopy) unusedFor(d time.Duration, archived blocks.Set) bool {
	asked := c.feed.State().Asked
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line == nil && time.Since(asked) > d && c.Store.Have().Minus(archived).Empty()
}

func (c *hostCopy) recording() *status.Recording {
	known, spread, released := c.Progress()
	have := c.Store.Have()
	missing := blocks.Span(1, known).Minus(have).Abridged(16)
	// A key is due a delay after its block, which is sealed an interval after the one before.
	left := c.Terms.Delay - c.Age(known).Age + c.Terms.Interval
	if !missing.Empty() {
		left = c.Terms.Delay - c.Age(missing.Min()).Age
	}
	r := &status.Recording{Sealed: known, Spread: spread, Released: released, Missing: missing.String(), Paused: c.IsPaused()}
	inTouch := c.inTouch()
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Resent, r.Ended, r.Confirmed = c.resent, c.last != 0, c.confirmed && c.last != 0 && missing.Empty()
	if r.Connected = inTouch; !missing.Empty() || !r.Ended && !inTouch {
		r.RepairSeconds = new(left.Seconds())
	}
	return r
}
