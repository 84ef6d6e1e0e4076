package node

import (
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// maxLeft relays and chat members who have left stay in the roster.
const maxLeft = 64

// A MemberKind is what a [Member] is in a match for. Later versions may add others.
type MemberKind string

// The kinds of member.
const (
	SeatMember   MemberKind = "seat"
	CasterMember MemberKind = "caster"
	RelayMember  MemberKind = "relay"
	ChatMember   MemberKind = "chat"
)

// A Member is one entry of a match's roster. Everybody else is only counted, in
// [MatchStatus.Audience]. Whether a seat is connected is a passing state and a
// spoiler, so it is not here.
type Member struct {
	Kind  MemberKind `json:"kind"`
	Name  string     `json:"name"`
	Left  bool       `json:"left"`
	Muted bool       `json:"muted"`
	// Since is when that last changed, by the host's clock.
	Since time.Time `json:"since"`
}

// A member is what the match log says of one.
type member struct {
	*pb.MemberFact
	listed time.Time
}

func memberFact(who *pb.MemberFact) gossip.Fact {
	return gossip.Fact{Key: memberPrefix + who.Kind + "/" + who.Name, Value: marshal(who)}
}

func (p programme) member(kind MemberKind, name string) (member, bool) {
	if i := slices.IndexFunc(p.members, func(m member) bool { return m.Kind == string(kind) && names.Same(m.Name, name) }); i >= 0 {
		return p.members[i], true
	}
	return member{}, false
}

func (p programme) roster() []Member {
	var roster []Member
	for _, m := range p.members {
		roster = append(roster, Member{Kind: MemberKind(names.Line(m.Kind)), Name: m.Name, Left: m.Left, Muted: m.Muted, Since: m.listed})
	}
	return roster
}

// leave returns the facts that list members of one kind, which have left, and that forget
// those of the kind who did so longest ago. The muted are forgotten last, since leaving
// must not lift a mute. The caller holds m.mu.
func (m *Match) leave(leaving ...*pb.MemberFact) []gossip.Fact {
	gone := slices.DeleteFunc(slices.Clone(m.programme.members), func(other member) bool {
		return other.Kind != leaving[0].Kind || !other.Left ||
			slices.ContainsFunc(leaving, func(who *pb.MemberFact) bool { return who.Name == other.Name })
	})
	slices.SortFunc(gone, func(a, b member) int { return b.listed.Compare(a.listed) })
	newestFirst := slices.Clone(leaving)
	for _, old := range gone {
		newestFirst = append(newestFirst, old.MemberFact)
	}
	var facts []gossip.Fact
	kept := 0
	for _, muted := range []bool{true, false} {
		for i, who := range newestFirst {
			if who.Muted != muted {
				continue
			}
			if kept++; kept > maxLeft {
				facts = append(facts, gossip.Fact{Key: memberFact(who).Key})
			} else if i < len(leaving) {
				facts = append(facts, memberFact(who))
			}
		}
	}
	return facts
}
