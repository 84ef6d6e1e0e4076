package blocks

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"
)

// A Range is the block numbers from First to Last, both included.
type Range struct{ First, Last uint64 }

// A Set is an immutable set of block numbers, which count from 1. The zero value
// is empty.
type Set struct {
	// Sorted, and neither overlapping nor touching.
	ranges []Range
}

// Span returns the set of first to last. It is empty if last is below first.
func Span(first, last uint64) Set {
	first, last = max(first, 1), min(last, math.MaxInt64)
	if last < first {
		return Set{}
	}
	return Set{[]Range{{first, last}}}
}

// Ranges returns the set's runs, in order.
func (s Set) Ranges() []Range { return slices.Clone(s.ranges) }

// Empty reports whether the set has no member.
func (s Set) Empty() bool { return len(s.ranges) == 0 }

// Has reports whether n is a member.
func (s Set) Has(n uint64) bool {
	i := sort.Search(len(s.ranges), func(i int) bool { return s.ranges[i].Last >= n })
	return i < len(s.ranges) && s.ranges[i].First <= n
}

// Len returns the number of members.
func (s Set) Len() uint64 {
	var n uint64
	for _, r := range s.ranges {
		n += r.Last - r.First + 1
	}
	return n
}

// Min returns the lowest member, or 0.
func (s Set) Min() uint64 {
	if s.Empty() {
		return 0
	}
	return s.ranges[0].First
}

// Max returns the highest member, or 0.
func (s Set) Max() uint64 {
	if s.Empty() {
		return 0
	}
	return s.ranges[len(s.ranges)-1].Last
}

// Prefix returns the highest n such that 1 to n are all members.
func (s Set) Prefix() uint64 {
	if s.Min() != 1 {
		return 0
	}
	return s.ranges[0].Last
}

// Union returns the members of either set.
func (s Set) Union(t Set) Set {
	var out []Range
	for a, b := s.ranges, t.ranges; len(a)+len(b) > 0; a = a[1:] {
		if len(a) == 0 || len(b) > 0 && b[0].First < a[0].First {
			a, b = b, a
		}
		if last := len(out) - 1; last >= 0 && a[0].First <= out[last].Last+1 {
			out[last].Last = max(out[last].Last, a[0].Last)
		} else {
			out = append(out, a[0])
		}
	}
	return Set{out}
}

// Minus returns the members that are not in t.
func (s Set) Minus(t Set) Set {
	var out []Range
	cuts := t.ranges
	for _, r := range s.ranges {
		for len(cuts) > 0 && cuts[0].Last < r.First {
			cuts = cuts[1:]
		}
		for _, cut := range cuts {
			if cut.First > r.Last {
				break
			}
			if cut.First > r.First {
				out = append(out, Range{r.First, cut.First - 1})
			}
			r.First = cut.Last + 1
		}
		if r.First <= r.Last {
			out = append(out, r)
		}
	}
	return Set{out}
}

// Intersect returns the members that are also in t.
func (s Set) Intersect(t Set) Set { return s.Minus(s.Minus(t)) }

// Abridged returns at most count of the set's runs: its last, those that hold one of keep,
// and its first ones. A place is set aside for each of keep, whether it is needed or not.
func (s Set) Abridged(count int, keep ...uint64) Set {
	if len(s.ranges) <= count {
		return s
	}
	var kept Set
	for i, r := range s.ranges {
		holds := func(n uint64) bool { return r.First <= n && n <= r.Last }
		if i < count-1-len(keep) || i == len(s.ranges)-1 || slices.ContainsFunc(keep, holds) {
			kept.ranges = append(kept.ranges, r)
		}
	}
	return kept
}

// Oldest returns the count lowest members.
func (s Set) Oldest(count uint64) Set {
	var out []Range
	for _, r := range s.ranges {
		if count == 0 {
			break
		}
		take := min(count, r.Last-r.First+1)
		out = append(out, Range{r.First, r.First + take - 1})
		count -= take
	}
	return Set{out}
}

// Pack encodes the set for a message: for each run, how many numbers lie between
// it and the run before, then its length.
func (s Set) Pack() []uint64 {
	var packed []uint64
	var last uint64
	for _, r := range s.ranges {
		packed = append(packed, r.First-last-1, r.Last-r.First+1)
		last = r.Last
	}
	return packed
}

// UnpackSet reverses [Set.Pack].
func UnpackSet(packed []uint64) (Set, error) {
	const bound = 1 << 40 // far above any play, far below overflow
	if len(packed)%2 != 0 {
		return Set{}, errors.New("a set of blocks has an odd number of values")
	}
	var s Set
	for i := 0; i < len(packed); i += 2 {
		skip, count, last := packed[i], packed[i+1], s.Max()
		if count == 0 || skip == 0 && i > 0 || skip > bound || count > bound || last+skip+count > bound {
			return Set{}, errors.New("a set of blocks has an impossible range")
		}
		s.ranges = append(s.ranges, Range{last + skip + 1, last + skip + count})
	}
	return s, nil
}

// String lists the members, as in "1-4, 7".
func (s Set) String() string {
	parts := make([]string, len(s.ranges))
	for i, r := range s.ranges {
		parts[i] = fmt.Sprint(r.First)
		if r.Last > r.First {
			parts[i] += fmt.Sprint("-", r.Last)
		}
	}
	return strings.Join(parts, ", ")
}
