package rounds

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/replica"
)

// orderWait is how long a play waits for its number when the one that its player
// recorded before it has not called yet.
const orderWait = 6 * time.Second

// number gives rounds their numbers, in order of start as far as that is known.
func (r *Rounds) number() {
	for again := true; again; { // one that came earlier may have waited for another
		again = slices.ContainsFunc(r.table.Live(), r.numberPlay)
	}
}

// numberPlay reports whether it has numbered or dropped a play.
func (r *Rounds) numberPlay(p *plays.Play) bool {
	m := r.match
	if p.Number() != 0 || p.Copy() == nil || r.waitsForNumber(p.Copy()) {
		return false
	}
	var shared uint32
	if m.Terms.SameGame {
		var decided bool
		if shared, decided = r.joiner.Place(p); !decided {
			return false
		}
	}
	if shared == 0 && p.MustJoin { // it was let into a closed match, and is not one of its games
		p.Copy().Drop()
		r.table.Remove(p, &r.batch)
		_ = errors.Join(r.table.PutAway(p), os.RemoveAll(m.PlayDir(p.ID))) // at worst its files stay
		return true
	}
	r.table.SetNumber(p, cmp.Or(shared, r.table.Highest()[m.Terms.Channel(p.Seat)]+1))
	m.Logger.Info("A round has begun.", "seat", p.Seat, "round", p.Number())
	r.batch.Events.Private("recording", p.Seat, p.Number(), "%s has begun to record round %d.", p.Seat, p.Number())
	return true
}

// waitsForNumber reports whether the host may soon know better which number is next.
func (r *Rounds) waitsForNumber(c *replica.Copy) bool {
	if !r.match.Settled() && !c.Urgent() {
		return true
	}
	before := r.table.Get(c.Play.After)
	overtakes := c.Play.After != [32]byte{} && (before == nil || before.Number() == 0)
	// A tournament that has just started may place the earlier play only once it has settled.
	if m := r.match; overtakes && m.Terms.InTournament() && m.Uptime() < m.SettledAt+orderWait {
		return true
	}
	// Which plays overlap is told by their ages, which come with the first report.
	return c.Uptime()-c.LoadedAt < orderWait && (overtakes || c.Terms.SameGame && !c.WasHeard())
}
