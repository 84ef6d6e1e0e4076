package choice

import (
	"hash/crc32"
	"math"
	"slices"

	"github.com/libp2p/go-libp2p/core/peer"
)

// TallySize is how many peers a [Tally] names. Up to that many are counted exactly, and
// more to within about 6%.
const TallySize = 256

// A Tally stands for a set of peers, so that sets which overlap can be counted together.
type Tally struct {
	Count int
	// Lowest holds the lowest of the peers' CRC-32s, in rising order.
	Lowest []uint32
}

// NewTally returns the tally of some peers, of which a repeated one counts once.
func NewTally(peers []peer.ID) Tally {
	sums := make([]uint32, len(peers))
	for i, id := range peers {
		sums[i] = crc32.ChecksumIEEE([]byte(id))
	}
	slices.Sort(sums)
	sums = slices.Compact(sums)
	return Tally{len(sums), slices.Clone(sums[:min(len(sums), TallySize)])}
}

// Union returns how many peers are in any of the tallies.
func Union(tallies ...Tally) int {
	var sums []uint32
	least, most := 0, 0
	for _, t := range tallies {
		sums, least, most = append(sums, t.Lowest...), max(least, t.Count), most+t.Count
	}
	slices.Sort(sums)
	sums = slices.Compact(sums)
	count := float64(len(sums))
	if least > TallySize && len(sums) >= TallySize {
		// The more peers there are, the closer their lowest sums lie to zero.
		count = (TallySize - 1) * math.MaxUint32 / float64(max(sums[TallySize-1], 1))
	}
	return int(min(max(count, float64(least)), float64(most)))
}
