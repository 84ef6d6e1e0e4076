package player

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

// keptGrants of a seat stay in its player's folder.
const keptGrants = 16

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
	last := grants[max(len(grants)-1, 0):]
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
