package roster

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// maxEverSeats counts seats and casters, the removed ones too.
const maxEverSeats = 1024

// Seats are those who have a ticket of their own to a match: its seats and its casters. It is
// safe for concurrent use.
type Seats struct {
	match     *base.Match
	table     *plays.Table
	recorders *Recorders
	around    Surroundings

	// listed is the head of which the log has been told everything. It and awaits, which is what
	// must air before each seat's change is listed, are used only within a commit.
	listed *pb.MatchState
	awaits map[string][]*pb.Recorded
	// graceFrom, likewise, is the uptime when the match was first seen to be closed.
	graceFrom *time.Duration

	mu       sync.Mutex
	heldBack map[string]bool
	early    programme.EarlySeats
}

// Surroundings are what seats depend on beyond their own match.
type Surroundings struct {
	// Tournament is the one that the match is of, or nil.
	Tournament *base.Match
	// Unfinished is set in a tournament. It reports whether spectators have a match still to see.
	Unfinished func() bool
}

// NewSeats returns the seats of a match, whose recorders are its tournament's if it has one.
func NewSeats(m *base.Match, t *plays.Table, r *Recorders, around Surroundings) *Seats {
	return &Seats{match: m, table: t, recorders: r, around: around, awaits: map[string][]*pb.Recorded{}}
}

func kindOf(seat *pb.Seat) status.MemberKind {
	if seat.Caster {
		return status.CasterMember
	}
	return status.SeatMember
}

// Settings returns a match's, with the seats and casters for which keep is true.
func Settings(t ticket.Terms, seats []*pb.Seat, keep func(*pb.Seat) bool) ticket.Settings {
	s := t.Settings()
	for _, seat := range seats {
		if keep(seat) && seat.Caster {
			s.Casters = append(s.Casters, seat.Name)
		} else if keep(seat) {
			s.Players = append(s.Players, seat.Name)
		}
	}
	return s
}

// Active reports whether a seat has a ticket.
func Active(seat *pb.Seat) bool { return !seat.Removed }

// Find returns the active seat or caster of a name as it was typed.
func Find(seats []*pb.Seat, name string) (*pb.Seat, error) {
	var known []string
	for _, seat := range seats {
		if Active(seat) && names.Same(seat.Name, strings.TrimSpace(name)) {
			return seat, nil
		} else if Active(seat) {
			known = append(known, seat.Name)
		}
	}
	return nil, ticket.UnknownSeat(name, known)
}

// Add gives the match another seat or caster, unless it has that one.
func (s *Seats) Add(name string, caster bool) error {
	terms := s.match.Terms
	if s.around.Tournament != nil {
		player, err := Entrant(s.around.Tournament.Store.Head(), name, caster)
		if err != nil {
			return err
		}
		name = player.Name
	}
	return s.change("added", "has been added", func(head *pb.MatchState) (*pb.Seat, error) {
		i := slices.IndexFunc(head.Seats, func(s *pb.Seat) bool { return names.Same(s.Name, name) && s.Caster == caster })
		switch {
		case i >= 0 && Active(head.Seats[i]):
			return nil, nil
		case head.ClosedUnixMs != 0:
			return nil, fault.Invalid("the %s %q is closed: create a new one", terms.Noun(), terms.Name)
		case i < 0 && len(head.Seats) >= maxEverSeats:
			return nil, fault.Invalid("the %s has had %d seats and casters, which is the limit: create a new one", terms.Noun(), maxEverSeats)
		}
		seat := &pb.Seat{Name: name, Caster: caster, Added: true}
		if i >= 0 { // one that comes back gets its rounds back, but not its place
			seat = head.Seats[i]
			head.Seats = slices.Delete(head.Seats, i, i+1)
		}
		seat.Removed, seat.SinceUnixMs, head.Seats = false, s.match.Now().UnixMilli(), append(head.Seats, seat)
		return seat, Settings(terms, head.Seats, Active).Check(terms.Name)
	})
}

// Remove withdraws the ticket of a seat or a caster.
func (s *Seats) Remove(name string) error {
	return s.change("removed", "has been removed", func(head *pb.MatchState) (*pb.Seat, error) {
		seat, err := Find(head.Seats, name)
		if err != nil {
			return nil, err
		}
		if seat.Caster && s.around.Tournament != nil {
			return nil, fault.Invalid("%q casts all of the tournament %q: remove that caster there", seat.Name, s.match.Terms.Tournament)
		}
		if seat.Removed = true; len(Settings(s.match.Terms, head.Seats, Active).Players) == 0 && !s.match.Terms.IsTournament() {
			return nil, fault.Invalid("%q is the match's only seat: add another first, or close the match", seat.Name)
		}
		return seat, nil
	})
}

// Reissue replaces the ticket of a seat or a caster.
func (s *Seats) Reissue(name string) error {
	return s.change("reissued", "has a new ticket", func(head *pb.MatchState) (*pb.Seat, error) { return Find(head.Seats, name) })
}

// change stores what edit makes of a copy of the head, with a new key for the seat that it returns.
func (s *Seats) change(event, words string, edit func(*pb.MatchState) (*pb.Seat, error)) error {
	m := s.match
	return m.Writer.Update(func(b *store.Batch) error {
		head := proto.CloneOf(m.Store.Head())
		seat, err := edit(head)
		if err != nil || seat == nil {
			return err
		}
		s.rekey(b, seat)
		s.placeSubstitutes(head)
		b.Head = head
		b.Events.Private(event, seat.Name, 0, "The %s %s %s.", kindOf(seat), seat.Name, words)
		s.list(b, head)
		return nil
	})
}

// rekey gives a seat that has changed a new key or, in a tournament's match, that of its player.
func (s *Seats) rekey(b *store.Batch, seat *pb.Seat) {
	seat.Key, seat.ChangedUnixMs = ticket.NewSecret(), max(s.match.Now().UnixMilli(), seat.ChangedUnixMs+1)
	delete(s.awaits, seat.Name)
	if t := s.around.Tournament; t == nil {
		s.recorders.forget(b, func(p *presence) bool { return p.Seat == seat.Name })
	} else if own := same(t.Seats(), seat); own != nil {
		seat.Key = own.Key
	}
}

// Close lets no new round start.
func (s *Seats) Close() error { return s.CloseAsOf(0) }

// CloseAsOf is [Seats.Close] for a host that learns from a log when it had done that. With 0 it is now.
func (s *Seats) CloseAsOf(unixMs int64) error {
	m := s.match
	err := m.Writer.Update(func(b *store.Batch) error {
		if m.Store.Head().ClosedUnixMs == 0 {
			b.Head = proto.CloneOf(m.Store.Head())
			s.close(b, unixMs)
		}
		return nil
	})
	if err == nil {
		_ = s.List() // the next step tries again
	}
	return err
}

func (s *Seats) close(b *store.Batch, unixMs int64) {
	b.Head.ClosedUnixMs = cmp.Or(unixMs, s.match.Now().UnixMilli())
	b.Events.Private("closing", "", 0, "The %s takes no new rounds.", s.match.Terms.Noun())
}

// HeldBack reports whether spectators do not yet know of a seat that has been added.
func (s *Seats) HeldBack(seat string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.heldBack[seat]
}

// Early returns the changes of seats that casters may know, and spectators not yet.
func (s *Seats) Early() programme.EarlySeats {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.early
}

// Describe adds to a public status the changes of seats that are not yet in the log.
func (s *Seats) Describe(match *status.Match) {
	for _, seat := range s.match.Seats() {
		own := func(who status.Member) bool { return who.Kind == kindOf(seat) && who.Name == seat.Name }
		if seat.Removed {
			if i := slices.IndexFunc(match.Roster, own); i >= 0 {
				match.Roster[i].Left = true
			}
		} else if !seat.Caster && s.HeldBack(seat.Name) {
			match.Seats = append(slices.DeleteFunc(match.Seats, func(name string) bool { return name == seat.Name }), seat.Name)
			match.Roster = append(slices.DeleteFunc(match.Roster, own), status.Member{Kind: status.SeatMember, Name: seat.Name})
		}
	}
}
