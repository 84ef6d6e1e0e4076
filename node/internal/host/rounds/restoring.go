package rounds

import (
	"bytes"
	"cmp"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is what a host does when it finds that it was restored from an older backup.
// It learns of the rounds that it has forgotten from a peer's log or its own archives, so that
// their numbers go on meaning those games.

// rivalRest is the least time between two take-ups of a running copy's log, which
// would otherwise answer each with one of its own.
const rivalRest = time.Minute

func (r *Rounds) sayRestored() {
	if r.restored {
		return
	}
	r.restored = true
	r.match.Events.SkipAhead()
	const text = "The host's folder is older than what it had told others, as after a restore. It has taken up what they hold. " +
		"Check the seats, if any was added, removed or reissued since the backup."
	r.match.Logger.Warn(text)
	r.match.Events.Private("restored", "", 0, text)
}

// takeUpBranch goes on from what a peer holds of the log, if that is more than the host has.
func (r *Rounds) takeUpBranch() error {
	branch, now := r.match.Net.Log().Branch(), r.match.Uptime()
	switch {
	case branch == nil:
		return nil
	case branch.Rival:
		if r.hooks.MetTwin(); now < r.rivalAt {
			return nil
		}
		r.rivalAt = now + rivalRest
	default:
		r.sayRestored()
	}
	return r.takeUp(branch, branch.Facts)
}

// TakeUpArchives lists the rounds whose archives are newer than the state, as when a
// backup has been copied over the folder. It is called before [Rounds.Run].
func (r *Rounds) TakeUpArchives() {
	known := map[string]bool{}
	for _, p := range r.table.All() {
		for _, path := range r.table.Archives(p) {
			known[path] = true
		}
	}
	var facts []gossip.Fact
	for _, path := range slices.DeleteFunc(archives.List(r.match), func(path string) bool { return known[path] }) {
		for _, round := range archives.Facts(r.match, path) {
			if len(r.table.At(r.match.Terms.Channel(round.Seat), round.Number)) == 0 { // a copy under another name says nothing new
				facts = append(facts, programme.RoundFact(round))
			}
		}
	}
	if len(facts) > 0 {
		r.sayRestored()
		_ = r.takeUp(nil, facts) // or else the next start does
	}
}

// A takeUp is the changes that another log calls for.
type takeUp struct {
	facts []gossip.Fact
	// moves are new numbers for plays that had been given one of the other log's.
	moves map[*plays.Play]uint32
	// overtaken plays have ended beyond the backup.
	overtaken []*plays.Play
	// Of same-game rounds, those replaced are the other log's now, and those amended have its legs.
	replaced, amended []uint32
}

// takeUp adds to the log what facts say and it does not. A round that has been given the
// number of one of theirs moves to a new number: whoever has theirs would skip it.
func (r *Rounds) takeUp(branch *gossip.Branch, facts []gossip.Fact) error {
	if err := r.commit(); err != nil {
		return err
	}
	m, theirs := r.match, programme.Read(facts)
	t := r.compareLogs(theirs)
	err := m.Writer.Update(func(b *store.Batch) error {
		b.Branch = branch
		b.Publish(newerFacts(m.Net.Log(), facts)...)
		b.Publish(t.facts...)
		for p, number := range t.moves {
			p.Write(b, number)
		}
		r.roster.TakeUp(theirs, b)
		return nil
	})
	if err != nil {
		return err
	}
	r.draft.Apply(t.facts)
	for _, p := range t.overtaken {
		p.TakenUp = true
		r.table.Changed(p)
	}
	for p := range t.moves { // while each still has its place among the others
		for _, path := range r.table.Archives(p) {
			archives.Clear(m, path, p.ID)
		}
	}
	for p, number := range t.moves {
		r.move(p, number)
	}
	for _, number := range slices.Concat(t.replaced, t.amended) {
		r.judge.Forget(number)
	}
	r.adoptListed()
	for _, p := range r.table.Live() {
		if p.Copy() != nil && p.Fact() != nil {
			if l, ok := theirs.Refresh(programme.Listing{RoundFact: p.Fact()}); ok {
				p.Copy().Aired(l.End)
			}
		}
	}
	r.checkAt = m.Uptime() + resendTime
	r.hooks.Restored(t.replaced)
	return cmp.Or(r.takeUpVoids(), r.commit())
}

func (r *Rounds) compareLogs(theirs *programme.Programme) *takeUp {
	t, last := &takeUp{moves: map[*plays.Play]uint32{}}, r.table.Highest()
	rounds, _ := theirs.Listings(0)
	rounds = slices.DeleteFunc(rounds, func(l programme.Listing) bool { return len(l.Play) > 0 })
	for _, round := range rounds {
		last[round.Seat] = max(last[round.Seat], round.Number)
	}
	for _, round := range rounds {
		if len(round.Opening)+len(round.Legs) == 0 || round.Number == 0 || round.Number > ticket.MaxPlays {
			continue
		}
		theirPlays := []programme.Listing{round}
		if r.match.Terms.SameGame {
			theirPlays = theirs.PlaysOf(int(round.Number))
		}
		taken, displaced := r.compareRound(t, round, theirPlays)
		if len(displaced) > 0 {
			last[round.Seat]++
			t.facts, t.replaced = append(t.facts, gossip.Fact{Key: programme.RoundKey(round.RoundFact)}), append(t.replaced, round.Number)
		}
		for _, p := range displaced {
			if t.moves[p] = last[round.Seat]; p.Fact() != nil {
				t.facts = append(t.facts, gossip.Fact{Key: programme.RoundKey(p.Fact())})
			}
		}
		for _, l := range taken {
			f := programme.RoundFact(l.RoundFact)
			f.Received = l.Listed
			t.facts = append(t.facts, f)
		}
	}
	return t
}

// compareRound returns what is to be listed of a round and its plays, and the host's own
// plays that stand in its way.
func (r *Rounds) compareRound(t *takeUp, round programme.Listing, theirs []programme.Listing) (taken []programme.Listing, displaced []*plays.Play) {
	ours, same, elsewhere, overtaken := r.table.At(round.Seat, round.Number), false, false, false
	for _, l := range theirs {
		play, err := blocks.ParsePlay(l.Opening)
		if err != nil {
			continue
		}
		p := r.table.Get(play.ID)
		switch {
		case p != nil && p.Number() != 0 && p.Number() != round.Number:
			elsewhere = true
		case p == nil || len(p.Fact().GetOpening()) == 0:
			taken = append(taken, l)
		case endedBeyond(p, l.End): // the backup is from the middle of the round
			taken, overtaken, t.overtaken = append(taken, l), true, append(t.overtaken, p)
		}
		same = same || slices.Contains(ours, p)
	}
	if !same {
		displaced = ours
	}
	switch own := r.game(round.Number); {
	case elsewhere && !same: // it has been sent again, and is not to air a third time
		return nil, displaced
	case !r.match.Terms.SameGame:
	case !same || len(own.GetLegs()) == 0:
		taken = append(taken, round)
	case overtaken && round.End != nil && round.Final.GetWhole() && !own.Final.GetWhole():
		taken, t.replaced = append(taken, round), append(t.replaced, round.Number)
	case own.End == nil && len(own.Legs) < len(round.Legs): // viewers have taken those
		own = proto.CloneOf(own)
		own.Legs, own.Diverged, own.Final = round.Legs, round.Diverged, nil
		taken, t.amended = append(taken, programme.Listing{RoundFact: own}), append(t.amended, round.Number)
	}
	return taken, displaced
}

// endedBeyond reports whether a play has ended whole, with blocks that the host never had.
func endedBeyond(p *plays.Play, end *pb.RoundEnd) bool {
	had := programme.Aired(p.Fact().End)
	if c := p.Copy(); c != nil {
		had = had.Union(c.Store.Have())
	}
	return end != nil && cmp.Or(end.BeforeLoss, end).Problem == "" && !programme.Aired(end).Minus(had).Empty()
}

// move starts a play's listing again, under another number.
func (r *Rounds) move(p *plays.Play, number uint32) {
	m, was := r.match, p.Number()
	p.SetFact(nil)
	r.table.SetNumber(p, number)
	m.Logger.Warn("A round's number had been given to another game before the restore, so it has a new one.", "seat", p.Seat, "round", number, "was", was)
	m.Events.Private("renumbered", p.Seat, number, "The play of %s that was round %d is now round %d.", p.Seat, was, number)
}

// newerFacts returns those that are of no round, and later than the log's word on their keys.
func newerFacts(log *gossip.Log, facts []gossip.Fact) []gossip.Fact {
	all, _, _ := log.Changes(0)
	ours := map[string]gossip.Fact{}
	for _, f := range all {
		ours[f.Key] = f
	}
	return slices.DeleteFunc(slices.Clone(facts), func(f gossip.Fact) bool {
		own := ours[f.Key]
		return f.Key == programme.MatchKey || f.Key == assets.Key || programme.IsListing(f.Key) ||
			len(own.Value) > 0 && (bytes.Equal(own.Value, f.Value) || !f.Received.After(own.Received))
	})
}
