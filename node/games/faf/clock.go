package faf

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

// stallTime without a tick is a pause. At its slowest the game makes one a second.
const stallTime = 2 * time.Second

// A clock tells a play when its game stands still: because a player has paused it, or
// because its ticks have stopped, as they do while it waits for a lost player. Loading,
// before the first tick, and the score screen, after the end, are no pause.
type clock struct {
	play games.Play
	// patience is how long a tick is waited for.
	patience time.Duration

	mu                    sync.Mutex
	stall                 *time.Timer // nil before the first tick
	ticked                time.Time
	asked, paused, closed bool
}

func (c *clock) see(command fafstream.Command) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed {
		return
	}
	if command.EndsGame() {
		c.set(false)
		c.closed = true
		return
	}
	if c.asked = command.Paused; command.Step > 0 {
		if c.ticked = time.Now(); c.stall == nil {
			c.stall = time.AfterFunc(c.patience, c.check)
		} else {
			c.stall.Reset(c.patience)
		}
	}
	c.update()
}

func (c *clock) check() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closed {
		c.update()
	}
}

func (c *clock) update() { c.set(c.asked || c.stall != nil && time.Since(c.ticked) >= c.patience) }

func (c *clock) set(paused bool) {
	if c.paused != paused {
		c.paused = paused
		c.play.SetPaused(paused)
	}
}

// stop leaves the play as it is: the game may go on being paused without this seat.
func (c *clock) stop() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.closed = true; c.stall != nil {
		c.stall.Stop()
	}
}
