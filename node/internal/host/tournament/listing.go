package tournament

import (
	"cmp"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/billing"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// List brings up to date what a tournament's log says of a match, once that spoils nothing. It
// returns the fact for casters, whose key is empty until it spoils nothing for them.
func List(t, m *base.Match) (forCasters gossip.Fact, _ error) {
	head := m.Store.Head()
	if m.Airing.HasAired(head.Awaits, base.Casters) {
		forCasters = programme.PairingFact(m.Programme.AsPairing(head, billing.ForCasters(m), m.Now()))
	}
	if len(head.Awaits) > 0 {
		return forCasters, nil
	}
	return forCasters, t.Writer.Update(func(b *store.Batch) error {
		pairing := m.Programme.AsPairing(head, m.Programme.Billing(), m.Now())
		listed, known := t.Programme.Pairing(m.Terms.ID)
		// A longer log is no news by itself. A shorter one has been restored, and nobody should wait for the rest.
		logHead := m.Net.Log().Head()
		if pairing.LogHead = min(listed.GetLogHead(), logHead); !proto.Equal(pairing, listed.Pairing) {
			pairing.LogHead = logHead
			b.Publish(programme.PairingFact(pairing))
		}
		if !known {
			b.Events.Public("match", m.Terms.Name, 0, "The match %s is open.", m.Terms.Name)
		}
		return nil
	})
}

// Unlist says that a match has been deleted, if the log has it. It returns the fact for casters.
func Unlist(t *base.Match, head *pb.MatchState) (gossip.Fact, error) {
	fact := programme.PairingFact(&pb.Pairing{Terms: head.Terms, Match: &pb.MatchFact{Closed: true, Deleted: true}})
	_, listed := t.Programme.Pairing([16]byte(head.Terms.Id))
	if !listed {
		return gossip.Fact{Key: fact.Key}, nil
	}
	var b store.Batch
	b.Publish(fact)
	return fact, t.Writer.Commit(&b)
}

// IsOver reports whether spectators have been told that every match is.
func (d Draw) IsOver(t *base.Match) bool {
	return !slices.ContainsFunc(d, func(match *pb.MatchState) bool {
		listed, _ := t.Programme.Pairing([16]byte(match.Terms.Id))
		return !listed.Over()
	})
}

// Recover returns the head of a match that the tournament's log lists and a restored host lacks.
// Its seats get their keys, and it gets its rounds back, once it runs.
func Recover(t *base.Match, listed programme.Pairing) *pb.MatchState {
	head := &pb.MatchState{
		Terms: listed.Pairing.Terms, Secret: t.Secret[:], CreatedUnixMs: listed.CreatedUnixMs, Billings: []*pb.BillingChange{{Billing: cmp.Or(listed.Billing, &pb.Billing{})}},
	}
	for _, name := range listed.Match.GetSeats() {
		head.Seats = append(head.Seats, &pb.Seat{Name: name, Key: ticket.NewSecret(), Removed: !slices.Contains(listed.Players, name)})
	}
	return head
}
