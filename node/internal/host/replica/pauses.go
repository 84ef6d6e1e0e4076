package replica

import (
	"github.com/delaycast/delaycast/node/internal/pb"
)

// hearPause takes a player's word. In a same-game match that is acted on at once only
// where it errs late, and the rest is left to the round, which knows the other seats.
func (c *Copy) hearPause(paused bool) {
	changed := c.saysPaused.Swap(paused) != paused
	if !c.Terms.SameGame || changed && paused {
		c.Hold(paused)
	} else if changed {
		c.match.Wake.Raise()
	}
}

// Motion says whether the player stands by a pause, or else is known to be playing.
func (c *Copy) Motion() (paused, running bool) {
	inTouch := c.InTouch()
	c.mu.Lock()
	defer c.mu.Unlock()
	lost := c.line == nil && c.Uptime()-c.heardAt >= c.Terms.Grace
	paused = c.saysPaused.Load() && !lost
	return paused, !paused && inTouch && c.state == pb.PlayState_PLAY_STATE_LIVE
}

// Hold stops or starts the play's clock.
func (c *Copy) Hold(paused bool) {
	was := c.IsPaused()
	if c.SetPaused(paused); c.IsPaused() != was {
		c.match.Wake.Raise()
	}
}
