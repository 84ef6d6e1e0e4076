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
	for _, seat := range head.Seats {
		listed, known := m.Programme.Member(kindOf(seat), seat.Name)
		comes := seat.Added && !known || listed.GetLeft() && !seat.Removed
		changed := !bytes.Equal(s.unseal(listed.GetSealed()).GetKey(), seat.Key) && seat.ChangedUnixMs != 0
		who := &pb.MemberFact{Kind: string(kindOf(seat)), Name: seat.Name, Muted: listed.GetMuted(), Left: seat.Removed}
		switch {
		case seat.Caster:
		case comes && s.awaitsAiring(seat.Name) && !s.isOnAir(seat.Name):
			heldBack[seat.Name], who = true, nil
		case seat.Removed && !listed.GetLeft() && (s.awaitsAiring(seat.Name) || busy[m.Terms.Channel(seat.Name)]):
			who = nil
		case changed && known && !comes && !seat.Removed && s.awaitsAiring(seat.Name):
			who = nil
		}
		if who == nil {
			if waiting = true; slices.Contains(told.Seats, seat.Name) { // a newcomer may have earlier rounds
				seats = append(seats, seat.Name)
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
	s.heldBack = heldBack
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

func (s *Seats) isOnAir(seat string) bool {
	return slices.ContainsFunc(s.table.Live(), func(p *plays.Play) bool { return p.Seat == seat && p.Fact() != nil && !p.Finished() })
}
