package host

import (
	"slices"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is when the host's clock for a play stands still.

// hearPause takes a player's word. In a same-game match that is acted on at once only
// where it errs late, and the rest is left to [Match.sharePauses].
func (c *hostCopy) hearPause(paused bool) {
	changed := c.saysPaused.Swap(paused) != paused
	if !c.Terms.SameGame || changed && paused {
		c.hold(paused)
	} else if changed {
		c.match.stirred.Raise()
	}
}

// motion says whether the player stands by a pause, or else is known to be playing.
func (c *hostCopy) motion() (paused, running bool) {
	inTouch := c.inTouch()
	c.mu.Lock()
	defer c.mu.Unlock()
	lost := c.line == nil && c.Uptime()-c.heardAt >= c.Terms.Grace
	paused = c.saysPaused.Load() && !lost
	return paused, !paused && inTouch && c.state == pb.PlayState_PLAY_STATE_LIVE
}

func (c *hostCopy) hold(paused bool) {
	was := c.IsPaused()
	if c.SetPaused(paused); c.IsPaused() != was {
		c.match.stirred.Raise()
	}
}

// sharePauses lets a play drain whose player has vanished while paused. In a same-game
// round, a seat that has stopped is held for as long as another is, or its copy would
// show the present. The caller holds m.mu.
func (m *Match) sharePauses() {
	rounds := map[uint32][]*hostPlay{}
	for _, r := range m.plays {
		if r.copy == nil {
			continue
		}
		number := r.number
		if j := r.joining; j != nil && j.adds(j.awaited) { // too short so far to be placed
			number = j.awaited
		}
		if m.terms.SameGame && number != 0 {
			rounds[number] = append(rounds[number], r)
		} else if paused, _ := r.copy.motion(); !paused {
			r.copy.hold(false)
		}
	}
	for number, plays := range rounds {
		held := slices.DeleteFunc(slices.Clone(plays), func(r *hostPlay) bool {
			paused, _ := r.copy.motion()
			return !paused || m.game(number).wentOnWithout(r)
		})
		for _, r := range plays {
			paused, running := r.copy.motion()
			r.copy.hold(slices.Contains(held, r) || len(held) > 0 && !paused && !running)
		}
	}
}

// wentOnWithout reports whether another seat has played on beyond r, or seen the game's
// end. Then it is only r's machine that stands still, and spectators must not wait for it.
func (g *game) wentOnWithout(r *hostPlay) bool {
	if g.referee == nil {
		return false
	}
	own := slices.IndexFunc(g.referee.Copies, func(c *agree.Copy) bool { return c.Play == r.id })
	return own >= 0 && slices.ContainsFunc(g.referee.Copies, func(c *agree.Copy) bool {
		w, ok := c.Source.(*witness)
		if !ok || c.Diverged {
			return false
		}
		paused, running := w.copy.motion()
		if paused {
			return false
		}
		theirs, _ := w.Length()
		reached, _ := g.referee.Copies[own].Source.Length()
		return running && theirs > reached || w.endsWhole && theirs >= reached
	})
}
