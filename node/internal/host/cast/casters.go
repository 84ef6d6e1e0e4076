package cast

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/changes"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

const (
	// tick is the longest that a late block or a new fact waits.
	tick = 200 * time.Millisecond
	// linger is how long rounds are still judged after the last caster has gone, so that a
	// broken line does not have a long game judged again.
	linger = 2 * time.Minute
)

// An Opener opens plays that have been put away.
type Opener interface {
	Open(*plays.Play)
	OpenFinished(*plays.Play)
}

// Casters feeds a match's casters. It is safe for concurrent use.
type Casters struct {
	match    *base.Match
	table    *plays.Table
	opener   Opener
	audience func() int
	early    func() programme.EarlySeats
	view     *view // it belongs to Run
	// wake is raised when Run has something to do at once, and moved after each step.
	wake, moved task.Signal

	mu       sync.Mutex
	lines    map[string]int // how many each caster has open
	facts    map[string]*pb.CastFact
	foretold map[string]bool // the keys of those that the log is behind with
	changes  changes.List[string]
	// due is, for each open play that casters know of, the highest block whose key they may
	// have. It is read before the facts are made, so no key outruns the leg that rules it out.
	// It is nil until there has been a step.
	due map[*replica.Copy]uint64
	// restored is set, with the same-game rounds that were replaced, until Run has heard of a restore.
	restored bool
	replaced []uint32
}

// New returns casters who have been told some same-game rounds. audience gives the head count.
func New(m *base.Match, t *plays.Table, opener Opener, games map[uint64]*pb.RoundFact, audience func() int, early func() programme.EarlySeats) *Casters {
	c := &Casters{match: m, table: t, opener: opener, audience: audience, early: early, lines: map[string]int{}, facts: map[string]*pb.CastFact{}, foretold: map[string]bool{}}
	c.view = newView(c, games)
	return c
}

// Restored says that the log has been taken up from a peer, and which rounds that replaced.
func (c *Casters) Restored(replaced []uint32) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.restored, c.replaced, c.due = true, append(c.replaced, replaced...), nil
	c.wake.Raise()
}

// Run keeps the casters' programme while any are there, until ctx ends.
func (c *Casters) Run(ctx context.Context) {
	defer func() { _ = c.view.judge.Close() }() // a spool is overwritten when it is next needed
	for until := (time.Time{}); ; {
		wake, wait := c.wake.Next(), time.Hour
		c.mu.Lock()
		restored, replaced := c.restored, c.replaced
		if c.restored, c.replaced = false, nil; len(c.lines) > 0 {
			until = time.Now().Add(linger)
		}
		c.mu.Unlock()
		if restored {
			c.view.restart(replaced)
		}
		var due map[*replica.Copy]uint64
		var err error
		if time.Now().Before(until) {
			due, wait, err = c.view.step()
		} else {
			_ = c.view.judge.Close()
		}
		if err != nil {
			_ = c.match.Writer.Report(err) // it is tried again
		}
		if news, saveErr := c.view.save(); err == nil && saveErr == nil {
			c.show(news, due)
		} else {
			c.show(news, nil)
			wait = time.Second
		}
		if !task.Pause(ctx, wait, wake) {
			return
		}
	}
}

func (c *Casters) show(news map[string]*pb.CastFact, due map[*replica.Copy]uint64) {
	defer c.moved.Raise()
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, f := range news {
		if !c.foretold[key] {
			c.set(f)
		}
	}
	if !c.restored {
		c.due = due
	}
}

func (c *Casters) set(f *pb.CastFact) {
	if !bytes.Equal(c.facts[f.Key].GetValue(), f.Value) {
		c.facts[f.Key] = f
		c.changes.Add(f.Key)
	}
}

// Foretell gives casters a fact as of their own delay. From then on they do not get the log's word on its key.
func (c *Casters) Foretell(f gossip.Fact) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.foretold[f.Key] = true
	c.set(&pb.CastFact{Key: f.Key, Value: f.Value, HostUnixMs: c.match.Now().UnixMilli()})
}

// Connected reports whether a caster has a line.
func (c *Casters) Connected(name string) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.lines[name] > 0
}

// since returns the facts that have changed after a cursor, and the blocks that may follow them.
func (c *Casters) since(cursor uint64) (facts []*pb.CastFact, next uint64, due map[*replica.Copy]uint64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.due == nil {
		return nil, cursor, nil
	}
	keys, next := c.changes.Since(cursor)
	for _, key := range keys {
		facts = append(facts, c.facts[key])
	}
	return facts, next, c.due
}

func (c *Casters) countLine(name string, by int) int {
	c.mu.Lock()
	defer c.mu.Unlock()
	lines := c.lines[name] + by
	if c.lines[name] = lines; lines == 0 {
		delete(c.lines, name)
		c.match.Events.Private("away", name, 0, "The caster %s is out of touch.", name)
	} else if lines == by {
		c.match.Events.Private("casting", name, 0, "The caster %s is connected.", name)
	}
	c.wake.Raise()
	return lines
}
