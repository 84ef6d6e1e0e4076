package replica

import (
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// This file is what can be asked of a copy.

// Conflicting returns the number that the seat has signed twice, or 0.
func (c *Copy) Conflicting() uint64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.conflict
}

// Airs estimates when the first key is, or was, due.
func (c *Copy) Airs() time.Time {
	in := c.Terms.Delay + c.Terms.Interval - (c.Uptime() - c.LoadedAt)
	if known, _, _ := c.Progress(); known > 0 {
		in = min(in, c.Terms.Delay-c.Age(1).Age)
	}
	return c.match.Now().Add(in)
}

// WasHeard reports whether the player has spoken since the copy was opened.
func (c *Copy) WasHeard() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.heard
}

// InTouch turns false a little before a dead line is given up.
func (c *Copy) InTouch() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line != nil && c.Uptime()-c.heardAt < ShortestOutage
}

// Urgent reports whether the play's first block is about to be due to some audience.
func (c *Copy) Urgent() bool {
	due := c.Terms.Delay - c.Terms.Lead
	if slices.ContainsFunc(c.match.Seats(), func(s *pb.Seat) bool { return s.Caster && !s.Removed }) {
		due = min(due, c.Terms.CasterDelay())
	}
	aged, _ := c.Aged(max(due-2*time.Second, 0))
	return aged > 0
}

// Key returns a block's key, whatever its age.
func (c *Copy) Key(block uint64) keys.Key {
	link, _ := c.Chain.Link(block)
	return link.Key(c.secret)
}

// Over reports whether spectators may be told that no more will come.
func (c *Copy) Over() bool {
	_, _, released := c.Progress()
	return c.OverFor(released, c.Terms.Delay)
}

// OverFor is over for those who have the keys up to released, on some delay.
func (c *Copy) OverFor(released uint64, delay time.Duration) bool {
	have, withdrawn := c.Store.Have(), c.Withdrawn()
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

// Stopped is over for a play that has no round yet. Its keys wait for one, and so does its player,
// on an open line. A journal that may be resumed gets the grace.
func (c *Copy) Stopped() bool {
	if c.OverFor(math.MaxUint64, c.Terms.Delay) {
		return true
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.confirmed && (c.state == pb.PlayState_PLAY_STATE_ABANDONED || c.state == pb.PlayState_PLAY_STATE_INTERRUPTED && c.Uptime()-c.LoadedAt >= c.Terms.Grace)
}

// UnusedFor reports whether the play has no line, and nobody has wanted it for d.
func (c *Copy) UnusedFor(d time.Duration) bool {
	asked := c.Feed.State().Asked
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line == nil && time.Since(asked) > d
}

// Recording returns the present of the play.
func (c *Copy) Recording() *status.Recording {
	known, spread, released := c.Progress()
	missing := c.Missing().Abridged(16)
	// A key is due a delay after its block, which is sealed an interval after the one before.
	left := c.Terms.Delay - c.Age(known).Age + c.Terms.Interval
	if !missing.Empty() {
		left = c.Terms.Delay - c.Age(missing.Min()).Age
	}
	r := &status.Recording{Sealed: known, Spread: spread, Released: released, Missing: missing.String(), Paused: c.IsPaused()}
	r.AiredSeconds = c.TimeOf(min(released, c.Store.Have().Prefix())).Seconds()
	inTouch, withdrawn, reason := c.InTouch(), c.Withdrawn(), c.reasonGiven()
	c.mu.Lock()
	defer c.mu.Unlock()
	r.Resent, r.Ended, r.Confirmed = c.resent, c.last != 0, c.confirmed && c.last != 0 && missing.Empty()
	if r.Connected = inTouch; !missing.Empty() || !r.Ended && !inTouch {
		r.RepairSeconds = new(left.Seconds())
	}
	switch {
	case c.conflict != 0:
		r.CutShort, r.RepairSeconds = "its player sent two versions of it", nil
	case r.Confirmed:
		r.CutShort = reason
	case withdrawn:
		r.CutShort, r.RepairSeconds = "its ticket was withdrawn", nil
	case c.confirmed && c.state == pb.PlayState_PLAY_STATE_ABANDONED:
		r.CutShort, r.RepairSeconds = "its recorder stopped before the game ended", nil
	case c.line == nil && c.Uptime()-c.heardAt >= c.Terms.Grace:
		r.CutShort = "its player did not come back in time"
	}
	return r
}

// reasonGiven returns why the recorder stopped before the game did, if its last block says so.
func (c *Copy) reasonGiven() string {
	if known := c.reason.Load(); known != nil {
		return *known
	}
	c.mu.Lock()
	last := c.last
	c.mu.Unlock()
	if last == 0 || last > c.Chain.Top().Number {
		return ""
	}
	b, err := c.Store.Get(last)
	if err != nil {
		return ""
	}
	reader, err := blocks.NewReader(c.Play)
	if err != nil {
		return ""
	}
	mark, _ := reader.Peek(b, c.Key(last)) // a block that cannot be read is told of when it airs
	reason := names.Line(mark.Incomplete)
	c.reason.Store(&reason)
	return reason
}

// ConnectedAs reports whether the player has a line, for a play that is live or for one that is not.
func (c *Copy) ConnectedAs(live bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line != nil && live == (c.state == pb.PlayState_PLAY_STATE_LIVE)
}

// Delivering reports whether the player is sending blocks that the host lacks.
func (c *Copy) Delivering() bool {
	have := c.Store.Have()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line != nil && (!c.heard || !c.theirs.Minus(have).Empty() || c.state != pb.PlayState_PLAY_STATE_LIVE && !c.confirmed)
}

// RecordingInto returns a time of the play that the player has not passed. With a block in
// each interval, it is filling none later than block.
func (c *Copy) RecordingInto() (block uint64, at time.Duration) {
	known, _, _ := c.Progress()
	held := min(c.Store.Have().Prefix(), known)
	at = c.TimeOf(held) + time.Duration(known-held+1)*c.Terms.Interval
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.heard {
		return c.Play.MaxNumber(), 0
	}
	silence := c.Uptime() - c.heardAt
	return known + uint64(silence/c.Terms.Interval) + 2, at + silence
}

// A timed is a block's time.
type timed struct {
	number uint64
	time   time.Duration
}

// TimeOf returns the time of block n, or 0 if the host lacks it. The last answer is kept, so it may be polled.
func (c *Copy) TimeOf(n uint64) time.Duration {
	if last := c.timed.Load(); last != nil && last.number == n {
		return last.time
	}
	b, err := c.Store.Get(n)
	if err != nil {
		return 0
	}
	c.timed.Store(&timed{n, b.Time})
	return b.Time
}

// Silence returns how long the player has not spoken.
func (c *Copy) Silence() time.Duration {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.Uptime() - c.heardAt
}

// Castable returns the highest block whose key casters may have now.
func (c *Copy) Castable() uint64 {
	aged, _ := c.Aged(c.Terms.CasterDelay())
	return min(aged, c.Store.Have().Max())
}
