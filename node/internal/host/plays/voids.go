package plays

import (
	"bytes"
	"slices"

	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// VoidOf returns the organiser's word that a play's round is void, or nil. That goes by the plays
// that the round had, since a restore can change its number.
func (t *Table) VoidOf(p *Play) *pb.Void {
	voids := t.match.Store.Head().Voids
	if len(voids) == 0 || p.Number() == 0 {
		return nil
	}
	round := t.At(t.match.Terms.Channel(p.Seat), p.Number())
	for _, v := range voids {
		if slices.ContainsFunc(v.Plays, func(e *pb.PlayEntry) bool {
			return slices.ContainsFunc(round, func(q *Play) bool { return bytes.Equal(q.ID[:], e.Id) })
		}) {
			return v
		}
	}
	return nil
}

// VoidAt is [Table.VoidOf] for a round of a channel.
func (t *Table) VoidAt(channel string, number uint32) *pb.Void {
	if round := t.At(channel, number); len(round) > 0 {
		return t.VoidOf(round[0])
	}
	return nil
}

// markVoid gives a void round that state. Nothing of it is worth an alarm.
func (t *Table) markVoid(r status.Round) status.Round {
	if t.VoidAt(r.Seat, uint32(r.Number)) != nil {
		r.State, r.Problem, r.Recording = status.Void, "", nil
		for i := range r.Plays {
			r.Plays[i].Recording = nil
		}
	}
	return r
}
