package replica

import (
	"crypto/ed25519"
	"encoding/binary"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A player does not read the match log, so the host signs each number that it gives one.
// The player shows these grants with its next plays, and a host that was restored from an
// older backup learns from them which numbers are used.

func grant(m *base.Match, play *blocks.Play, round uint32) *pb.Grant {
	g := &pb.Grant{Seat: play.Seat, Round: round, Play: play.ID[:]}
	g.Signature = ed25519.Sign(m.Key, grantPart(m.Terms.ID, g))
	return g
}

// Granted reports whether the host has signed a grant.
func Granted(m *base.Match, g *pb.Grant) bool {
	return ed25519.Verify(m.HostKey(), grantPart(m.Terms.ID, g), g.Signature)
}

func grantPart(match [16]byte, g *pb.Grant) []byte {
	return slices.Concat([]byte("delaycast/1/grant"), match[:], binary.BigEndian.AppendUint32(nil, g.Round), g.Play, []byte(g.Seat))
}
