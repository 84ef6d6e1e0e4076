package programme

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is what the match log and an archive say of a same-game round.

func EncodeLegs(legs ...agree.Leg) []*pb.Leg {
	encoded := make([]*pb.Leg, len(legs))
	for i, l := range legs {
		encoded[i] = &pb.Leg{Play: l.Play[:], Offset: l.Offset, Digest: l.Digest[:], Block: l.Block, BlockOffset: l.BlockOffset, Left: l.Left, Proof: l.Proof}
	}
	return encoded
}

// DecodeLegs leaves a field of the wrong size to fail the check that it is for.
func DecodeLegs(encoded []*pb.Leg) []agree.Leg {
	legs := make([]agree.Leg, min(len(encoded), agree.MaxLegs))
	for i := range legs {
		l := encoded[i]
		legs[i] = agree.Leg{Offset: l.Offset, Digest: DigestOf(l.Digest), Block: max(l.Block, 1), BlockOffset: l.BlockOffset, Left: l.Left, Proof: l.Proof}
		copy(legs[i].Play[:], l.Play)
	}
	return legs
}

func DigestOf(b []byte) (d agree.Digest) {
	copy(d[:], b)
	return d
}

// DivergenceOf says where a play parts from its round, or returns "".
func DivergenceOf(game *pb.RoundFact, play [32]byte) string {
	for _, d := range game.GetDiverged() {
		if bytes.Equal(d.Play, play[:]) {
			return DescribeDivergence(d)
		}
	}
	return ""
}

func DescribeDivergence(d *pb.Divergence) string {
	how := "was outvoted"
	if d.Tie {
		how = "lost a tie"
	}
	return fmt.Sprintf("at byte %d of the game, in its block %d, where it %s", d.Offset, d.Block, how)
}

// Follows reports whether any stretch of a round comes from a play.
func Follows(game *pb.RoundFact, play [32]byte) bool {
	return slices.ContainsFunc(game.GetLegs(), func(l *pb.Leg) bool { return bytes.Equal(l.Play, play[:]) })
}

// FinalProblem says what is missing from a round that ends at f.
func FinalProblem(f *pb.Final) string {
	switch {
	case f.GetWhole():
		return ""
	case f.GetProblem() != "":
		return fmt.Sprintf("every seat stopped by byte %d, before the game ended: %s", f.Length, names.Line(f.Problem))
	}
	return fmt.Sprintf("it is cut short; missing: byte %d of the game to the end", f.GetLength())
}

// A RoundClock puts the records of several plays on one timeline: each play goes on
// from where the one before it stopped.
type RoundClock struct {
	play        [32]byte
	shift, Last time.Duration
}

func (c *RoundClock) Place(play [32]byte, at time.Duration) time.Duration {
	if c.play != play && c.play != [32]byte{} {
		c.shift = c.Last - at
	}
	c.play, c.Last = play, max(c.Last, at+c.shift)
	return c.Last
}
