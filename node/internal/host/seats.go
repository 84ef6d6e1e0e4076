package host

import (
	"crypto/ed25519"
	"slices"
	"strings"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is who has a ticket of their own to a match: its seats and its casters.

func (m *Match) allSeats() []*pb.Seat { return *m.seats.Load() }

// channels includes those of removed seats, whose rounds can still be watched.
func (m *Match) channels() []string {
	return m.terms.Channels(m.settingsWith(func(*pb.Seat) bool { return true }).Players)
}

func seatKind(seat *pb.Seat) status.MemberKind {
	if seat.Caster {
		return status.CasterMember
	}
	return status.SeatMember
}

func seatPublic(seat *pb.Seat) ed25519.PublicKey {
	return ed25519.PublicKey(ed25519.NewKeyFromSeed(seat.Key)[ed25519.SeedSize:])
}

// seated reports whether a play is signed with a ticket that is still good.
func (m *Match) seated(play *blocks.Play) bool {
	return slices.ContainsFunc(m.allSeats(), func(s *pb.Seat) bool {
		return s.Name == play.Seat && !s.Caster && !s.Removed && play.SeatKey.Equal(seatPublic(s))
	})
}

// checkTicket marks a play that could still grow, if its ticket has been withdrawn.
func (m *Match) checkTicket(r *hostPlay) {
	if r.copy != nil {
		r.copy.withdrawn.Store(!m.seated(r.copy.Play))
	}
	if end := r.fact.GetEnd(); end.GetProblem() != "" && !end.Withdrawn {
		play, err := blocks.ParsePlay(r.fact.Opening)
		r.withdrawn = err == nil && !m.seated(play)
	}
}

func activeSeat(seats []*pb.Seat, name string) (int, error) {
	var known []string
	for i, seat := range seats {
		if !seat.Removed && names.Same(seat.Name, strings.TrimSpace(name)) {
			return i, nil
		} else if !seat.Removed {
			known = append(known, seat.Name)
		}
	}
	return 0, ticket.UnknownSeat(name, known)
}

// AddSeat gives the match another seat, also while it runs, and returns its ticket.
// For a seat that exists it changes nothing.
func (m *Match) AddSeat(name string) (ticket.Ticket, error) { return m.add(name, false) }

// AddCaster is [Match.AddSeat] for a caster.
func (m *Match) AddCaster(name string) (ticket.Ticket, error) { return m.add(name, true) }

func (m *Match) add(name string, caster bool) (ticket.Ticket, error) {
	err := m.changeSeats(func(seats []*pb.Seat) ([]*pb.Seat, *pb.Seat, error) {
		seat := &pb.Seat{Name: name, Caster: caster, Added: true}
		i := slices.IndexFunc(seats, func(s *pb.Seat) bool { return names.Same(s.Name, name) && s.Caster == caster })
		switch {
		case i >= 0 && !seats[i].Removed:
			return seats, nil, nil
		case !m.closedAt.IsZero():
			return nil, nil, fault.Invalid("the match %q is closed: create a new one", m.Name())
		case i >= 0: // it gets its rounds back
			seat.Name, seat.Added, seats[i] = seats[i].Name, seats[i].Added, seat
		case len(seats) >= maxEverSeats:
			return nil, nil, fault.Invalid("the match has had %d seats and casters, which is the limit: create a new one", maxEverSeats)
		default:
			seats = append(seats, seat)
		}
		s := m.Settings()
		if caster {
			s.Casters = append(s.Casters, seat.Name)
		} else {
			s.Players = append(s.Players, seat.Name)
		}
		return seats, seat, s.Check(m.Name())
	}, "added", "has been added")
	if err != nil {
		return ticket.Ticket{}, err
	}
	return m.SeatTicket(name)
}

// RemoveSeat withdraws the ticket of a seat or a caster. A seat's rounds stay
// watchable; one that is being recorded ends with what the host has.
func (m *Match) RemoveSeat(name string) error {
	return m.changeSeats(func(seats []*pb.Seat) ([]*pb.Seat, *pb.Seat, error) {
		i, err := activeSeat(seats, name)
		if err != nil {
			return nil, nil, err
		}
		if !seats[i].Caster && len(m.Settings().Players) == 1 {
			return nil, nil, fault.Invalid("%q is the match's only seat: add another first, or close the match", seats[i].Name)
		}
		seats[i] = proto.CloneOf(seats[i])
		seats[i].Removed = true
		return seats, seats[i], nil
	}, "removed", "has been removed")
}

// ReissueSeat returns a new ticket for a seat or a caster, and withdraws the old
// one. A play that is being recorded with that ends with what the host has.
func (m *Match) ReissueSeat(name string) (ticket.Ticket, error) {
	err := m.changeSeats(func(seats []*pb.Seat) ([]*pb.Seat, *pb.Seat, error) {
		i, err := activeSeat(seats, name)
		if err != nil {
			return nil, nil, err
		}
		seats[i] = proto.CloneOf(seats[i])
		return seats, seats[i], nil
	}, "reissued", "has a new ticket")
	if err != nil {
		return ticket.Ticket{}, err
	}
	return m.SeatTicket(name)
}

// changeSeats stores what change makes of a copy of the list, with a new key for the
// seat that it names.
func (m *Match) changeSeats(change func([]*pb.Seat) ([]*pb.Seat, *pb.Seat, error), event, words string) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.tasks.Context().Err() != nil {
		return fault.ErrClosed
	}
	old := m.allSeats()
	seats, seat, err := change(slices.Clone(old))
	if err != nil || seat == nil {
		return err
	}
	seat.Key = ticket.NewSecret()
	m.recorders = slices.DeleteFunc(m.recorders, func(r *presence) bool { return r.Seat == seat.Name })
	m.seats.Store(&seats)
	if err := m.save(m.log); err != nil {
		m.seats.Store(&old)
		return m.host.cfg.DiskError(err)
	}
	for _, channel := range m.channels() {
		m.net.Swarm(channel)
	}
	for _, r := range m.plays {
		if r.seat == seat.Name {
			m.checkTicket(r)
		}
	}
	m.happened(event, seat.Name, 0, "The %s %s %s.", seatKind(seat), seat.Name, words)
	m.report(m.listSeats()) // tend tries again
	return m.writeTickets()
}

// listSeats brings the log up to date with the seats and with the closing of the
// match. That a seat has come or gone, or that no round will follow, is news of the game,
// so it waits until what it bears on has aired. The caller holds m.mu.
func (m *Match) listSeats() error {
	played, busy := map[string]bool{}, map[string]bool{}
	for _, r := range m.plays {
		if played[r.seat] = true; (r.copy != nil || r.fact != nil || r.number != 0 && !m.terms.SameGame) && r.fact.GetEnd() == nil {
			busy[m.terms.Channel(r.seat)] = true
		}
	}
	if slices.ContainsFunc(m.games, func(g *game) bool { return g.fact.GetEnd() == nil }) {
		busy[""] = true
	}
	var facts []gossip.Fact
	var seats []string
	for _, seat := range m.allSeats() {
		who := &pb.MemberFact{Kind: string(seatKind(seat)), Name: seat.Name}
		listed, known := m.programme.Member(seatKind(seat), seat.Name)
		if comes := seat.Added && !known || listed.GetLeft() && !seat.Removed; comes && !seat.Caster && m.holdsBack(seat.Name) {
			if slices.Contains(m.programme.Match().Seats, seat.Name) { // for its earlier rounds
				seats = append(seats, seat.Name)
			}
			continue
		}
		delete(m.newcomers, seat.Name)
		who.Muted = listed.GetMuted()
		who.Left = seat.Removed && (seat.Caster || listed.GetLeft() || !busy[m.terms.Channel(seat.Name)])
		if !known || listed.Left != who.Left {
			facts = append(facts, programme.MemberFact(who))
		}
		if !seat.Caster && (!who.Left || played[seat.Name]) {
			seats = append(seats, seat.Name)
		}
	}
	closed := m.programme.Match().Closed && !m.programme.Match().Deleted || !m.closedAt.IsZero() && len(busy) == 0 && !m.awaitsRecorders()
	if closed != m.programme.Match().Closed || m.programme.Match().Deleted || !slices.Equal(seats, m.programme.Match().Seats) {
		facts = append(facts, gossip.Fact{Key: programme.MatchKey, Value: pb.Marshal(&pb.MatchFact{Seats: seats, Closed: closed})})
	}
	if len(facts) == 0 {
		return nil
	}
	closes := closed && !m.programme.Match().Closed
	if err := m.publish(facts...); err != nil {
		return err
	}
	if closes {
		m.announce("closed", "", 0, "The match %s is over.", m.Name())
	}
	return nil
}

// holdsBack reports whether spectators are not yet to know of a seat that has been added.
// They are once all has aired that was recorded before, or a play of its own is listed.
func (m *Match) holdsBack(seat string) bool {
	awaits, ok := m.newcomers[seat]
	if !ok {
		awaits = m.unaired()
	}
	awaits = slices.DeleteFunc(awaits, m.hasAired)
	m.newcomers[seat] = awaits
	return len(awaits) > 0 && !slices.ContainsFunc(m.plays, func(r *hostPlay) bool { return r.seat == seat && r.fact != nil && r.fact.End == nil })
}
