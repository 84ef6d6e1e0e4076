package spectator

import (
	"fmt"
	"time"

	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// stillTime is how long a game writes nothing before it is called paused. Some
// write a buffer only every few seconds.
const stillTime = 5 * time.Second

// Progress returns where the viewer is.
func (v *Viewer) Progress() status.Progress {
	s := v.spectator
	v.mu.Lock()
	p := status.Progress{Seat: v.pick.Seat, Round: v.pick.Round, PositionSeconds: v.position.Seconds(), Bytes: v.bytes}
	position, recordAt, awaited, finished, name := v.position, v.recordAt, v.awaited, v.finished, v.name
	v.mu.Unlock()
	p.File = names.Round(p.Seat, p.Round, name)
	select {
	case <-v.found:
	default:
		return v.waiting(p, finished)
	}
	view, _ := v.current.Load().look()
	interval, quiet := s.ticket.Terms.Interval, s.cfg.Machine.Uptime()-view.movedAt
	airsIn := time.UnixMilli(view.listing.AirsUnixMs).Sub(s.net.HostTime())
	p.ReleasedSeconds = view.released.Seconds()
	switch {
	case finished:
		p.Phase = status.Finished
	case (view.link == 0 || awaited > view.link) && v.current.Load().feed.State().Paused:
		p.Phase, p.Reason = status.Paused, "the players have paused, and the delay is held until they go on"
	case view.link == 0 && airsIn > -time.Second:
		// Round n is listed a lead before it airs, which would give away the end of n-1.
		if before, ok := s.programme.Find(p.Seat, p.Round-1); ok && before.End == nil {
			return v.waiting(p, false)
		}
		p.Phase, p.AirsInSeconds = status.Counting, max(airsIn, 0).Seconds()
	case awaited > view.link && quiet > interval+time.Second:
		p.Phase, p.Reason = status.Stalled, "the next key is overdue: the player, or the way to it, is cut off"
		if s.contact() != nil {
			p.Reason = "the next key is overdue, and the host cannot be reached"
		}
	case awaited != 0 && awaited <= view.link && !view.have.Has(awaited) && position > 0 && view.released-position < 5*interval:
		p.Phase, p.Reason = status.Stalled, fmt.Sprintf("block %d has not come yet", awaited)
	case view.link == 0 || view.released-position > 2*interval+time.Second:
		p.Phase = status.CatchingUp
	case position-recordAt >= stillTime+interval:
		p.Phase, p.Reason = status.Paused, "the player is there, but the game is writing nothing"
	default:
		p.Phase = status.Playing
	}
	return p
}

func (v *Viewer) waiting(p status.Progress, finished bool) status.Progress {
	p.Phase, p.Reason = status.Waiting, programme.NameRound(p.Seat, p.Round)+" has not begun"
	if before, ok := v.spectator.programme.Find(p.Seat, p.Round-1); ok && before.End != nil {
		p.Reason += fmt.Sprintf("; round %d is over and can be watched by its number", p.Round-1)
	}
	if finished {
		p.Phase, p.Reason = status.Finished, ""
	}
	return p
}
