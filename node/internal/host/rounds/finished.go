package rounds

import (
	"cmp"
	"fmt"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file looks after the plays that are off the air: it opens those that somebody asks for,
// puts them away again, and tells spectators what the host can no longer serve.

const (
	// idleTime is how long a finished play stays open after it was last asked for.
	idleTime = 2 * time.Minute
	// crowdedIdleTime takes its place while [lane.MaxIdlePlays] are open.
	crowdedIdleTime = 3 * time.Second
	// resendTime is how long players have to send their plays again, before a restored host says that it lacks them.
	resendTime = 20 * time.Second
)

// OpenNamed opens a finished play that a spectator asks for.
func (r *Rounds) OpenNamed(channel string, start [8]byte) {
	if p := r.table.Named(start); p != nil && len(p.Fact().GetOpening()) > 0 && r.match.Terms.Channel(p.Seat) == channel {
		r.OpenFinished(p)
	}
}

// OpenFinished opens a finished play, at once if there is room.
func (r *Rounds) OpenFinished(p *plays.Play) {
	if p.Copy() == nil {
		r.do(func() { r.openFinished(p, r.idlePlays()) })
	}
}

// Open opens a play that another judge needs, if it can be read.
func (r *Rounds) Open(p *plays.Play) {
	if p.Copy() == nil {
		r.do(func() { spectators{r}.Open(p) })
	}
}

func (r *Rounds) openFinished(p *plays.Play, idle int) {
	if p.Asked = p.Copy() == nil && p.Finished(); !p.Asked || idle >= lane.MaxIdlePlays {
		r.table.Revive(p)
		return
	}
	p.Asked = false
	err := r.table.Open(p)
	if err == nil || plays.Gone(err) {
		err = r.checkCopy(p)
	}
	if err != nil {
		r.match.Logger.Warn("A finished round cannot be opened just now.", "seat", p.Seat, "round", p.Number(), "error", err)
	}
}

func (r *Rounds) idlePlays() (count int) {
	for _, p := range r.table.Live() {
		if p.Copy() != nil && p.Finished() {
			count++
		}
	}
	return count
}

// rotateIdle puts away the finished plays that nobody needs, and opens those that have
// waited for room.
func (r *Rounds) rotateIdle() {
	keep, compared := idleTime, r.joiner.Compared()
	if r.idlePlays() >= lane.MaxIdlePlays {
		keep = crowdedIdleTime
	}
	for _, p := range r.table.Live() {
		if c := p.Copy(); c != nil && p.Finished() && !p.HasMore() && !compared[p] && c.UnusedFor(keep) {
			_ = r.table.PutAway(p) // all of it was synced when it finished
		}
	}
	idle := r.idlePlays()
	for _, p := range r.table.Live() {
		if p.Asked {
			r.openFinished(p, idle)
			idle++
		}
	}
}

// checkTakenUp has the plays opened that ended after a backup was taken and have no archive, so that
// the organiser hears of their loss even if no spectator asks for them.
func (r *Rounds) checkTakenUp() {
	if r.checkAt == 0 || r.match.Uptime() < r.checkAt {
		return
	}
	r.checkAt = 0
	for _, p := range r.table.All() {
		if p.TakenUp && p.Finished() && p.Copy() == nil && len(p.Fact().Opening) > 0 && archives.Absent(r.table.Archives(p)[0]) {
			p.Asked = true
			r.table.Revive(p)
		}
	}
}

// checkCopy keeps what the log says of a finished play true of what the host can serve.
// A play without a copy has lost all of it.
func (r *Rounds) checkCopy(p *plays.Play) error {
	end, have := p.Fact().GetEnd(), blocks.Set{}
	if end == nil {
		return nil
	}
	if c := p.Copy(); c != nil {
		if !programme.Stored(end).Minus(c.Store.Have()).Empty() {
			if err := r.table.Refill(p, c.Store); err != nil {
				return err
			}
			c.Prove() // there may be more to let out
		}
		have = c.Store.Have()
	}
	if missing := programme.Aired(end).Minus(have); end.BeforeLoss != nil && missing.Empty() {
		r.tellEnd(p, end.BeforeLoss)
	} else if !programme.Stored(end).Minus(have).Empty() {
		r.tellLost(p, &pb.RoundEnd{
			Held: programme.Aired(end).Intersect(have).Pack(), BeforeLoss: cmp.Or(end.BeforeLoss, end), Withdrawn: end.Withdrawn,
			Problem: fmt.Sprintf("%s; missing: %s", programme.LostProblem, programme.NameBlocks(missing.Abridged(8))),
		})
	}
	return nil
}

// giveUp takes a play off the air that has no copy, and whose player has not come to
// send it again.
func (r *Rounds) giveUp(p *plays.Play) {
	if m := r.match; p.Fact() != nil && !p.Finished() && m.Uptime()-p.KnownAt >= m.Terms.Grace+m.Terms.Delay {
		r.tellLost(p, programme.LostEnd())
	}
}

// tellLost is no news of a same-game round that goes without the play.
func (r *Rounds) tellLost(p *plays.Play, end *pb.RoundEnd) {
	m, number := r.match, p.Number()
	r.tellEnd(p, end)
	if game := r.game(number); m.Terms.SameGame && len(game.GetLegs()) > 0 && !programme.Follows(game, p.ID) {
		m.Logger.Warn("The host has lost one seat's copy of a round, which spectators get from another.", "seat", p.Seat, "round", number)
		return
	}
	m.Logger.Error("The host has lost its copy of a round, and has no archive of it. If you have one, put it back in the archive folder.", "seat", p.Seat, "round", number)
	m.Events.Private("lost", p.Seat, number, "The host has lost its copy of %s, and has no archive of it.", programme.NameRound(p.Seat, int(number)))
}
