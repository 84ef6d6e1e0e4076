package view

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// stillTime is how long a game writes nothing before it is called paused. Some
// write a buffer only every few seconds.
const stillTime = 5 * time.Second

// A meter is how a viewer's reader tells other goroutines how far it has come.
type meter struct {
	mu sync.Mutex
	reading
}

type reading struct {
	position time.Duration
	recordAt time.Duration // the position of the last record
	bytes    uint64
	name     string // of the game's file
	awaited  uint64 // the block that the reader is waiting for; 0 if it is not
	finished bool
}

func (m *meter) update(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *meter) read() (r reading)      { m.update(func() { r = m.reading }); return r }
func (m *meter) await(block uint64)     { m.update(func() { m.awaited = block }) }
func (m *meter) reach(at time.Duration) { m.update(func() { m.position = max(m.position, at) }) }
func (m *meter) setName(name string)    { m.update(func() { m.name = cmp.Or(name, m.name) }) }
func (m *meter) finish()                { m.update(func() { m.finished = true }) }

func (m *meter) count(record blocks.Record) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if record.Section == blocks.Revision {
		m.bytes = record.Offset
	}
	if m.recordAt = record.Time; record.Section != blocks.Rewrite {
		m.position, m.bytes = record.Time, m.bytes+uint64(len(record.Data))
	}
}

// Progress returns where the viewer is.
func (v *Viewer) Progress() status.Progress {
	m, pick, r, play := v.cursor.match, v.cursor.pick, v.cursor.meter.read(), v.cursor.play.Load()
	p := status.Progress{
		Seat: pick.Seat, Round: pick.Round, PositionSeconds: r.position.Seconds(), Bytes: r.bytes,
		File: names.Round(pick.Seat, pick.Round, r.name),
	}
	var state playState
	if play != nil {
		state = play.now()
		p.ReleasedSeconds = state.released.Seconds()
	}
	interval, behind := m.Terms.Interval, state.released-r.position
	switch {
	case r.finished:
		p.Phase = status.Finished
	case play == nil:
		return m.waiting(p)
	case (state.link == 0 || r.awaited > state.link) && play.supply.State().Paused:
		p.Phase, p.Reason = status.Paused, "the players have paused, and the delay is held until they go on"
	case state.link == 0 && m.untilAirs(state.listing) > -time.Second:
		// Round n is listed a lead before it airs, which would give away the end of n-1.
		if before, ok := m.Programme.Find(p.Seat, p.Round-1); ok && before.End == nil {
			return m.waiting(p)
		}
		p.Phase, p.AirsInSeconds = status.Counting, max(m.untilAirs(state.listing), 0).Seconds()
	case r.awaited > state.link && m.Uptime()-state.movedAt > m.keyPatience():
		p.Phase, p.Reason = status.Stalled, "the next key is overdue: the player, or the way to it, is cut off"
		if m.Contact() != nil {
			p.Reason = "the next key is overdue, and the host cannot be reached"
		}
	case r.awaited != 0 && r.awaited <= state.link && !state.have.Has(r.awaited) && r.position > 0 && behind < 5*interval:
		p.Phase, p.Reason = status.Stalled, fmt.Sprintf("block %d has not come yet", r.awaited)
	case state.link == 0 || behind > 2*interval+time.Second:
		p.Phase = status.CatchingUp
	case r.position-r.recordAt >= stillTime+interval:
		p.Phase, p.Reason = status.Paused, "the player is there, but the game is writing nothing"
	default:
		p.Phase = status.Playing
	}
	return p
}

func (m *Match) waiting(p status.Progress) status.Progress {
	p.Phase, p.Reason = status.Waiting, programme.NameRound(p.Seat, p.Round)+" has not begun"
	if before, ok := m.Programme.Find(p.Seat, p.Round-1); ok && before.End != nil {
		p.Reason += fmt.Sprintf("; round %d is over and can be watched by its number", p.Round-1)
	}
	return p
}
