package programme

import (
	"fmt"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// VoidFact returns the fact that says that a round is void.
func VoidFact(round Key) gossip.Fact {
	return gossip.Fact{Key: fmt.Sprint(voidPrefix, round.Seat, "/", round.Number), Value: pb.Marshal(&pb.Void{Seat: round.Seat, Number: uint32(round.Number)})}
}

// VoidRoundFact is [RoundFact] for a void round. A viewer of the first release would wait for
// the keys of one that has ended, so it is told that there are no blocks.
func VoidRoundFact(f *pb.RoundFact) gossip.Fact {
	if f.End != nil {
		f = proto.CloneOf(f)
		f.End = &pb.RoundEnd{Problem: fault.ErrVoid.Error(), BeforeVoid: f.End}
	}
	return RoundFact(f)
}

func (p *Programme) applyVoid(f gossip.Fact) {
	p.voids = slices.DeleteFunc(slices.Clone(p.voids), func(round Key) bool { return VoidFact(round).Key == f.Key })
	if v := (&pb.Void{}); proto.Unmarshal(f.Value, v) == nil && v.Number > 0 && (v.Seat == "" || names.Check(v.Seat) == nil) {
		p.voids = append(p.voids, Key{v.Seat, int(v.Number)})
	}
}

// Voids returns the rounds that are void, in a list that must not be changed.
func (p *Programme) Voids() []Key {
	p.lock()
	defer p.mu.Unlock()
	return p.voids
}

// IsVoid reports whether a round is.
func (p *Programme) IsVoid(seat string, number int) bool {
	return slices.Contains(p.Voids(), Key{seat, number})
}

// FollowsLive reports whether the round before one is still to be seen.
func (p *Programme) FollowsLive(seat string, number int) bool {
	for number--; p.IsVoid(seat, number); number-- {
	}
	before, ok := p.Find(seat, number)
	return ok && before.End == nil
}

// gameOf returns which game of its match a round is, since void ones do not count.
func gameOf(r status.Round, voids []Key) int {
	game := r.Number
	for _, v := range voids {
		if v.Seat == r.Seat && v.Number < r.Number {
			game--
		}
	}
	return game
}

// VoidKeys returns the rounds that some voids name.
func VoidKeys(voids []*pb.Void) (rounds []Key) {
	for _, v := range voids {
		rounds = append(rounds, Key{v.Seat, int(v.Number)})
	}
	return rounds
}
