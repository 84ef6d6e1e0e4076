package node

import (
	"cmp"
	"crypto/rand"
	"errors"
	"time"

	"github.com/delaycast/delaycast/node/internal/pb"
)

// terms are what never changes about a match. They are in every ticket.
type terms struct {
	id                           [16]byte
	name                         string
	delay, lead, interval, grace time.Duration
	sameGame, holdPauses, shield bool
	direct                       bool
	game                         string
	// setCasterDelay is 0 for the default.
	setCasterDelay time.Duration
}

func (t terms) casterDelay() time.Duration {
	return cmp.Or(t.setCasterDelay, upToMs(min(t.delay/2, maxDefaultCasterDelay)))
}

// newTerms fills in the defaults for a new match.
func newTerms(name string, s Settings) (terms, error) {
	if len(s.Players) == 0 {
		return terms{}, invalid("there is no match %q yet, and a new one needs seats: name its players", name)
	}
	s.Delay = cmp.Or(s.Delay, defaultDelay)
	s.Lead = cmp.Or(s.Lead, min(s.Delay/2, maxDefaultLead))
	t := terms{
		name: name, delay: upToMs(s.Delay), lead: s.Lead.Truncate(time.Millisecond),
		interval: upToMs(cmp.Or(s.Interval, defaultInterval)), grace: upToMs(cmp.Or(s.Grace, defaultGrace)),
	}
	t.game, t.holdPauses, t.shield, t.setCasterDelay = cmp.Or(s.Game, rawGame), !s.CountPauses, s.Shield, upToMs(s.CasterDelay)
	t.direct = s.Direct
	t.sameGame = s.SameGame || t.game != rawGame
	rand.Read(t.id[:])
	return t, s.Check(name)
}

// upToMs rounds up, so that no delay is shorter than was asked for.
func upToMs(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

func (t terms) settings() Settings {
	return Settings{
		Delay: t.delay, Lead: t.lead, Interval: t.interval, Grace: t.grace,
		SameGame: t.sameGame, Game: t.game, HoldPauses: t.holdPauses, CountPauses: !t.holdPauses,
		Shield: t.shield, Direct: t.direct, CasterDelay: t.casterDelay(),
	}
}

// channel returns the swarm in which a seat's plays are spread.
func (t terms) channel(seat string) string {
	if t.sameGame {
		return ""
	}
	return seat
}

// channels returns those of all the seats.
func (t terms) channels(seats []string) []string {
	if t.sameGame {
		return []string{""}
	}
	return seats
}

func (t terms) encode() *pb.Terms {
	ms := func(d time.Duration) uint32 { return uint32(d.Milliseconds()) }
	if t.game == rawGame {
		t.game = ""
	}
	return &pb.Terms{
		Id: t.id[:], Name: t.name,
		DelayMs: ms(t.delay), LeadMs: ms(t.lead), IntervalMs: ms(t.interval), GraceMs: ms(t.grace),
		SameGame: t.sameGame, Game: t.game, HoldPauses: t.holdPauses, Shield: t.shield, Direct: t.direct, CasterDelayMs: ms(t.setCasterDelay),
	}
}

func decodeTerms(m *pb.Terms) (terms, error) {
	ms := func(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
	if len(m.GetId()) != 16 || min(m.DelayMs, m.LeadMs, m.IntervalMs, m.GraceMs) == 0 {
		return terms{}, errors.New("the match's terms are incomplete")
	}
	t := terms{
		id: [16]byte(m.Id), name: m.Name, delay: ms(m.DelayMs), lead: ms(m.LeadMs), interval: ms(m.IntervalMs), grace: ms(m.GraceMs),
		sameGame: m.SameGame, holdPauses: m.HoldPauses, shield: m.Shield, direct: m.Direct, game: cmp.Or(m.Game, rawGame), setCasterDelay: ms(m.CasterDelayMs),
	}
	if err := t.settings().Check(t.name); err != nil {
		return terms{}, errors.New("the match's terms are out of range")
	}
	return t, nil
}
