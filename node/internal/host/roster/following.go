package roster

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file keeps a match's seats in step with its tournament, whose tickets they use.

// Entrant returns a tournament's player or caster, by a name as it was typed.
func Entrant(tournament *pb.MatchState, name string, caster bool) (*pb.Seat, error) {
	var known []string
	for _, seat := range tournament.Seats {
		if Active(seat) && seat.Caster == caster {
			if known = append(known, seat.Name); names.Same(seat.Name, strings.TrimSpace(name)) {
				return seat, nil
			}
		}
	}
	return nil, fault.Invalid("the tournament %q has no %s %q: add that one to it first, or choose from %s",
		tournament.Terms.Name, map[bool]string{false: "player", true: "caster"}[caster], name, cmp.Or(names.Some(known, ", "), "none"))
}

// FirstSeats returns those of a tournament's new match: some of its players, and all its casters.
func FirstSeats(tournament *pb.MatchState, s ticket.Settings) (seats []*pb.Seat, _ error) {
	for i, name := range slices.Concat(s.Players, s.Casters) {
		seat, err := Entrant(tournament, name, i >= len(s.Players))
		if err != nil {
			return nil, err
		} else if !seat.Caster {
			seats = append(seats, &pb.Seat{Name: seat.Name, Key: seat.Key})
		}
	}
	for _, seat := range tournament.Seats {
		if seat.Caster && Active(seat) {
			seats = append(seats, &pb.Seat{Name: seat.Name, Key: seat.Key, Caster: true})
		}
	}
	return seats, nil
}

func same(seats []*pb.Seat, as *pb.Seat) *pb.Seat {
	if i := slices.IndexFunc(seats, func(s *pb.Seat) bool { return s.Name == as.Name && s.Caster == as.Caster }); i >= 0 {
		return seats[i]
	}
	return nil
}

// Follow takes in who has joined or left the tournament, or has a new ticket. A player who has
// left stays in the matches that are closed.
func (s *Seats) Follow() error {
	m, t := s.match, s.around.Tournament
	return m.Writer.Update(func(b *store.Batch) error {
		theirs := t.Store.Head()
		if !slices.ContainsFunc(theirs.Seats, func(entrant *pb.Seat) bool { return differs(same(m.Seats(), entrant), entrant) }) {
			return nil
		}
		b.Head = proto.CloneOf(m.Store.Head())
		for _, entrant := range theirs.Seats {
			seat := same(b.Head.Seats, entrant)
			if !differs(seat, entrant) {
				continue
			}
			if seat == nil {
				seat = &pb.Seat{Name: entrant.Name, Caster: true, Added: true}
				b.Head.Seats = append(b.Head.Seats, seat)
			}
			seat.Removed = entrant.Removed && (seat.Caster || b.Head.ClosedUnixMs == 0)
			s.rekey(b, seat)
		}
		s.placeSubstitutes(b.Head)
		return nil
	})
}

// differs reports whether a match's seat, which may be nil, is behind the tournament's.
func differs(seat, entrant *pb.Seat) bool {
	if seat == nil || seat.Removed {
		return entrant.Caster && Active(entrant)
	}
	return !bytes.Equal(seat.Key, entrant.Key)
}
