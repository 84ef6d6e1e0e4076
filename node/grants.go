package node

import (
	"cmp"
	"crypto/ed25519"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

// A player does not read the match log, so the host signs each number that it gives one.
// The player shows these grants with its next plays, and a host that was restored from an
// older backup learns from them which numbers are used.

// keptGrants of a seat stay in its player's folder.
const keptGrants = 16

func grantPart(match [16]byte, g *pb.Grant) []byte {
	return slices.Concat([]byte("delaycast/1/grant"), match[:], binary.BigEndian.AppendUint32(nil, g.Round), g.Play, []byte(g.Seat))
}

func (m *Match) grant(play *blocks.Play, round uint32) *pb.Grant {
	g := &pb.Grant{Seat: play.Seat, Round: round, Play: play.ID[:]}
	g.Signature = ed25519.Sign(m.host.key, grantPart(m.terms.id, g))
	return g
}

// takeUpGrants gives plays the numbers that they had before a restore, unless those have
// been given away since. The caller holds m.mu.
func (m *Match) takeUpGrants(grants []*pb.Grant) {
	for _, g := range grants[:min(len(grants), 2)] {
		if len(g.Play) != 32 || g.Round == 0 || g.Round > maxPlays {
			continue
		}
		r := m.playOf([32]byte(g.Play))
		if r != nil && r.number != 0 || !ed25519.Verify(m.host.public(), grantPart(m.terms.id, g), g.Signature) {
			continue
		}
		if slices.ContainsFunc(m.playsAt(m.terms.channel(g.Seat), g.Round), func(other *hostPlay) bool { return !m.terms.sameGame || !other.takenUp }) {
			continue
		}
		if r == nil {
			r = &hostPlay{id: [32]byte(g.Play), seat: g.Seat}
			m.addPlay(r)
		}
		if r.number, r.takenUp, r.joining = g.Round, true, nil; m.terms.sameGame {
			m.game(r.number)
		}
		if m.load(r) == nil {
			r.copy.listed(r.number, false)
		}
		if l, ok := m.programme.find(r.seat, int(r.number)); ok && r.copy == nil {
			r.fact = l.RoundFact // it is listed as lost
		}
		m.sayRestored()
		m.report(m.save(m.log))
	}
}

func (p *Player) grantsDir(play *blocks.Play) string {
	seat := sha256.Sum256(append(play.Match[:], play.Seat...))
	return filepath.Join(p.cfg.Dir, "grants", fmt.Sprintf("%x", seat[:8]))
}

// grants returns those of a play's seat, by rising round, and their files.
func (p *Player) grants(play *blocks.Play) (grants []*pb.Grant, files map[*pb.Grant]string) {
	entries, _ := os.ReadDir(p.grantsDir(play)) // there may be none yet
	files = map[*pb.Grant]string{}
	for _, e := range entries {
		if g, path := (&pb.Grant{}), filepath.Join(p.grantsDir(play), e.Name()); statefile.Load(path, g) == nil {
			grants, files[g] = append(grants, g), path
		}
	}
	slices.SortFunc(grants, func(a, b *pb.Grant) int { return cmp.Compare(a.Round, b.Round) })
	return grants, files
}

// grantsFor returns a play's own grant and the newest of its seat.
func (p *Player) grantsFor(play *blocks.Play) []*pb.Grant {
	grants, _ := p.grants(play)
	last := newest(grants, 1)
	return slices.Concat(slices.DeleteFunc(slices.Clone(grants), func(g *pb.Grant) bool {
		return g == last[0] || string(g.Play) != string(play.ID[:])
	}), last)
}

// keepGrant does its best: the play is safe without it. Each play has its own file, since
// only the process that holds a journal delivers it.
func (p *Player) keepGrant(play *blocks.Play, g *pb.Grant) {
	if statefile.Save(filepath.Join(p.grantsDir(play), play.String()), g) != nil {
		return
	}
	grants, files := p.grants(play)
	for _, old := range grants[:max(len(grants)-keptGrants, 0)] {
		_ = os.Remove(files[old]) // or else the next grant does
	}
}
