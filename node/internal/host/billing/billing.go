package billing

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// maxPending changes wait to be told. Beyond that a change replaces the last, which errs late.
const maxPending = 32

// Latest returns what the organiser has said last, or nil.
func Latest(head *pb.MatchState) *pb.Billing {
	if len(head.Billings) == 0 {
		return nil
	}
	return head.Billings[len(head.Billings)-1].Billing
}

// Change stores what edit makes of the latest billing, with an event if that is news.
func Change(m *base.Match, kind string, edit func(*pb.Billing) (words string)) error {
	return m.Writer.Update(func(b *store.Batch) error {
		awaits, known := m.Airing.Unaired()
		if !known {
			return fault.ErrClosed
		}
		head := proto.CloneOf(m.Store.Head())
		if len(head.Billings) == 0 {
			head.Billings = []*pb.BillingChange{{Billing: &pb.Billing{}}}
		}
		changed := proto.CloneOf(Latest(head))
		if words := edit(changed); !proto.Equal(changed, Latest(head)) {
			head.Billings = append(head.Billings[:min(len(head.Billings), maxPending)], &pb.BillingChange{Billing: changed, Awaits: awaits})
			b.Head = head
			b.Events.Private(kind, "", 0, "%s", words)
		}
		return nil
	})
}

// aired returns the index of the last change that an audience may know.
func aired(m *base.Match, changes []*pb.BillingChange, to base.Audience) (i int) {
	for i+1 < len(changes) && m.Airing.HasAired(changes[i+1].Awaits, to) {
		i++
	}
	return i
}

// ForCasters returns the billing as of the casters' delay, or nil.
func ForCasters(m *base.Match) *pb.Billing {
	changes := m.Store.Head().Billings
	if len(changes) == 0 {
		return nil
	}
	return changes[aired(m, changes, base.Casters)].Billing
}

// Publish brings the log up to date.
func Publish(m *base.Match) error {
	return m.Writer.Update(func(b *store.Batch) error {
		head, told := m.Store.Head(), m.Programme.Billing()
		if len(head.Billings) == 0 {
			return nil
		}
		i := aired(m, head.Billings, base.Spectators)
		if i > 0 {
			b.Head = proto.CloneOf(head)
			b.Head.Billings = b.Head.Billings[i:]
			b.Head.Billings[0].Awaits = nil
		}
		due := head.Billings[i].Billing
		if !bytes.Equal(pb.Marshal(due), pb.Marshal(told)) {
			b.Publish(programme.BillingFact(due))
		}
		if due.GetScore() != told.GetScore() && due.GetScore() != "" {
			b.Events.Public("score", "", 0, "The score of %s is %s.", m.Terms.Name, due.Score)
		}
		return nil
	})
}

// TakeUp has a restored host go on from what the newer log says.
func TakeUp(m *base.Match) error {
	return m.Writer.Update(func(b *store.Batch) error {
		if told := m.Programme.Billing(); told != nil {
			b.Head = proto.CloneOf(m.Store.Head())
			pending := slices.DeleteFunc(b.Head.Billings, func(c *pb.BillingChange) bool { return len(c.Awaits) == 0 })
			b.Head.Billings = append([]*pb.BillingChange{{Billing: told}}, pending...)
		}
		return nil
	})
}
