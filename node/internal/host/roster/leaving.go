package roster

import (
	"errors"
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// maxLeft relays and chat members who have left stay in the roster.
const maxLeft = 64

// Leave returns the facts that list members of one kind, which have left, and that forget
// those of the kind who did so longest ago. The muted are forgotten last, since leaving
// must not lift a mute.
func Leave(p *programme.Programme, leaving ...*pb.MemberFact) []gossip.Fact {
	gone := slices.DeleteFunc(p.Members(), func(other programme.Entry) bool {
		return other.Kind != leaving[0].Kind || !other.Left ||
			slices.ContainsFunc(leaving, func(who *pb.MemberFact) bool { return who.Name == other.Name })
	})
	slices.SortFunc(gone, func(a, b programme.Entry) int { return b.Listed.Compare(a.Listed) })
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
				facts = append(facts, gossip.Fact{Key: programme.MemberFact(who).Key})
			} else if i < len(leaving) {
				facts = append(facts, programme.MemberFact(who))
			}
		}
	}
	return facts
}

// Refuse tells a caller why a commit on its behalf has failed.
func Refuse(l *gossip.Line, err error) {
	if refusal, ok := errors.AsType[*gossip.Refusal](err); ok {
		l.Refuse(refusal.Final, refusal.Reason)
	} else {
		l.Refuse(false, "it cannot write to its disk")
	}
}
