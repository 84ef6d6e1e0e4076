package rounds

import (
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file gives the table the numbers that others know: the log, or a player's grants.

// adoptListed brings the plays in line with the whole log, and opens those that are not off the
// air. It is for a start or a restore.
func (r *Rounds) adoptListed() {
	listings, _ := r.draft.Listings(0)
	for _, l := range listings {
		p := r.table.Of(l)
		if p == nil {
			p = r.adoptPlay(l)
		}
		if p != nil && (p.Copy() == nil || len(l.Opening) > 0) {
			r.table.SetNumber(p, l.Number)
			p.SetFact(l.RoundFact)
		}
	}
	for _, p := range r.table.All() {
		// One that is listed as lost, and has a seed's hash, has been sent again since.
		if p.Finished() && (len(p.Fact().Opening) > 0 || p.SeedHash == [32]byte{}) {
			r.lookForRest(p)
			continue
		}
		r.table.Revive(p)
		if err := r.table.Open(p); err != nil && p.SeedHash != [32]byte{} {
			r.match.Logger.Warn("A play cannot be read; its player can send it again.", "seat", p.Seat, "round", p.Number(), "error", err)
		}
	}
	if r.match.Terms.SameGame {
		for number := range r.table.Highest()[""] {
			r.judge.Adopt(number + 1)
		}
	}
	r.head = nil
	clear(r.gapless)
	r.table.Prune()
}

// lookForRest leaves an incomplete play open if more of it has come, and has yet to air.
func (r *Rounds) lookForRest(p *plays.Play) {
	if p.Fact().End.Problem != "" && p.Copy() == nil && r.table.Open(p) == nil && !p.HasMore() {
		_ = r.table.PutAway(p) // it was only read
	}
}

// adoptPlay returns the entry of a listed play that has no number here, making one if
// need be. It returns nil if the listing is not of one play.
func (r *Rounds) adoptPlay(l programme.Listing) *plays.Play {
	play, err := blocks.ParsePlay(l.Opening)
	if err != nil {
		return nil
	}
	if r.table.Named([8]byte(play.ID[:8])) == nil {
		r.table.Add(&plays.Play{ID: play.ID, Seat: l.Seat, GameID: play.GameID, TakenUp: true})
	}
	return r.table.Get(play.ID)
}

// takeUpGrants gives plays the numbers that they had before a restore, unless those have
// been given away since.
func (r *Rounds) takeUpGrants(grants []*pb.Grant) {
	terms := r.match.Terms
	for _, g := range grants[:min(len(grants), 2)] {
		if len(g.Play) != 32 || g.Round == 0 || g.Round > ticket.MaxPlays {
			continue
		}
		p := r.table.Named([8]byte(g.Play[:8]))
		if p != nil && (p.Number() != 0 || p.ID != [32]byte(g.Play)) || !replica.Granted(r.match, g) ||
			slices.ContainsFunc(r.table.At(terms.Channel(g.Seat), g.Round), func(other *plays.Play) bool { return !terms.SameGame || !other.TakenUp }) {
			continue
		}
		if p == nil {
			p = &plays.Play{ID: [32]byte(g.Play), Seat: g.Seat}
			r.table.Add(p)
		}
		p.TakenUp = true
		r.table.SetNumber(p, g.Round)
		if l, ok := r.draft.Find(p.Seat, int(g.Round)); r.table.Open(p) != nil && ok {
			p.SetFact(l.RoundFact) // it is listed as lost
		}
		r.sayRestored()
	}
}

// listLost lists the rounds of which the host knows no more than that their numbers are
// used, so that nobody waits for them. Their players may still send them.
func (r *Rounds) listLost() {
	if !r.match.Settled() {
		return
	}
	for channel, top := range r.table.Highest() {
		for number := r.gapless[channel] + 1; number <= top; number++ {
			at := r.table.At(channel, number)
			l, listed := r.draft.Find(channel, int(number))
			if listed && l.End == nil || !listed && slices.ContainsFunc(at, func(p *plays.Play) bool { return p.Copy() != nil }) {
				break // that there is a next round is still news
			}
			if r.gapless[channel] = number; listed {
				continue
			}
			lost := &pb.RoundFact{Seat: channel, Number: number, End: programme.LostEnd()}
			if r.publish(lost, time.Time{}); len(at) > 0 && !r.match.Terms.SameGame {
				at[0].SetFact(lost)
			}
		}
	}
}
