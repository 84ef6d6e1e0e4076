package choice

import (
	"crypto/sha256"
	"fmt"
	"testing"

	"github.com/libp2p/go-libp2p/core/peer"
)

func TestUnionCountsAPeerOnce(t *testing.T) {
	tally := func(from, to int) Tally {
		var peers []peer.ID
		for i := from; i < to; i++ {
			id := sha256.Sum256(fmt.Append(nil, i))
			peers = append(peers, peer.ID(id[:]), peer.ID(id[:]))
		}
		return NewTally(peers)
	}
	for _, c := range []struct{ size, slack int }{{0, 0}, {3, 0}, {300, 0}, {30_000, 4500}} {
		if got := Union(tally(0, c.size*2/3), tally(c.size/3, c.size)); got < c.size-c.slack || got > c.size+c.slack {
			t.Errorf("two introducers count %d of %d", got, c.size)
		}
		if got := Union(tally(0, c.size)); got != c.size {
			t.Errorf("one introducer counts %d of %d", got, c.size)
		}
	}
}
