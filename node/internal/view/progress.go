package view

import (
	"fmt"
	"maps"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// stillTime is how long a game writes nothing before it is called paused. Some
// write a buffer only every few seconds.
const stillTime = 5 * time.Second

// A reading is how far a viewer's reader has come.
type reading struct {
	play     *Play
	shift    time.Duration // from that play's time to the round's
	position time.Duration
	recordAt time.Duration // the position of the last record
	bytes    uint64
	name     string // of the game's file
	details  map[string]string
	skipped  bool
	finished bool

	// The rest is filled in for Progress.
	awaited uint64 // the block that the reader is waiting for; 0 if it is not
	paced   bool   // it plays the past at a pace of its own
}

func (r *reading) count(record blocks.Record) {
	if record.Section == blocks.Revision {
		r.bytes = record.Offset
	}
	if r.recordAt = record.Time; record.Section != blocks.Rewrite {
		r.position, r.bytes = record.Time, r.bytes+uint64(len(record.Data))
	}
}

func (v *Viewer) reading() reading {
	v.mu.Lock()
	defer v.mu.Unlock()
	r, p := v.at, v.pass
	switch r.paced = v.pace.running; {
	case len(p.queue) == 0:
		r.play, r.awaited = p.play.Load(), p.awaited.Load()
	case !p.queue[0].begun && p.queue[0].block != nil:
		r.play, r.awaited = p.queue[0].play, p.queue[0].block.Number
	}
	if r.play == nil && task.IsClosed(v.found) {
		r.play = v.first
	}
	return r
}

// Progress returns where the viewer is.
func (v *Viewer) Progress() status.Progress {
	m, pick, r := v.round.match, v.round.pick, v.reading()
	p := status.Progress{
		Seat: pick.Seat, Round: pick.Round, PositionSeconds: r.position.Seconds(), Bytes: r.bytes,
		File: names.Round(pick.Seat, pick.Round, r.name), Skipped: r.skipped, Details: maps.Clone(r.details),
	}
	var state playState
	play, shown := r.play, m.Programme.Shown()
	if play != nil {
		state = play.now().shown(m)
		state.released = max(state.released+r.shift, 0)
		p.ReleasedSeconds = state.released.Seconds()
	}
	if _, listed := shown.Find(p.Seat, p.Round); m.Behind > 0 && !listed && state.link == 0 {
		play = nil
	}
	interval, behind := m.Terms.Interval, state.released-r.position
	switch {
	case r.finished:
		p.Phase = status.Finished
	case play == nil:
		return m.waiting(p)
	case play.paused(state) && (state.link == 0 || r.awaited > state.link):
		p.Phase, p.Reason = status.Paused, "the players have paused, and the delay is held until they go on"
	case state.link == 0 && m.untilAirs(state.listing)+m.Behind > -time.Second:
		// Round n is listed a lead before it airs, which would give away the end of n-1.
		if shown.FollowsLive(p.Seat, p.Round) {
			return m.waiting(p)
		}
		p.Phase, p.AirsInSeconds = status.Counting, max(m.untilAirs(state.listing)+m.Behind, 0).Seconds()
	case r.awaited > state.link && m.Uptime()-state.movedAt > m.keyPatience():
		p.Phase, p.Reason = status.Stalled, "the next key is overdue: the player, or the way to it, is cut off"
		if m.Contact() != nil {
			p.Reason = "the next key is overdue, and the host cannot be reached"
		}
	case r.awaited != 0 && r.awaited <= state.link && !state.have.Has(r.awaited) && r.position > 0 && behind < 5*interval:
		p.Phase, p.Reason = status.Stalled, fmt.Sprintf("block %d has not come yet", r.awaited)
	case state.link == 0 || behind > 2*interval+time.Second && !r.paced:
		p.Phase = status.CatchingUp
	case r.position-r.recordAt >= stillTime+interval:
		p.Phase, p.Reason = status.Paused, "the player is there, but the game is writing nothing"
	default:
		p.Phase = status.Playing
	}
	return p
}

// paused reports whether the key after those of a shown state waits for a held pause.
func (p *Play) paused(shown playState) bool {
	m, supplied := p.match, p.supply.State()
	if m.Behind == 0 {
		return supplied.Paused
	}
	if supplied.Paused {
		p.pausedFor.Store(supplied.Link + 1)
	}
	due := shown.link > 0 && m.Uptime()-shown.movedAt > m.keyPatience() || shown.link == 0 && m.untilAirs(shown.listing) < -m.Behind
	return due && p.pausedFor.Load() == shown.link+1
}

func (m *Match) waiting(p status.Progress) status.Progress {
	p.Phase, p.Reason = status.Waiting, programme.NameRound(p.Seat, p.Round)+" has not begun"
	if m.Programme.Shown().IsVoid(p.Seat, p.Round-1) {
		p.Reason += fmt.Sprintf("; round %d is void", p.Round-1)
	} else if before, ok := m.Programme.Shown().Find(p.Seat, p.Round-1); ok && before.End != nil {
		p.Reason += fmt.Sprintf("; round %d is over and can be watched by its number", p.Round-1)
	}
	return p
}
