package blocks

import (
	"encoding/binary"
	"maps"
	"math"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

const universe = 48

func drawSet(t *rapid.T) (Set, map[uint64]bool) {
	var s Set
	model := map[uint64]bool{}
	for range rapid.IntRange(0, 8).Draw(t, "spans") {
		first := rapid.Uint64Range(0, universe-6).Draw(t, "first")
		last := first + rapid.Uint64Range(0, 6).Draw(t, "more")
		s = s.Union(Span(first, last))
		for n := max(first, 1); n <= last; n++ {
			model[n] = true
		}
	}
	return s, model
}

// sameMembers checks every question that a set answers against a predicate.
func sameMembers(t tester, name string, s Set, member func(uint64) bool) {
	t.Helper()
	var ranges []Range
	var count, low, high, prefix uint64
	for n := range uint64(universe + 2) {
		if s.Has(n) != member(n) {
			t.Fatalf("%s: {%v} is wrong about %d", name, s, n)
		}
		if !member(n) {
			continue
		}
		if count++; count == 1 {
			low = n
		}
		if count == n {
			prefix = n
		}
		if high == n-1 && count > 1 {
			ranges[len(ranges)-1].Last = n
		} else {
			ranges = append(ranges, Range{n, n})
		}
		high = n
	}
	if !slices.Equal(s.Ranges(), ranges) || s.Len() != count || s.Min() != low || s.Max() != high || s.Prefix() != prefix || s.Empty() != (count == 0) {
		t.Fatalf("%s: {%v} has length %d, min %d, max %d, prefix %d; want %v", name, s, s.Len(), s.Min(), s.Max(), s.Prefix(), ranges)
	}
}

func TestSetAgainstModel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, inA := drawSet(t)
		b, inB := drawSet(t)
		sameMembers(t, "union", a.Union(b), func(n uint64) bool { return inA[n] || inB[n] })
		sameMembers(t, "minus", a.Minus(b), func(n uint64) bool { return inA[n] && !inB[n] })
		sameMembers(t, "intersect", a.Intersect(b), func(n uint64) bool { return inA[n] && inB[n] })
		count := rapid.IntRange(0, universe).Draw(t, "count")
		oldest := slices.Sorted(maps.Keys(inA))[:min(count, len(inA))]
		sameMembers(t, "oldest", a.Oldest(uint64(count)), func(n uint64) bool { return slices.Contains(oldest, n) })
		unpacked, err := UnpackSet(a.Pack())
		check(t, err)
		sameMembers(t, "unpacked", unpacked, func(n uint64) bool { return inA[n] })
		sameMembers(t, "the first operand", a, func(n uint64) bool { return inA[n] })
		sameMembers(t, "the second operand", b, func(n uint64) bool { return inB[n] })
	})
}

func TestSetString(t *testing.T) {
	for want, s := range map[string]Set{
		"":                      Span(5, 4),
		"1-4, 7":                Span(7, 7).Union(Span(0, 4)),
		"3-9223372036854775807": Span(1, math.MaxUint64).Union(Span(9, 9)).Minus(Span(1, 2)),
	} {
		if s.String() != want {
			t.Errorf("got %q, want %q", s, want)
		}
	}
}

func TestUnpackSetRefuses(t *testing.T) {
	for name, packed := range map[string][]uint64{
		"an odd count":         {0, 1, 1},
		"an empty run":         {3, 0},
		"runs that touch":      {0, 2, 0, 2},
		"a skip that wraps":    {0, 2, math.MaxUint64, 1},
		"a length that wraps":  {1, math.MaxUint64},
		"a sum over the bound": {1 << 39, 1 << 39, 1, 1},
	} {
		if s, err := UnpackSet(packed); err == nil {
			t.Errorf("%s gives {%v}", name, s)
		}
	}
}

func FuzzUnpackSet(f *testing.F) {
	f.Add([]byte{0, 4, 2, 1})
	f.Add(binary.AppendUvarint([]byte{1}, math.MaxUint64))
	f.Fuzz(func(t *testing.T, data []byte) {
		var packed []uint64
		for value, size := binary.Uvarint(data); size > 0; value, size = binary.Uvarint(data) {
			packed, data = append(packed, value), data[size:]
		}
		s, err := UnpackSet(packed)
		if err == nil && (!slices.Equal(s.Union(s).Pack(), packed) || s.Len()+Span(1, s.Max()).Minus(s).Len() != s.Max()) {
			t.Fatalf("%v gives {%v}, which is not in its one form", packed, s)
		}
	})
}

func TestAbridgedKeepsBothEndsAndWhatIsAskedFor(t *testing.T) {
	var set Set
	for n := uint64(10); n <= 50; n += 10 {
		set = set.Union(Span(n, n+2))
	}
	for _, c := range []struct {
		got  Set
		want []Range
	}{
		{set.Abridged(5, 0), set.Ranges()},
		{set.Abridged(3), []Range{{10, 12}, {20, 22}, {50, 52}}},
		{set.Abridged(3, 41), []Range{{10, 12}, {40, 42}, {50, 52}}},
		{set.Abridged(3, 0), []Range{{10, 12}, {50, 52}}},
	} {
		if !slices.Equal(c.got.Ranges(), c.want) {
			t.Errorf("got %v, want %v", c.got, c.want)
		}
	}
}
