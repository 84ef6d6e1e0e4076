package player

import (
	"bytes"
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/statefile"
)

// keptGrants of a seat stay in its player's folder.
const keptGrants = 16

// grants keeps the round numbers that the host has signed, for a host that forgets them.
// Each play has its own file, since only the process that holds a journal delivers it.
type grants struct {
	dir string

	mu     sync.Mutex
	bySeat map[string][]grant // by rising round
}

type grant struct {
	*pb.Grant
	file string
}

// load returns the grants of a seat, whose folder it reads only once. The caller holds g.mu.
func (g *grants) load(seat string) []grant {
	kept, loaded := g.bySeat[seat]
	if !loaded {
		entries, _ := os.ReadDir(filepath.Join(g.dir, seat)) // there may be none yet
		for _, e := range entries {
			if found := (grant{&pb.Grant{}, filepath.Join(g.dir, seat, e.Name())}); statefile.Load(found.file, found.Grant) == nil {
				kept = append(kept, found)
			}
		}
		slices.SortFunc(kept, byRound)
		g.bySeat[seat] = kept
	}
	return kept
}

func byRound(a, b grant) int { return cmp.Compare(a.Round, b.Round) }

// toShow returns a play's own grant and the newest of its seat.
func (g *grants) toShow(match [16]byte, play *blocks.Play) (shown []*pb.Grant) {
	g.mu.Lock()
	defer g.mu.Unlock()
	kept := g.load(seatDigest(match, play.Seat))
	for i, k := range kept {
		if i == len(kept)-1 || bytes.Equal(k.Play, play.ID[:]) {
			shown = append(shown, k.Grant)
		}
	}
	return shown
}

// keep does its best: the play is safe without it.
func (g *grants) keep(match [16]byte, play *blocks.Play, signed *pb.Grant) {
	seat := seatDigest(match, play.Seat)
	fresh := grant{signed, filepath.Join(g.dir, seat, play.String())}
	g.mu.Lock()
	known := slices.ContainsFunc(g.load(seat), func(k grant) bool { return proto.Equal(k.Grant, signed) })
	g.mu.Unlock()
	if known || statefile.Save(fresh.file, signed) != nil {
		return
	}
	g.mu.Lock()
	kept := append(slices.DeleteFunc(g.bySeat[seat], func(k grant) bool { return k.file == fresh.file }), fresh)
	slices.SortFunc(kept, byRound)
	surplus := max(len(kept)-keptGrants, 0)
	g.bySeat[seat] = kept[surplus:]
	g.mu.Unlock()
	for _, old := range kept[:surplus] {
		_ = os.Remove(old.file) // or else the next player does
	}
}
