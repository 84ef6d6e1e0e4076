package node

import (
	"cmp"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const rawGame = "raw"

var gameName = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// Settings describe a match. A zero field has its default in a new match, and
// keeps its value in one that exists. Times count in whole milliseconds.
type Settings struct {
	// Players names the seats, in any script. Letter case does not tell two apart.
	Players []string
	// Delay is how far spectators are behind: 1 s to 6 h, by default 3 minutes.
	Delay time.Duration
	// Lead is how long before its key a block is spread to spectators: at most half
	// the delay, and by default that, up to 30 s. The rest of the delay is the time
	// in which an outage can be repaired unseen.
	Lead time.Duration
	// Interval is the time between blocks: 100 ms to 10 s, by default 1 s.
	Interval time.Duration
	// Grace is how long a vanished player is waited for: 1 s to 24 h, by default 2 minutes.
	Grace time.Duration
	// SameGame says that all seats record one game, and that spectators get the copy
	// that most of them agree on.
	SameGame bool
	// Game names the format of the records: "raw", the default, for opaque bytes, or
	// that of a bridge in package games, which implies SameGame.
	Game string
	// HoldPauses keeps paused time from counting towards the delay. Spectators then
	// notice a pause at once.
	HoldPauses bool
	// Assets are the paths of files that spectators need, such as maps and mods: at
	// most 2,000, of 2 GiB each and 16 GiB in all. The host keeps its own copies, so
	// [Match.Settings] leaves this empty.
	Assets []string
}

// Check reports what is wrong with a match's name or with the fields that are set.
func (s Settings) Check(name string) error {
	if err := names.Check(name); err != nil {
		return invalid("the match's name %q %w; choose another", name, err)
	}
	if s.Game != "" && !gameName.MatchString(s.Game) {
		return invalid("%q cannot name a game's format: use up to 32 small letters and digits", s.Game)
	}
	if len(s.Players) > maxSeats {
		return invalid("%d seats are too many: a match has at most %d", len(s.Players), maxSeats)
	}
	for i, seat := range s.Players {
		if err := names.Check(seat); err != nil {
			return invalid("the seat %q %w; choose another name", seat, err)
		}
		if (s.SameGame || cmp.Or(s.Game, rawGame) != rawGame) && names.Same(seat, gameFile) {
			return invalid("in a same-game match no seat can be called %q, since the rounds' archives are; choose another name", seat)
		}
		if twin, ok := findSeat(s.Players[:i], seat); ok {
			return invalid("the seats %q and %q have the same name; give each its own", twin, seat)
		}
	}
	for _, limit := range []struct {
		name            string
		value, low, top time.Duration
	}{
		{"delay", s.Delay, minDelay, maxDelay},
		{"lead", s.Lead, time.Millisecond, cmp.Or(s.Delay, maxDelay) / 2},
		{"interval", s.Interval, blocks.MinInterval, blocks.MaxInterval},
		{"grace", s.Grace, minGrace, maxGrace},
	} {
		if limit.value != 0 && (limit.value < limit.low || limit.value > limit.top) {
			why := ""
			if limit.name == "lead" {
				why = ", which is half the delay"
			}
			return invalid("the %s of %s is out of range: choose from %s to %s%s",
				limit.name, spell(limit.value), spell(limit.low), spell(limit.top), why)
		}
	}
	return checkAssets(s.Assets)
}

func findSeat(seats []string, name string) (string, bool) {
	if i := slices.IndexFunc(seats, func(seat string) bool { return names.Same(seat, name) }); i >= 0 {
		return seats[i], true
	}
	return "", false
}

// terms are what never changes about a match. They are in every ticket.
type terms struct {
	id                           [16]byte
	name                         string
	delay, lead, interval, grace time.Duration
	sameGame, holdPauses         bool
	game                         string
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
	t.game, t.holdPauses = cmp.Or(s.Game, rawGame), s.HoldPauses
	t.sameGame = s.SameGame || t.game != rawGame
	rand.Read(t.id[:])
	return t, s.Check(name)
}

// upToMs rounds up, so that no delay is shorter than was asked for.
func upToMs(d time.Duration) time.Duration {
	return (d + time.Millisecond - 1).Truncate(time.Millisecond)
}

func (t terms) settings(seats []string) Settings {
	return Settings{
		Players: seats, Delay: t.delay, Lead: t.lead, Interval: t.interval, Grace: t.grace,
		SameGame: t.sameGame, Game: t.game, HoldPauses: t.holdPauses,
	}
}

// differences lists the fields that are set in asked and are otherwise in s.
func (s Settings) differences(asked Settings) []string {
	var found []string
	sorted := func(seats []string) []string { return slices.Sorted(slices.Values(seats)) }
	if len(asked.Players) > 0 && !slices.Equal(sorted(s.Players), sorted(asked.Players)) {
		found = append(found, fmt.Sprintf("players %s, not %s", strings.Join(s.Players, ","), strings.Join(asked.Players, ",")))
	}
	compare := func(name string, have, want time.Duration) {
		if want != 0 && (have-want).Abs() >= time.Millisecond {
			found = append(found, fmt.Sprintf("%s %s, not %s", name, spell(have), spell(want)))
		}
	}
	compare("delay", s.Delay, asked.Delay)
	compare("lead", s.Lead, asked.Lead)
	compare("interval", s.Interval, asked.Interval)
	compare("grace", s.Grace, asked.Grace)
	if asked.Game != "" && asked.Game != s.Game {
		found = append(found, fmt.Sprintf("game %s, not %s", s.Game, asked.Game))
	}
	if asked.SameGame && !s.SameGame {
		found = append(found, "a play for each seat, not the same game")
	}
	if asked.HoldPauses && !s.HoldPauses {
		found = append(found, "pauses that are not held")
	}
	return found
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
		SameGame: t.sameGame, Game: t.game, HoldPauses: t.holdPauses,
	}
}

func decodeTerms(m *pb.Terms) (terms, error) {
	ms := func(n uint32) time.Duration { return time.Duration(n) * time.Millisecond }
	if len(m.GetId()) != 16 || min(m.DelayMs, m.LeadMs, m.IntervalMs, m.GraceMs) == 0 {
		return terms{}, errors.New("the match's terms are incomplete")
	}
	t := terms{[16]byte(m.Id), m.Name, ms(m.DelayMs), ms(m.LeadMs), ms(m.IntervalMs), ms(m.GraceMs), m.SameGame, m.HoldPauses, cmp.Or(m.Game, rawGame)}
	if err := t.settings(nil).Check(t.name); err != nil {
		return terms{}, errors.New("the match's terms are out of range")
	}
	return t, nil
}

// spell writes a duration without Go's trailing zeros: 3m, not 3m0s.
func spell(d time.Duration) string {
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	if strings.HasSuffix(text, "h0m") {
		text = strings.TrimSuffix(text, "0m")
	}
	return text
}
