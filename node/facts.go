package node

import (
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
	matchKey    = "match"
	roundPrefix = "round/"
)

// A programme is what the match log says at one moment.
type programme struct {
	seats  []string
	closed bool
	rounds []listing // by seat, then by number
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
		switch {
		case f.Key == matchKey && proto.Unmarshal(f.Value, &match) == nil:
			p.seats, p.closed = slices.DeleteFunc(match.Seats, func(s string) bool { return names.Check(s) != nil }), match.Closed
		case strings.HasPrefix(f.Key, roundPrefix) && proto.Unmarshal(f.Value, &round) == nil && names.Check(round.Seat) == nil:
			p.rounds = append(p.rounds, listing{&round, f.Received})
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
	return gossip.Fact{Key: fmt.Sprint(roundPrefix, f.Seat, "/", f.Number), Value: marshal(f), Produced: produced}
}

// held returns the blocks that the host has of a round that is off the air.
func held(end *pb.RoundEnd) blocks.Set {
	set, _ := blocks.UnpackSet(end.GetHeld()) // the host signed it; at worst it is empty
	return set
}

func conflictProblem(block uint64) string {
	return fmt.Sprintf("the seat signed two different blocks numbered %d", block)
}
