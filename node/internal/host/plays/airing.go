package plays

import (
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is what has yet to air, which news of the match must wait for.

// Unaired returns how far each play has come that is not yet off the air.
func (t *Table) Unaired() (recorded []*pb.Recorded) {
	for _, p := range t.Live() {
		starting, c := p.starting.Load(), p.Copy()
		if p.Finished() || c == nil && !starting {
			continue
		}
		block, at := uint64(math.MaxUint64), time.Duration(0)
		if c != nil {
			block, at = c.RecordingInto()
		}
		recorded = append(recorded, &pb.Recorded{Match: t.match.Terms.ID[:], Play: p.ID[:], Block: block, TimeMs: uint64(at.Milliseconds())})
	}
	return recorded
}

// OnAir reports whether a seat has a play that is not yet off the air.
func (t *Table) OnAir(seat string) bool {
	return slices.ContainsFunc(t.Live(), func(p *Play) bool { return p.Seat == seat && p.Copy() != nil && !p.Finished() })
}

// HasAired reports whether an audience has had a play that far.
func (t *Table) HasAired(recorded *pb.Recorded, to base.Audience) bool {
	var id [32]byte
	copy(id[:], recorded.Play)
	p := t.Get(id)
	if p == nil || p.Finished() {
		return true
	}
	starting, c := p.starting.Load(), p.Copy()
	if c == nil {
		return !starting
	}
	reaches := func(n uint64) bool {
		return n >= recorded.Block && uint64(c.TimeOf(n).Milliseconds()) >= recorded.TimeMs
	}
	if to == base.Casters {
		castable := c.Castable()
		return reaches(castable) || c.OverFor(castable, c.Terms.CasterDelay())
	}
	_, _, released := c.Progress()
	return reaches(released)
}

// Busy returns the channels with a round that spectators have yet to see the end of.
func (t *Table) Busy() map[string]bool {
	m, busy := t.match, map[string]bool{}
	for _, p := range t.Live() {
		channel := m.Terms.Channel(p.Seat)
		round, _ := m.Programme.Find(channel, int(p.Number()))
		if (p.Copy() != nil || p.Fact() != nil) && !p.Finished() || p.HasMore() || p.Number() != 0 && round.GetEnd() == nil {
			busy[channel] = true
		}
	}
	for _, l := range m.Programme.OnAir() {
		busy[m.Terms.Channel(l.Seat)] = true
	}
	return busy
}
