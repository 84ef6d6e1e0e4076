package agree

import (
	"math"
	"slices"
)

// binding returns the leg that covers the end of the agreed body, and how many more
// bytes it covers. Only the last leg is open to a vote.
func (r *Referee) binding() (Leg, uint64) {
	for i, leg := range r.Legs[1:] {
		if leg.Offset > r.length {
			return r.Legs[i], leg.Offset - r.length
		}
	}
	if r.end != math.MaxUint64 {
		return r.Legs[len(r.Legs)-1], r.end - r.length
	}
	return r.Legs[len(r.Legs)-1], math.MaxUint64
}

// vote returns the copies whose next byte wins, and the most bytes that may be settled.
func (r *Referee) vote(voters []*Copy) ([]*Copy, uint64) {
	leg, limit := r.binding()
	sides := sidesOf(voters)
	current := func(side []*Copy) bool {
		return slices.ContainsFunc(side, func(c *Copy) bool { return c.Play == leg.Play })
	}
	if limit != math.MaxUint64 || len(r.Legs) == MaxLegs {
		if i := slices.IndexFunc(sides, current); i >= 0 {
			return sides[i], limit
		}
		return nil, 0
	}
	best := sides[0]
	for _, side := range sides[1:] {
		better := votes(side) > votes(best)
		if votes(side) == votes(best) {
			switch a, b := r.reach(side), r.reach(best); {
			case a != b:
				better = a > b
			case current(side) || current(best):
				better = current(side)
			default:
				better = firstSeat(side).Seat < firstSeat(best).Seat
			}
		}
		if better {
			best = side
		}
	}
	return best, limit
}

// voteOnRewrites returns those of the copies that ended with the game whose rewrites win,
// or nil if none do. Leaving the bytes as they were agreed on wins a tie; any other tie
// goes as for a byte.
func (r *Referee) voteOnRewrites(clean []*Copy) (winners []*Copy) {
	rank := func(side []*Copy) []int {
		ranks := []int{votes(side), 0, -firstSeat(side).Seat}
		if side[0].chunk.Rewrites == (Digest{}) {
			ranks[1] = 2
		} else if slices.ContainsFunc(side, r.followed) {
			ranks[1] = 1
		}
		return ranks
	}
	sides := groupBy(clean, func(c *Copy) Digest { return c.chunk.Rewrites })
	best := slices.MaxFunc(sides, func(a, b []*Copy) int { return slices.Compare(rank(a), rank(b)) })
	if best[0].chunk.Rewrites == (Digest{}) {
		return nil
	}
	return best
}

// sidesOf groups copies by their next byte.
func sidesOf(voters []*Copy) [][]*Copy {
	return groupBy(voters, func(c *Copy) byte { return c.chunk.Body[0] })
}

func groupBy[K comparable](copies []*Copy, key func(*Copy) K) (sides [][]*Copy) {
	for _, c := range copies {
		i := slices.IndexFunc(sides, func(side []*Copy) bool { return key(side[0]) == key(c) })
		if i < 0 {
			i, sides = len(sides), append(sides, nil)
		}
		sides[i] = append(sides[i], c)
	}
	return sides
}

func votes(side []*Copy) int {
	seats := map[int]bool{}
	for _, c := range side {
		seats[c.Seat] = true
	}
	return len(seats)
}

// reach is how far a side's body runs. One that is still going runs furthest, and so does a kept
// copy that has the game's end.
func (r *Referee) reach(side []*Copy) (furthest uint64) {
	for _, c := range side {
		length, ended := c.Source.Length()
		if !ended && !c.Source.Silent() || c == r.kept() && c.Source.Whole() {
			return math.MaxUint64
		}
		furthest = max(furthest, length)
	}
	return furthest
}

func firstSeat(side []*Copy) *Copy {
	return slices.MinFunc(side, func(a, b *Copy) int { return a.Seat - b.Seat })
}
