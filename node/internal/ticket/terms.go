package ticket

import (
	"cmp"
	"crypto/rand"
	"errors"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// Terms are what never changes about a match. They are in every ticket.
type Terms struct {
	ID                           [16]byte
	Name                         string
	Delay, Lead, Interval, Grace time.Duration
	SameGame, HoldPauses, Shield bool
	Direct                       bool
	Game                         string
	// Tournament is the name of the one that the match is of, or is itself.
	Tournament   string
	TournamentID [16]byte
	// setCasterDelay is 0 for the default.
	setCasterDelay time.Duration
}

// CasterDelay returns how far behind the players the casters are.
func (t Terms) CasterDelay() time.Duration {
	return cmp.Or(t.setCasterDelay, upToMs(min(t.Delay/2, maxDefaultCasterDelay)))
}

// NewTerms fills in the defaults for a new match.
func NewTerms(name string, s Settings) (Terms, error) {
	if len(s.Players) == 0 {
		return Terms{}, fault.Invalid("there is no match %q yet, and a new one needs seats: name its players", name)
	}
	return newTerms(name, s)
}

func defaultLead(delay time.Duration) time.Duration {
	return min(delay/2, maxDefaultLead).Truncate(time.Millisecond)
}

func newTerms(name string, s Settings) (Terms, error) {
	s.Delay = cmp.Or(s.Delay, defaultDelay)
	s.Lead = cmp.Or(s.Lead, defaultLead(s.Delay))
	t := Terms{
		Name: name, Delay: upToMs(s.Delay), Lead: s.Lead.Truncate(time.Millisecond),
		Interval: upToMs(cmp.Or(s.Interval, defaultInterval)), Grace: upToMs(cmp.Or(s.Grace, defaultGrace)),
		Game: cmp.Or(s.Game, RawGame), HoldPauses: !s.CountPauses, Shield: s.Shield, Direct: s.Direct, setCasterDelay: upToMs(s.CasterDelay),
	}
	t.SameGame = s.sameGame()
	rand.Read(t.ID[:])
	return t, s.Check(name)
}

// upToMs rounds up, so that no delay is shorter than was asked for.
func upToMs(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

// Settings returns those that the terms fix.
func (t Terms) Settings() Settings {
	s := Settings{
		Delay: t.Delay, Lead: t.Lead, Interval: t.Interval, Grace: t.Grace,
		SameGame: t.SameGame, Game: t.Game, HoldPauses: t.HoldPauses, CountPauses: !t.HoldPauses,
		Shield: t.Shield, Direct: t.Direct, CasterDelay: t.CasterDelay(),
	}
	if t.InTournament() {
		s.Tournament = t.Tournament
	}
	return s
}

// Channel returns the swarm in which a seat's plays are spread.
func (t Terms) Channel(seat string) string {
	if t.SameGame || t.IsTournament() {
		return ""
	}
	return seat
}

// Channels returns those of all the seats. A tournament has one, for its log and its chat.
func (t Terms) Channels(seats []string) []string {
	if t.SameGame || t.IsTournament() {
		return []string{""}
	}
	return seats
}

// Encode returns the terms as tickets, archives and the host keep them.
func (t Terms) Encode() *pb.Terms {
	ms := func(d time.Duration) uint32 { return uint32(d.Milliseconds()) }
	if t.Game == RawGame {
		t.Game = ""
	}
	m := &pb.Terms{
		Id: t.ID[:], Name: t.Name,
		DelayMs: ms(t.Delay), LeadMs: ms(t.Lead), IntervalMs: ms(t.Interval), GraceMs: ms(t.Grace),
		SameGame: t.SameGame, Game: t.Game, HoldPauses: t.HoldPauses, Shield: t.Shield, Direct: t.Direct, CasterDelayMs: ms(t.setCasterDelay),
	}
	if t.Tournament != "" {
		m.Tournament, m.TournamentId = t.Tournament, t.TournamentID[:]
	}
	return m
}

// DecodeTerms reverses [Terms.Encode], and checks the ranges.
func DecodeTerms(m *pb.Terms) (Terms, error) {
	ms := func(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
	if len(m.GetId()) != 16 || min(m.DelayMs, m.LeadMs, m.IntervalMs, m.GraceMs) == 0 {
		return Terms{}, errors.New("the match's terms are incomplete")
	}
	t := Terms{
		ID: [16]byte(m.Id), Name: m.Name, Delay: ms(m.DelayMs), Lead: ms(m.LeadMs), Interval: ms(m.IntervalMs), Grace: ms(m.GraceMs),
		SameGame: m.SameGame, HoldPauses: m.HoldPauses, Shield: m.Shield, Direct: m.Direct, Game: cmp.Or(m.Game, RawGame), setCasterDelay: ms(m.CasterDelayMs),
	}
	if len(m.TournamentId) == 16 && names.Check(m.Tournament) == nil {
		t.Tournament, t.TournamentID = m.Tournament, [16]byte(m.TournamentId)
	}
	if err := t.Settings().Check(t.Name); err != nil {
		return Terms{}, errors.New("the match's terms are out of range")
	}
	return t, nil
}
