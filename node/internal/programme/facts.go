package programme

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// The keys of the match log that a programme reads.
const (
	MatchKey      = "match"
	BillingKey    = "billing"
	chatKey       = "chat"
	pairingPrefix = "match/"
	roundPrefix   = "round/"
	voidPrefix    = "void/"
	playPrefix    = "play/"
	memberPrefix  = "member/"
)

// A Listing is a round, or a play of a same-game round, that spectators have been told of.
type Listing struct {
	*pb.RoundFact
	// Listed is when the host last changed it, by the host's clock.
	Listed time.Time
}

// IsListing reports whether a key of the log is a listing's.
func IsListing(key string) bool {
	return strings.HasPrefix(key, roundPrefix) || strings.HasPrefix(key, playPrefix)
}

func readListing(f gossip.Fact) (Listing, bool) {
	l := Listing{&pb.RoundFact{}, f.Received}
	if len(f.Value) == 0 || proto.Unmarshal(f.Value, l.RoundFact) != nil {
		return l, false
	}
	if l.End = cmp.Or(l.End.GetBeforeVoid(), l.End); strings.HasPrefix(f.Key, playPrefix) {
		return l, len(l.Play) == 32 && names.Check(l.Seat) == nil
	}
	return l, len(l.Play) == 0 && (l.Seat == "" || names.Check(l.Seat) == nil)
}

// Key returns the seat and the number.
func (l Listing) Key() Key { return Key{l.Seat, int(l.Number)} }

// PlayID is for a play of a same-game round.
func (l Listing) PlayID() [32]byte { return [32]byte(l.Play) }

// RulesOut reports whether block n was sealed with a ticket that had been withdrawn.
func (l Listing) RulesOut(n uint64) bool { return l.End.GetWithdrawn() && !Stored(l.End).Has(n) }

// RoundKey returns the key under which the log has a round or a play.
func RoundKey(f *pb.RoundFact) string {
	if len(f.Play) > 0 {
		return fmt.Sprintf("%s%s/%x", playPrefix, f.Seat, f.Play[:8])
	}
	return fmt.Sprint(roundPrefix, f.Seat, "/", f.Number)
}

// RoundFact returns the fact that lists a round or a play.
func RoundFact(f *pb.RoundFact) gossip.Fact {
	return gossip.Fact{Key: RoundKey(f), Value: pb.Marshal(f)}
}

// Stored returns the blocks that the host has of a round that is off the air.
func Stored(end *pb.RoundEnd) blocks.Set {
	set, _ := blocks.UnpackSet(end.GetHeld()) // the host signed it; at worst it is empty
	return set
}

// Aired returns the blocks that a round had when it went off the air.
func Aired(end *pb.RoundEnd) blocks.Set { return Stored(cmp.Or(end.GetBeforeLoss(), end)) }

// LostEnd ends a round of which the host has nothing.
func LostEnd() *pb.RoundEnd { return &pb.RoundEnd{Problem: LostProblem + "; missing: all of it"} }

// EarlySeats are seats that have come or gone, of which the log has not been told.
type EarlySeats struct {
	Members []*pb.MemberFact
	// Order is the match's seats with those.
	Order []string
}
