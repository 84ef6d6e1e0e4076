package player

import (
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestNewPlayCostsTheSameAmongManyJournals(t *testing.T) {
	const plays = 400
	listed, made := 0, 0 // the clock is read once for each listing
	cfg := config.Config{Dir: t.TempDir(), Machine: config.Machine{Now: func() time.Time { listed += made; return time.Time{} }}}
	processes := []*journalFolder{{cfg: cfg, seat: "0123abcd"}, {cfg: cfg, seat: "0123abcd"}}
	var last [32]byte
	for i := range plays {
		f := processes[0]
		if i < listedPerPlay {
			f = processes[i%2]
		}
		if f.previous() != last {
			t.Fatalf("play %d does not come after the one before", i)
		}
		last = [32]byte{1, byte(i), byte(i >> 8)}
		dir := f.path(f.add(last, ""))
		made++
		testkit.Check(t, os.MkdirAll(dir, 0o700))
		testkit.Check(t, os.WriteFile(filepath.Join(dir, "blocks"), nil, 0o600))
	}
	if listed > plays*listedPerPlay {
		t.Errorf("%d journals were listed for %d plays", listed, plays)
	}
}

func TestNewestGrantsOutliveThePlayer(t *testing.T) {
	dir := t.TempDir()
	first, play := &grants{dir: dir, bySeat: map[string][]grant{}}, func(n int) *blocks.Play { return &blocks.Play{ID: [32]byte{byte(n)}} }
	for n := 1; n <= 2*keptGrants; n++ {
		first.keep([16]byte{}, play(n), &pb.Grant{Round: uint32(n), Play: play(n).ID[:]})
	}
	for _, g := range []*grants{first, {dir: dir, bySeat: map[string][]grant{}}} {
		for n, want := range map[int][]uint32{keptGrants: {32}, keptGrants + 1: {17, 32}, 2 * keptGrants: {32}} {
			var rounds []uint32
			for _, shown := range g.toShow([16]byte{}, play(n)) {
				rounds = append(rounds, shown.Round)
			}
			if !slices.Equal(rounds, want) {
				t.Errorf("play %d shows the rounds %v, want %v", n, rounds, want)
			}
		}
	}
}
