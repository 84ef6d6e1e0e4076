package node

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/units"
)

const rawGame = "raw"

var gameName = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// Settings describe a match. A zero field has its default in a new match, and
// keeps its value in one that exists. Times count in whole milliseconds.
type Settings struct {
	// Players names up to 256 seats, in any script. Letter case does not tell two apart.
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
	// notice a pause at once. A new match does so unless CountPauses is set.
	HoldPauses bool
	// CountPauses lets paused time count, so that a pause longer than the delay shows
	// spectators the present.
	CountPauses bool
	// Casters names up to 32 who get a ticket with the CasterDelay. The host alone feeds them.
	Casters []string
	// CasterDelay is from 100 ms to the delay: by default half of it, up to 30 s.
	CasterDelay time.Duration
	// Shield keeps players from talking to spectators, who then cannot learn their
	// addresses or see them leave. Surviving the host then takes a relay.
	Shield bool
	// Direct lets players connect straight to spectators outside their own private
	// network, who then learn their addresses.
	Direct bool
	// Public lists the match, with its watch ticket, on the host's public page. Unlike
	// the other settings it can be turned on later, by opening the match again.
	Public bool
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
	if s.HoldPauses && s.CountPauses {
		return invalid("pauses cannot be both held and counted: choose one")
	}
	if len(s.Players) > maxSeats {
		return invalid("%d seats are too many: a match has at most %d", len(s.Players), maxSeats)
	}
	if len(s.Casters) > maxCasters {
		return invalid("%d casters are too many: a match has at most %d", len(s.Casters), maxCasters)
	}
	for i, caster := range s.Casters {
		if err := names.Check(caster); err != nil {
			return invalid("the caster %q %w; choose another name", caster, err)
		}
		if twin, ok := findTwin(slices.Concat(s.Players, s.Casters[:i]), caster); ok {
			return invalid("the caster %q has the same name as %q; give each its own", caster, twin)
		}
	}
	for i, seat := range s.Players {
		if err := names.Check(seat); err != nil {
			return invalid("the seat %q %w; choose another name", seat, err)
		}
		if (s.SameGame || cmp.Or(s.Game, rawGame) != rawGame) && names.Same(seat, gameFile) {
			return invalid("in a same-game match no seat can be called %q, since the rounds' archives are; choose another name", seat)
		}
		if twin, ok := findTwin(s.Players[:i], seat); ok {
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
		{"caster delay", s.CasterDelay, minCasterDelay, cmp.Or(s.Delay, maxDelay)},
	} {
		if limit.value != 0 && (limit.value < limit.low || limit.value > limit.top) {
			why := ""
			if limit.name == "lead" {
				why = ", which is half the delay"
			}
			return invalid("the %s of %s is out of range: choose from %s to %s%s",
				limit.name, units.Exact(limit.value), units.Exact(limit.low), units.Exact(limit.top), why)
		}
	}
	return checkAssets(s.Assets)
}

// ReadNames splits a list of names as a person typed it: at commas or semicolons of any
// script, and without the quotes and invisible characters that pasting brings along.
func ReadNames(typed string) []string { return names.ReadList(typed, nil) }

func findSeat(seats []string, typed string) (string, bool) { return names.Find(typed, seats) }

func findTwin(seats []string, name string) (string, bool) {
	if i := slices.IndexFunc(seats, func(seat string) bool { return names.Same(seat, name) }); i >= 0 {
		return seats[i], true
	}
	return "", false
}

// Is returns an error that lists the differences, unless the match is the one that s
// would create. Here a zero field means its default, but for Public, Assets and pauses,
// whose default has not always been the same.
func (m *Match) Is(s Settings) error {
	fresh, err := newTerms(m.Name(), s)
	if err != nil {
		return err
	}
	asked, has := fresh.settings(), m.Settings()
	asked.Players, asked.Casters, asked.HoldPauses, asked.CountPauses = s.Players, s.Casters, s.HoldPauses, s.CountPauses
	first := m.settingsWith(func(seat *pb.Seat) bool { return !seat.Added })
	// What follows from another setting is no difference of its own.
	if s.Lead == 0 && asked.Delay != has.Delay {
		asked.Lead = 0
	}
	if s.CasterDelay == 0 && asked.Delay != has.Delay {
		asked.CasterDelay = 0
	}
	found := has.differences(asked, first)
	for _, extra := range []struct {
		words string
		has   bool
	}{
		{"casters " + strings.Join(has.Casters, ","), len(s.Casters) == 0 && len(has.Casters) > 0 && len(first.Casters) > 0},
		{"the same game for all seats", has.SameGame && !asked.SameGame && has.Game == asked.Game},
		{"a shield", has.Shield && !asked.Shield},
		{"direct connections", has.Direct && !asked.Direct},
	} {
		if extra.has {
			found = append(found, extra.words)
		}
	}
	if len(found) > 0 {
		return invalid("the match %q exists with %s: ask for it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	return nil
}

// differences lists the fields that are set in asked and are otherwise in s. The
// names that the match began with are as good as its present ones, so that the command that
// created it always resumes it.
func (s Settings) differences(asked, first Settings) []string {
	var found []string
	sorted := func(seats []string) []string { return slices.Sorted(slices.Values(seats)) }
	compareNames := func(what string, have, had, want []string) {
		if len(want) > 0 && !slices.Equal(sorted(have), sorted(want)) && !slices.Equal(sorted(had), sorted(want)) {
			found = append(found, fmt.Sprintf("%s %s, not %s", what, cmp.Or(strings.Join(have, ","), "none"), strings.Join(want, ",")))
		}
	}
	compareNames("players", s.Players, first.Players, asked.Players)
	compareNames("casters", s.Casters, first.Casters, asked.Casters)
	compare := func(name string, have, want time.Duration) {
		if want != 0 && (have-want).Abs() >= time.Millisecond {
			found = append(found, fmt.Sprintf("%s %s, not %s", name, units.Exact(have), units.Exact(want)))
		}
	}
	compare("delay", s.Delay, asked.Delay)
	compare("lead", s.Lead, asked.Lead)
	compare("interval", s.Interval, asked.Interval)
	compare("grace", s.Grace, asked.Grace)
	compare("caster delay", s.CasterDelay, asked.CasterDelay)
	if asked.Shield && !s.Shield {
		found = append(found, "no shield")
	}
	if asked.Direct && !s.Direct {
		found = append(found, "no direct connections")
	}
	if asked.Game != "" && asked.Game != s.Game {
		found = append(found, fmt.Sprintf("game %s, not %s", s.Game, asked.Game))
	}
	if asked.SameGame && !s.SameGame {
		found = append(found, "a play for each seat, not the same game")
	}
	if asked.HoldPauses && !s.HoldPauses {
		found = append(found, "pauses that are not held")
	}
	if asked.CountPauses && s.HoldPauses {
		found = append(found, "pauses that are held")
	}
	return found
}
