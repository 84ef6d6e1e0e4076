package blocks

import (
	"math/rand/v2"
	"path/filepath"
	"testing"
)

func TestIndexKeepsTheLastOffsetOfEachNumber(t *testing.T) {
	x, err := openIndex(filepath.Join(t.TempDir(), "index"))
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = x.file.Close() }()
	random, want, n := rand.New(rand.NewPCG(1, 2)), map[uint64]int64{}, uint64(1)
	for offset := range int64(2000) {
		switch random.IntN(100) {
		case 0: // a resend, or a jump ahead
			n = 1 + random.Uint64N(400)
		case 1, 2: // a write that was undone
		default:
			n++
		}
		if err := x.set(n, offset); err != nil {
			t.Fatal(err)
		}
		if want[n] = offset; offset%50 != 0 {
			continue
		}
		for n, offset := range want {
			if got, err := x.get(n); got != offset || err != nil {
				t.Fatalf("block %d is at %d, not at %d: %v", n, offset, got, err)
			}
		}
	}
}
