package changes

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestSinceGivesEachChangedKeyOnce(t *testing.T) {
	var list List[int]
	var history []int
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		history = append(history, random.IntN(20))
		list.Add(history[len(history)-1])
		cursor := random.IntN(len(history) + 1)
		got, next := list.Since(uint64(cursor))
		want := slices.Compact(slices.Sorted(slices.Values(history[cursor:])))
		if slices.Sort(got); !slices.Equal(got, want) || next != uint64(len(history)) || len(list.order) > 40 {
			t.Fatalf("since %d of %d: got %v and %d, with %d kept; want %v", cursor, len(history), got, next, len(list.order), want)
		}
	}
}
