package programme

import (
	"time"

	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// Status returns what anybody may know of the match, with the rounds as [Programme.Public] gives them.
func (p *Programme) Status(t ticket.Terms, cursor uint64, now time.Time, skew time.Duration) (status.Match, uint64) {
	match := status.Match{Name: t.Name, DelaySeconds: t.Delay.Seconds(), Deleted: p.Deleted(), Closed: p.Closed()}
	match.Rounds, cursor = p.Public(cursor, now, skew)
	match.Seats = p.Seats()
	for _, m := range p.Members() {
		match.Roster = append(match.Roster, status.Member{Kind: status.MemberKind(names.Line(m.Kind)), Name: m.Name, Left: m.Left, Muted: m.Muted, Since: m.Listed})
	}
	Bill(&match, t, p.Billing(), p.Players(), p.Voids())
	return match, cursor
}

// Public returns those of [Programme.Listings] that are rounds and can be shown without spoiling
// anything. A round is listed a lead before it airs, which would give away that the one before
// it is about to end. The host's clock is skew ahead of ours, which says now.
func (p *Programme) Public(cursor uint64, now time.Time, skew time.Duration) ([]status.Round, uint64) {
	listings, next := p.Listings(cursor)
	rounds := []status.Round{}
	for _, l := range listings {
		if len(l.Play) > 0 || p.IsVoid(l.Seat, int(l.Number)) {
			continue
		}
		if r := describeAt(l.RoundFact, now, skew); r.State != status.Countdown || !p.FollowsLive(r.Seat, r.Number) {
			rounds = append(rounds, r)
		}
	}
	return rounds, next
}

func describeAt(f *pb.RoundFact, now time.Time, skew time.Duration) status.Round {
	r := DescribeRound(f)
	if r.Airs = r.Airs.Add(-skew); r.State == status.OnAir && r.Airs.After(now) {
		r.State = status.Countdown
	}
	return r
}

// DescribeRound says what a round's fact means. Until it has ended, it counts as on the air.
func DescribeRound(f *pb.RoundFact) status.Round {
	r := status.Round{Seat: f.Seat, Number: int(f.Number), State: status.OnAir, Airs: time.UnixMilli(f.AirsUnixMs)}
	if f.Conflict != 0 {
		r.Problem = ConflictProblem(f.Conflict)
	}
	if f.End != nil {
		if r.State, r.Problem = status.Whole, names.Line(f.End.Problem); r.Problem != "" {
			r.State = status.Incomplete
		}
	}
	return r
}
