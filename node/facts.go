package node

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// The keys of the match log. Any other is ignored.
const (
	matchKey     = "match"
	roundPrefix  = "round/"
	playPrefix   = "play/"
	memberPrefix = "member/"
)

// A programme is what the match log says at one moment.
type programme struct {
	seats []string
	// closed is set with deleted.
	closed, deleted bool
	rounds          []listing // by seat, then by number
	// plays are those of a same-game match, whose rounds have no seat.
	plays   []listing
	members []member // in order of key
}

// A listing is a round that spectators have been told of.
type listing struct {
	*pb.RoundFact
	// listed is when the host last changed it, by the host's clock.
	listed time.Time
}

func readProgramme(facts []gossip.Fact) programme {
	var p programme
	for _, f := range facts {
		var match pb.MatchFact
		var round pb.RoundFact
		var who pb.MemberFact
		switch {
		case f.Key == matchKey && proto.Unmarshal(f.Value, &match) == nil:
			p.seats, p.closed = slices.DeleteFunc(match.Seats, func(s string) bool { return names.Check(s) != nil }), match.Closed
			p.deleted = match.Deleted
		case strings.HasPrefix(f.Key, memberPrefix) && proto.Unmarshal(f.Value, &who) == nil && names.Check(who.Name) == nil:
			p.members = append(p.members, member{&who, f.Received})
		case strings.HasPrefix(f.Key, roundPrefix) && proto.Unmarshal(f.Value, &round) == nil && (round.Seat == "" || names.Check(round.Seat) == nil):
			p.rounds = append(p.rounds, listing{&round, f.Received})
		case strings.HasPrefix(f.Key, playPrefix) && proto.Unmarshal(f.Value, &round) == nil && len(round.Play) == 32 && names.Check(round.Seat) == nil:
			p.plays = append(p.plays, listing{&round, f.Received})
		}
	}
	slices.SortFunc(p.rounds, func(a, b listing) int {
		return cmp.Or(cmp.Compare(a.Seat, b.Seat), cmp.Compare(a.Number, b.Number))
	})
	return p
}

func (p programme) find(seat string, number int) (listing, bool) {
	i, ok := slices.BinarySearchFunc(p.rounds, number, func(l listing, number int) int {
		return cmp.Or(cmp.Compare(l.Seat, seat), cmp.Compare(int(l.Number), number))
	})
	if !ok {
		return listing{}, false
	}
	return p.rounds[i], true
}

func (l listing) playID() [32]byte { return [32]byte(l.Play) }

// rulesOut reports whether block n was sealed with a ticket that had been withdrawn.
func (l listing) rulesOut(n uint64) bool { return l.End.GetWithdrawn() && !held(l.End).Has(n) }

// playsOf returns the plays of a same-game round, in order of seat.
func (p programme) playsOf(number int) []listing {
	return slices.DeleteFunc(slices.Clone(p.plays), func(l listing) bool { return int(l.Number) != number })
}

// recordings returns every listing that is of one play.
func (p programme) recordings() []listing {
	return slices.DeleteFunc(slices.Concat(p.rounds, p.plays), func(l listing) bool { return len(l.Opening) == 0 })
}

// refresh returns what is now said of the play that l is of. After a restore, that may
// be under another number.
func (p programme) refresh(l listing) (listing, bool) {
	if now, ok := p.find(l.Seat, int(l.Number)); ok && bytes.Equal(now.Opening, l.Opening) {
		return now, true
	}
	all := p.rounds
	if len(l.Play) > 0 {
		all = p.plays
	}
	if i := slices.IndexFunc(all, func(now listing) bool { return bytes.Equal(now.Opening, l.Opening) }); i >= 0 {
		return all[i], true
	}
	return listing{}, false
}

// current returns the seat's round that is on the air, else the next to come, or
// the first if no more will come.
func (p programme) current(seat string) int {
	for number := 1; ; number++ {
		switch l, ok := p.find(seat, number); {
		case !ok && p.closed:
			return 1
		case !ok || l.End == nil:
			return number
		}
	}
}

// status returns what anybody may know of the match.
func (p programme) status(t terms, now time.Time, skew time.Duration) MatchStatus {
	return MatchStatus{
		Name: t.name, DelaySeconds: t.delay.Seconds(), Seats: append([]string{}, p.seats...),
		Roster: p.roster(), Closed: p.closed, Deleted: p.deleted, Rounds: p.public(now, skew),
	}
}

// public returns the rounds that can be shown without spoiling anything. A round
// is listed a lead before it airs, which would give away that the one before it
// is about to end. The host's clock is skew ahead of ours, which says now.
func (p programme) public(now time.Time, skew time.Duration) []Round {
	rounds := []Round{}
	for i, l := range p.rounds {
		r := describeRound(l.RoundFact)
		if r.Airs = r.Airs.Add(-skew); r.State == OnAir && r.Airs.After(now) {
			r.State = Countdown
			if i > 0 && p.rounds[i-1].Seat == l.Seat && p.rounds[i-1].End == nil {
				continue
			}
		}
		rounds = append(rounds, r)
	}
	return rounds
}

func describeRound(f *pb.RoundFact) Round {
	r := Round{Seat: f.Seat, Number: int(f.Number), State: OnAir, Airs: time.UnixMilli(f.AirsUnixMs)}
	if f.Conflict != 0 {
		r.Problem = conflictProblem(f.Conflict)
	}
	if f.End != nil {
		if r.State, r.Problem = Whole, names.Line(f.End.Problem); r.Problem != "" {
			r.State = Incomplete
		}
	}
	return r
}

func roundFact(f *pb.RoundFact, produced time.Time) gossip.Fact {
	key := fmt.Sprint(roundPrefix, f.Seat, "/", f.Number)
	if len(f.Play) > 0 {
		key = fmt.Sprintf("%s%s/%x", playPrefix, f.Seat, f.Play[:8])
	}
	return gossip.Fact{Key: key, Value: marshal(f), Produced: produced}
}

// held returns the blocks that the host has of a round that is off the air.
func held(end *pb.RoundEnd) blocks.Set {
	set, _ := blocks.UnpackSet(end.GetHeld()) // the host signed it; at worst it is empty
	return set
}

func conflictProblem(block uint64) string {
	return fmt.Sprintf("the seat signed two different blocks numbered %d", block)
}
