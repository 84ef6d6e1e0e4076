package task

import (
	"context"
	"sync"
	"time"
)

// UntilRung is what a step returns if only a ring can bring work.
const UntilRung = 24 * time.Hour

// A Chore is a loop that has a goroutine only while it works. A host has thousands, whose stacks
// would be a quarter of its memory, and cold at each wake. The zero value waits for
// [Chore.Start]. It is safe for concurrent use.
type Chore struct {
	// End, if set before the start, is called after the last step.
	End func()

	// These are set once, before any step.
	step  func(now time.Time) time.Duration
	ctx   context.Context
	group *Group
	beat  *Beat
	timer *time.Timer

	mu sync.Mutex
	// busy says that a goroutine is at work, or has ended the chore, and rung that a step is owed.
	busy, rung bool
}

// Start has step called at once, and then after each ring and whenever the time that it returned
// has passed, until ctx ends. Calls do not overlap, and one may come for no reason. The group
// waits for the chore, so ctx must not outlast it. In a cancelled group it takes no step.
func (c *Chore) Start(ctx context.Context, g *Group, step func(now time.Time) time.Duration) {
	if !g.Enter() {
		c.end()
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.step, c.ctx, c.group, c.beat = step, ctx, g, beatOf(ctx)
	c.timer = time.AfterFunc(0, c.wake)
	context.AfterFunc(ctx, c.wake)
}

// Ring never blocks. Rings that come before a step begins count as one.
func (c *Chore) Ring() {
	if c.claim() {
		go c.work()
	}
}

func (c *Chore) wake() {
	if c.claim() {
		c.work()
	}
}

// claim reports whether the caller is the one to work.
func (c *Chore) claim() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.busy || c.step == nil {
		c.rung = true
		return false
	}
	c.busy, c.rung = true, true
	return true
}

func (c *Chore) work() {
	for c.owes() {
		if c.ctx.Err() != nil {
			c.timer.Stop()
			c.end()
			c.group.Leave()
			return
		}
		c.timer.Reset(c.beat.lengthen(c.step(time.Now())))
	}
}

// owes reports whether there is another step to take, and otherwise gives up the claim.
func (c *Chore) owes() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.busy, c.rung = c.rung, false
	return c.busy
}

func (c *Chore) end() {
	if c.End != nil {
		c.End()
	}
}
