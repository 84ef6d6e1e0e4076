package roster

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file tells the log of the seats and of the closing. That a seat has come, gone or changed
// hands, or that no round will follow, is news of the game, so it waits until what it bears on has aired.

// List brings the log up to date.
func (s *Seats) List() error {
	return s.match.Writer.Update(func(b *store.Batch) error {
		if head := s.match.Store.Head(); head != s.listed {
			s.list(b, head)
		}
		return nil
	})
}

func (s *Seats) list(b *store.Batch, head *pb.MatchState) {
	m, told := s.match, s.match.Programme.Match()
	if m.Tasks.Context().Err() != nil { // the log may have had its last word
		return
	}
	// In this order, a recorder that is done has had its plays admitted.
	answered := head.ClosedUnixMs != 0 && s.isAnswered(head)
	busy, heldBack, waiting := s.table.Busy(), map[string]bool{}, false
	var seats []string
	var early programme.EarlySeats
	for _, seat := range head.Seats {
		listed, known := m.Programme.Member(kindOf(seat), seat.Name)
		comes := seat.Added && !known || listed.GetLeft() && !seat.Removed
		changed := !bytes.Equal(s.unseal(listed.GetSealed()).GetKey(), seat.Key) && seat.ChangedUnixMs != 0
		who := &pb.MemberFact{Kind: string(kindOf(seat)), Name: seat.Name, Muted: listed.GetMuted(), Left: seat.Removed}
		withheld := false
		switch {
		case seat.Caster:
		case comes && s.awaitsAiring(seat.Name) && !s.isOnAir(seat.Name):
			heldBack[seat.Name], withheld = true, true
		case seat.Removed && !listed.GetLeft():
			withheld = s.awaitsAiring(seat.Name) || busy[m.Terms.Channel(seat.Name)]
		case changed && known && !comes && !seat.Removed:
			withheld = s.awaitsAiring(seat.Name)
		}
		if withheld {
			if waiting = true; slices.Contains(told.Seats, seat.Name) { // a newcomer may have earlier rounds
				seats = append(seats, seat.Name)
			}
			if awaits, asked := s.awaits[seat.Name]; asked && (comes || known) && m.Airing.HasAired(awaits, base.Casters) {
				early.Members = append(early.Members, who)
			}
			continue
		}
		if delete(s.awaits, seat.Name); !known || changed || listed.Left != who.Left {
			who.Sealed = s.seal(seat)
			b.Publish(programme.MemberFact(who))
		}
		if !seat.Caster && (!who.Left || s.table.Played(seat.Name)) {
			seats = append(seats, seat.Name)
		}
	}
	for _, seat := range head.Seats {
		if slices.Contains(seats, seat.Name) || slices.ContainsFunc(early.Members, func(who *pb.MemberFact) bool { return who.Name == seat.Name && !who.Left }) {
			early.Order = append(early.Order, seat.Name)
		}
	}
	if waiting {
		keepOrder(seats, told.Seats)
	}
	closed := told.Closed && !told.Deleted || answered && len(busy) == 0
	if closed != told.Closed || told.Deleted || !slices.Equal(seats, told.Seats) {
		fact := &pb.MatchFact{Seats: seats, Closed: closed}
		if closed && m.Terms.InTournament() {
			fact.ClosedUnixMs = head.ClosedUnixMs
		}
		b.Publish(gossip.Fact{Key: programme.MatchKey, Value: pb.Marshal(fact)})
	}
	if closed && !told.Closed {
		b.Events.Public("closed", "", 0, "The %s %s is over.", m.Terms.Noun(), m.Terms.Name)
	}
	if b.IsEmpty() && !waiting && (closed || head.ClosedUnixMs == 0) {
		s.listed = head
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.heldBack, s.early = heldBack, early
}

// isAnswered reports whether a closed match will get no further play, and may say so.
func (s *Seats) isAnswered(head *pb.MatchState) bool {
	m := s.match
	s.graceFrom = cmp.Or(s.graceFrom, new(m.Uptime()))
	if s.around.Unfinished != nil {
		return !s.around.Unfinished()
	}
	return !s.awaitsAiring("") && (m.Uptime()-*s.graceFrom >= m.Terms.Grace || !s.recorders.Owe(head))
}

// awaitsAiring reports whether anything is yet to air that had been recorded when it was first
// asked about a seat or, with "", about the closing.
func (s *Seats) awaitsAiring(seat string) bool {
	awaits, known := s.awaits[seat]
	if !known {
		if awaits, known = s.match.Airing.Unaired(); !known {
			return true
		}
		s.awaits[seat] = awaits
	}
	return !s.match.Airing.HasAired(awaits, base.Spectators)
}

// isOnAir reports whether a key of the seat's is out, as it can be while another seat's pause is held.
func (s *Seats) isOnAir(seat string) bool {
	return slices.ContainsFunc(s.table.Live(), func(p *plays.Play) bool {
		c := p.Copy()
		if p.Seat != seat || c == nil || p.Finished() {
			return false
		}
		_, _, released := c.Progress()
		return released > 0
	})
}
