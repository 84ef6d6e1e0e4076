package ticket

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/units"
)

const (
	// RawGame is the game of a match that takes any bytes, and knows nothing of them.
	RawGame = "raw"
	// chessGame is the game in which each seat is a hall, with boards of its own.
	chessGame = "chess"
	// GameFile starts the name of a same-game round's archive, so no seat can have it.
	GameFile = "round"
)

var gameName = regexp.MustCompile(`^[a-z0-9]{1,32}$`)

// Settings are what an organiser asks for. They are node.Settings, field for field.
type Settings struct {
	Players     []string
	Delay       time.Duration
	Lead        time.Duration
	Interval    time.Duration
	Grace       time.Duration
	SameGame    bool
	Game        string
	HoldPauses  bool
	CountPauses bool
	Casters     []string
	CasterDelay time.Duration
	Shield      bool
	Direct      bool
	Public      bool
	Assets      []string
	Tournament  string
	Title       string
	BestOf      int
}

// sameGame reports whether all seats record one game, which most games imply.
func (s Settings) sameGame() bool {
	return s.SameGame || !slices.Contains([]string{"", RawGame, chessGame}, s.Game)
}

// Check reports what is wrong with a match's name or with the fields that are set.
func (s Settings) Check(name string) error {
	if err := names.Check(name); err != nil {
		return fault.Invalid("the name %q %w; choose another", name, err)
	}
	if s.Game != "" && !gameName.MatchString(s.Game) {
		return fault.Invalid("%q cannot name a game's format: use up to 32 small letters and digits", s.Game)
	}
	if s.Game == chessGame && s.SameGame {
		return fault.Invalid("in chess each seat has boards of its own, so its seats cannot record the same game: leave that setting out")
	}
	if err := CheckTitle(s.Title, s.BestOf); err != nil {
		return err
	}
	if s.HoldPauses && s.CountPauses {
		return fault.Invalid("pauses cannot be both held and counted: choose one")
	}
	if len(s.Players) > MaxSeats {
		return fault.Invalid("%d seats are too many: a match has at most %d", len(s.Players), MaxSeats)
	}
	if len(s.Casters) > maxCasters {
		return fault.Invalid("%d casters are too many: a match has at most %d", len(s.Casters), maxCasters)
	}
	for i, caster := range s.Casters {
		if err := names.Check(caster); err != nil {
			return fault.Invalid("the caster %q %w; choose another name", caster, err)
		}
		if same, ok := findSame(slices.Concat(s.Players, s.Casters[:i]), caster); ok {
			return fault.Invalid("the caster %q has the same name as the player or caster %q; give each its own", caster, same)
		}
	}
	for i, seat := range s.Players {
		if err := names.Check(seat); err != nil {
			return fault.Invalid("the seat %q %w; choose another name", seat, err)
		}
		if s.sameGame() && names.Same(seat, GameFile) {
			return fault.Invalid("in a same-game match no seat can be called %q, since the rounds' archives are; choose another name", seat)
		}
		if same, ok := findSame(s.Players[:i], seat); ok {
			return fault.Invalid("the seats %q and %q have the same name; give each its own", same, seat)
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
			return fault.Invalid("the %s of %s is out of range: choose from %s to %s%s",
				limit.name, units.Exact(limit.value), units.Exact(limit.low), units.Exact(limit.top), why)
		}
	}
	return nil
}

func findSame(seats []string, name string) (string, bool) {
	if i := slices.IndexFunc(seats, func(seat string) bool { return names.Same(seat, name) }); i >= 0 {
		return seats[i], true
	}
	return "", false
}

// Differences lists the fields that are set in asked and are otherwise in s. The
// names that the match began with are as good as its present ones, so that the command that
// created it always resumes it.
func (s Settings) Differences(asked, first Settings) []string {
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
	if asked.Tournament != "" && !names.Same(asked.Tournament, s.Tournament) {
		found = append(found, fmt.Sprintf("tournament %s, not %s", cmp.Or(s.Tournament, "none"), asked.Tournament))
	}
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
