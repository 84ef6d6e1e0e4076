package programme

import (
	"cmp"
	"encoding/hex"
	"maps"
	"math"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Pairing is what a tournament's log says of one of its matches.
type Pairing struct {
	*pb.Pairing
	Terms ticket.Terms
}

func pairingKey(match []byte) string { return pairingPrefix + hex.EncodeToString(match) }

// PairingFact returns the fact that lists a match.
func PairingFact(p *pb.Pairing) gossip.Fact {
	return gossip.Fact{Key: pairingKey(p.Terms.Id), Value: pb.Marshal(p)}
}

func readPairing(f gossip.Fact) (_ Pairing, ok bool) {
	p := Pairing{Pairing: &pb.Pairing{}}
	err := proto.Unmarshal(f.Value, p.Pairing)
	if err == nil {
		p.Terms, err = ticket.DecodeTerms(p.Pairing.Terms)
	}
	badName := func(name string) bool { return names.Check(name) != nil }
	return p, err == nil && p.Terms.InTournament() && !slices.ContainsFunc(slices.Concat(p.Match.GetSeats(), p.Players), badName)
}

// Over reports whether the match is closed and off the air, or deleted.
func (p Pairing) Over() bool { return p.GetMatch().GetClosed() }

// Pairing returns a match of the tournament, even one that is deleted.
func (p *Programme) Pairing(match [16]byte) (Pairing, bool) {
	p.lock()
	defer p.mu.Unlock()
	pairing, ok := p.pairings[pairingKey(match[:])]
	return pairing, ok
}

// Pairings returns the tournament's matches that are not deleted, oldest first.
func (p *Programme) Pairings() []Pairing {
	p.lock()
	defer p.mu.Unlock()
	all := slices.DeleteFunc(slices.Collect(maps.Values(p.pairings)), func(p Pairing) bool { return p.Match.GetDeleted() })
	slices.SortFunc(all, func(a, b Pairing) int {
		return cmp.Or(cmp.Compare(a.CreatedUnixMs, b.CreatedUnixMs), cmp.Compare(a.Terms.Name, b.Terms.Name))
	})
	return all
}

// AsPairing returns what a tournament's log is to say of the match, with a billing.
func (p *Programme) AsPairing(head *pb.MatchState, b *pb.Billing, now time.Time) *pb.Pairing {
	pairing := &pb.Pairing{Terms: head.Terms, CreatedUnixMs: head.CreatedUnixMs, Match: p.Match(), Billing: b, Players: p.Players()}
	rounds, _ := p.Public(math.MaxInt64, now, 0)
	for _, r := range rounds {
		pairing.Rounds = append(pairing.Rounds, &pb.RoundFact{Seat: r.Seat, Number: uint32(r.Number), AirsUnixMs: r.Airs.UnixMilli()})
	}
	for _, v := range p.Voids() {
		pairing.Voids = append(pairing.Voids, &pb.Void{Seat: v.Seat, Number: uint32(v.Number)})
	}
	return pairing
}

// Status is [Programme.Status] for a match that the node has not joined.
func (p Pairing) Status(now time.Time, skew time.Duration) status.Match {
	m := status.Match{
		Name: p.Terms.Name, DelaySeconds: p.Terms.Delay.Seconds(), Closed: p.Over(), Seats: append([]string{}, p.Match.GetSeats()...), Rounds: []status.Round{},
	}
	for _, f := range p.Rounds {
		r := describeAt(f, now, skew)
		r.Seat = names.Line(r.Seat)
		m.Rounds = append(m.Rounds, r)
	}
	Bill(&m, p.Terms, p.Billing, p.Players, VoidKeys(p.Voids))
	return m
}
