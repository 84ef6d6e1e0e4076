package host

import (
	"crypto/ed25519"
	"encoding/binary"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A player does not read the match log, so the host signs each number that it gives one.
// The player shows these grants with its next plays, and a host that was restored from an
// older backup learns from them which numbers are used.

func grantPart(match [16]byte, g *pb.Grant) []byte {
	return slices.Concat([]byte("delaycast/1/grant"), match[:], binary.BigEndian.AppendUint32(nil, g.Round), g.Play, []byte(g.Seat))
}

func (m *Match) grant(play *blocks.Play, round uint32) *pb.Grant {
	g := &pb.Grant{Seat: play.Seat, Round: round, Play: play.ID[:]}
	g.Signature = ed25519.Sign(m.host.Key, grantPart(m.terms.ID, g))
	return g
}

// takeUpGrants gives plays the numbers that they had before a restore, unless those have
// been given away since. The caller holds m.mu.
func (m *Match) takeUpGrants(grants []*pb.Grant) {
	for _, g := range grants[:min(len(grants), 2)] {
		if len(g.Play) != 32 || g.Round == 0 || g.Round > ticket.MaxPlays {
			continue
		}
		r := m.playOf([32]byte(g.Play))
		if r != nil && r.number != 0 || !ed25519.Verify(m.host.Public(), grantPart(m.terms.ID, g), g.Signature) {
			continue
		}
		if slices.ContainsFunc(m.playsAt(m.terms.Channel(g.Seat), g.Round), func(other *hostPlay) bool { return !m.terms.SameGame || !other.takenUp }) {
			continue
		}
		if r == nil {
			r = &hostPlay{id: [32]byte(g.Play), seat: g.Seat}
			m.addPlay(r)
		}
		if r.number, r.takenUp, r.joining = g.Round, true, nil; m.terms.SameGame {
			m.game(r.number)
		}
		if m.load(r) == nil {
			r.copy.listed(r.number, false)
		}
		if l, ok := m.programme.Find(r.seat, int(r.number)); ok && r.copy == nil {
			r.fact = l.RoundFact // it is listed as lost
		}
		m.sayRestored()
		m.report(m.save(m.log))
	}
}
