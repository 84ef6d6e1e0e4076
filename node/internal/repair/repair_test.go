package repair

import (
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

func TestAsksInBatchesOldestFirst(t *testing.T) {
	var tracker Tracker
	for _, step := range []struct {
		name          string
		missing, want blocks.Set
	}{
		{"nothing is missing", blocks.Set{}, blocks.Set{}},
		{"a gap", blocks.Span(5, 6), blocks.Span(5, 6)},
		{"the same gap", blocks.Span(5, 6), blocks.Set{}},
		{"a long outage", blocks.Span(5, 1000), blocks.Span(7, 4+Batch)},
		{"one has come", blocks.Span(6, 1000), blocks.Set{}},
		{"half have come", blocks.Span(5+Batch/2, 1000), blocks.Span(5+Batch, 4+Batch+Batch/2)},
	} {
		if got, again := tracker.Want(step.missing, time.Hour); got.String() != step.want.String() || again {
			t.Fatalf("%s: got {%v}, %v; want {%v}", step.name, got, again, step.want)
		}
	}
}

func TestRetriesBackOffUntilSomethingComes(t *testing.T) {
	var tracker Tracker
	var retries []int
	for second := range 103 {
		missing := blocks.Span(1, 3)
		if second >= 100 {
			missing = blocks.Span(2, 3)
		}
		if want, again := tracker.Want(missing, time.Duration(second)*time.Second); again && want.String() == missing.String() {
			retries = append(retries, second)
		}
	}
	if want := []int{2, 6, 14, 30, 60, 90, 102}; !slices.Equal(retries, want) {
		t.Errorf("it asks again at %v s, want %v", retries, want)
	}
}

func TestRepairsEverythingOverALossyLine(t *testing.T) {
	for seed := range uint64(20) {
		random, missing := rand.New(rand.NewPCG(seed, 0)), blocks.Span(1, 500)
		var tracker Tracker
		var asked blocks.Set
		for now := time.Duration(0); !missing.Empty(); now += time.Second {
			want, again := tracker.Want(missing, now)
			repeated := want.Intersect(asked)
			if asked = asked.Union(want); asked.Intersect(missing).Len() > Batch || again == repeated.Empty() || now > 10*time.Minute {
				t.Fatalf("seed %d, at %v: it asks for {%v}, again %v, with {%v} missing", seed, now, want, again, missing)
			}
			for n := want.Min(); n <= want.Max(); n++ {
				if want.Has(n) && random.IntN(3) > 0 {
					missing = missing.Minus(blocks.Span(n, n))
				}
			}
		}
	}
}
