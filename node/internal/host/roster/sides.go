package roster

import (
	"cmp"
	"math"
	"slices"

	"github.com/delaycast/delaycast/node/internal/pb"
)

// A score is in the order of the seats, so a substitute stands just after the seat that it
// replaces, whichever of the two changed first.

func cameLater(seat *pb.Seat) bool { return !seat.Caster && (seat.Added || seat.SinceUnixMs != 0) }

// placeSubstitutes moves each seat that replaces nobody to a place that has been left.
func (s *Seats) placeSubstitutes(head *pb.MatchState) {
	if s.match.Terms.IsTournament() {
		return
	}
	hasLeft := func(i int) bool { return i >= 0 && !head.Seats[i].Caster && head.Seats[i].Removed }
	for i := 0; i < len(head.Seats); i++ {
		if !hasLeft(i) || i+1 < len(head.Seats) && cameLater(head.Seats[i+1]) {
			continue
		}
		for j := i + 1; j < len(head.Seats); j++ {
			if seat := head.Seats[j]; Active(seat) && cameLater(seat) && !hasLeft(j-1) {
				head.Seats = slices.Insert(slices.Delete(head.Seats, j, j+1), i+1, seat)
				break
			}
		}
	}
}

// keepOrder puts seats in the order in which they have been told, since a new one is news too.
func keepOrder(seats, told []string) {
	place := func(name string) int { return cmp.Or(slices.Index(told, name)+1, math.MaxInt) }
	slices.SortStableFunc(seats, func(a, b string) int { return cmp.Compare(place(a), place(b)) })
}
