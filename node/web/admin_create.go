package web

import (
	"cmp"
	"encoding/json"
	"math"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// What a request for a new match wants done if the name is in use.
const (
	ifSame   = "same"   // answer with that match, if it is what would have been made
	ifResume = "resume" // answer with it, if it has the settings that are given
	ifRefuse = "refuse"
)

// A createRequest's switches are nil if they were left out.
type createRequest struct {
	target
	Title              string   `json:"title"`
	BestOf             int      `json:"best_of"`
	IfExists           string   `json:"if_exists"`
	Players            nameList `json:"players"`
	Casters            nameList `json:"casters"`
	DelaySeconds       float64  `json:"delay_seconds"`
	CasterDelaySeconds float64  `json:"caster_delay_seconds"`
	LeadSeconds        float64  `json:"lead_seconds"`
	IntervalSeconds    float64  `json:"interval_seconds"`
	GraceSeconds       float64  `json:"grace_seconds"`
	Game               string   `json:"game"`
	SameGame           *bool    `json:"same_game"`
	HoldPauses         *bool    `json:"hold_pauses"`
	Shield             *bool    `json:"shield"`
	Direct             *bool    `json:"direct"`
	Public             *bool    `json:"public"`
	Assets             []string `json:"assets"`
}

func isOn(choice *bool) bool  { return choice != nil && *choice }
func isOff(choice *bool) bool { return choice != nil && !*choice }

func (a *administration) create(r *http.Request, q createRequest) (any, error) {
	// A stolen secret must not be a way to read the host's files.
	if len(q.Assets) > 0 && rightOf(r) < owner {
		return nil, refuse(http.StatusForbidden, "assets are files of the host's machine: name them there, with delaycast match new --asset")
	}
	if q.IfExists = cmp.Or(q.IfExists, ifSame); !slices.Contains([]string{ifSame, ifResume, ifRefuse}, q.IfExists) {
		return nil, invalid(`"if_exists" cannot be %.20q: choose %s, %s or %s`, q.IfExists, ifSame, ifResume, ifRefuse)
	}
	a.creating.Lock()
	defer a.creating.Unlock()
	if err := stillWanted(r); err != nil { // another may have been copying assets
		return nil, err
	}
	reg := a.collectionOf(r)
	name := names.Read(q.name(reg), reg.names())
	existing, err := reg.get(name)
	if err != nil {
		existing = nil
	}
	s, err := q.settings(existing)
	if reg.noun == "tournament" && q.Match != "" {
		return nil, invalid(`a tournament is named by "tournament": leave "match" out`)
	} else if reg.noun == "match" && q.Tournament != "" && err == nil {
		err = a.enter(q, &s)
	}
	if err == nil {
		err = s.Check(name)
	}
	if err == nil && existing != nil {
		err = q.accepts(reg.noun, existing, s)
	}
	if err != nil {
		return nil, err
	}
	m, err := reg.open(name, s)
	if err != nil {
		return nil, err
	}
	return a.tickets(m), nil
}

// enter makes settings those of a tournament's match.
func (a *administration) enter(q createRequest, s *node.Settings) (err error) {
	t, err := a.host.Tournament(names.Read(q.Tournament, namesOf(a.host.Tournaments())))
	if err != nil {
		return err
	}
	has := t.Settings()
	if isOff(q.SameGame) && has.SameGame || isOff(q.Shield) && has.Shield || isOff(q.Direct) && has.Direct || isOff(q.Public) && a.listing(t) != Private {
		return invalid("a match cannot turn off the same game, the shield, direct connections or the listing of its tournament: make it by itself")
	}
	s.Tournament, s.Public = t.Name(), s.Public && a.listing(t) == Private
	s.Players, err = q.Players.read(has.Players)
	return err
}

func (q createRequest) settings(existing hosted) (s node.Settings, err error) {
	var known []string
	if existing != nil {
		known = everSeated(existing)
	}
	s = node.Settings{
		Assets: q.Assets, Delay: duration(q.DelaySeconds), CasterDelay: duration(q.CasterDelaySeconds),
		Lead: duration(q.LeadSeconds), Interval: duration(q.IntervalSeconds), Grace: duration(q.GraceSeconds),
		Game: q.Game, SameGame: isOn(q.SameGame), HoldPauses: isOn(q.HoldPauses), CountPauses: isOff(q.HoldPauses),
		Shield: isOn(q.Shield), Direct: isOn(q.Direct), Public: isOn(q.Public), Title: strings.TrimSpace(q.Title), BestOf: q.BestOf,
	}
	if s.Players, err = q.Players.read(known); err == nil {
		s.Casters, err = q.Casters.read(known)
	}
	return s, err
}

// accepts refuses a match that OpenMatch would answer with, although it is not the one
// that was asked for. To OpenMatch, a zero setting is any.
func (q createRequest) accepts(noun string, m hosted, asked node.Settings) error {
	has := m.Settings()
	switch {
	case q.IfExists == ifRefuse:
		return invalid("there is a %s %q already: give the new one another name", noun, m.Name())
	case isOff(q.Public) && m.Public():
		return invalid("the %s %q exists and is public, which cannot be undone: give the new %[1]s another name", noun, m.Name())
	case q.IfExists == ifResume || len(asked.Players) == 0: // it describes no whole match
		asked.Shield = asked.Shield || has.Shield && q.Shield == nil
		asked.Direct = asked.Direct || has.Direct && q.Direct == nil
		asked.SameGame = asked.SameGame || has.SameGame && q.SameGame == nil
		asked.Players, asked.Casters = has.Players, has.Casters // OpenMatch compares those that are given
		asked.Delay, asked.Lead, asked.CasterDelay = has.Delay, has.Lead, has.CasterDelay
		asked.Interval, asked.Grace, asked.Game = has.Interval, has.Grace, has.Game
		asked.Tournament, asked.Title, asked.BestOf = has.Tournament, "", 0
	}
	return m.Is(asked)
}

// duration keeps a number that is out of range so, and only zero gives zero, which
// means the default.
func duration(seconds float64) time.Duration {
	if seconds == 0 {
		return 0
	}
	const longest = 1e9
	return time.Duration(math.Copysign(max(1, math.Round(min(math.Abs(seconds), longest)*1e9)), seconds))
}

// A nameList is an array of names, or one string as a person typed it.
type nameList struct {
	typed string
	items []string
}

func (l *nameList) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		return json.Unmarshal(data, &l.typed)
	}
	return json.Unmarshal(data, &l.items)
}

func (l nameList) read(known []string) ([]string, error) {
	list := names.ReadList(l.typed, known)
	for _, item := range l.items {
		name, err := oneName(item, known)
		if err != nil {
			return nil, err
		}
		list = append(list, name)
	}
	return list, nil
}

// oneName reads the name of a seat that may be new.
func oneName(typed string, known []string) (string, error) {
	name := names.Read(typed, known)
	if names.IsList(name) && !slices.Contains(known, name) {
		return "", invalid("%.80q looks like a list: give each name by itself, with no comma or semicolon in it", name)
	}
	return name, nil
}

// everSeated names a match's seats and casters, and then those that it has had.
func everSeated(m hosted) []string {
	s := m.Settings()
	known := slices.Concat(s.Players, s.Casters)
	for _, member := range m.Status().Roster {
		if member.Left && (member.Kind == node.SeatMember || member.Kind == node.CasterMember) {
			known = append(known, member.Name)
		}
	}
	return known
}
