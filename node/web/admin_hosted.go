package web

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// hosted is a match or a tournament. Most routes are the same for both, under /api/match/
// and /api/tournament/.
type hosted interface {
	Name() string
	Dir() string
	Settings() node.Settings
	Is(node.Settings) error
	Closed() bool
	Public() bool
	Spoils() bool
	Status() node.MatchStatus
	PublicStatus() node.MatchStatus
	WatchTicket() node.Ticket
	Tickets() []node.Ticket
	TicketFile(node.Ticket) string
	AddSeat(name string) (node.Ticket, error)
	AddCaster(name string) (node.Ticket, error)
	ReissueSeat(name string) (node.Ticket, error)
	RemoveSeat(name string) error
	SetTitle(title string, bestOf int) error
	Events(after uint64) []node.MatchEvent
	WaitEvents(ctx context.Context, after uint64) ([]node.MatchEvent, error)
	Listen(context.Context) <-chan node.Message
	ChatHistory(after uint64) []node.ChatLine
	Mute(name string, muted bool) error
	ChatRules() node.ChatRules
	SetChatRules(node.ChatRules) error
}

// A collection is a host's matches, or its tournaments.
type collection struct {
	noun          string
	names         func() []string
	get           func(name string) (hosted, error)
	open          func(name string, s node.Settings) (hosted, error)
	close, delete func(name string) error
}

// collectionOf returns the one that a request's route is of.
func (a *administration) collectionOf(r *http.Request) collection {
	h := a.host
	if strings.HasPrefix(r.URL.Path, "/api/tournament/") {
		return collection{
			"tournament", func() []string { return namesOf(h.Tournaments()) },
			func(name string) (hosted, error) { return h.Tournament(name) },
			func(name string, s node.Settings) (hosted, error) { return h.OpenTournament(name, s) },
			h.CloseTournament, h.DeleteTournament,
		}
	}
	return collection{
		"match", func() []string { return namesOf(h.Matches()) },
		func(name string) (hosted, error) { return h.Match(name) },
		func(name string, s node.Settings) (hosted, error) { return h.OpenMatch(name, s) },
		h.CloseMatch, h.DeleteMatch,
	}
}

func namesOf[T hosted](all []T) (known []string) {
	for _, one := range all {
		known = append(known, one.Name())
	}
	return known
}

// A target is how a request names a match or a tournament.
type target struct {
	Match      string `json:"match"`
	Tournament string `json:"tournament"`
}

// name returns the one that a collection's routes go by.
func (t target) name(reg collection) string {
	if reg.noun == "tournament" {
		return t.Tournament
	}
	return t.Match
}

// target returns what a request is about.
func (a *administration) target(r *http.Request, t target) (hosted, error) {
	reg := a.collectionOf(r)
	if t.name(reg) == "" || t.Match != "" && t.Tournament != "" {
		return nil, invalid("name one %s, and nothing else: set %[1]q", reg.noun)
	}
	found, err := reg.get(names.Read(t.name(reg), reg.names()))
	if err != nil {
		return nil, refuse(http.StatusNotFound, "%v", err)
	}
	return found, nil
}

// find is target for a route that only matches have.
func (a *administration) find(name string) (*node.Match, error) {
	if name == "" {
		return nil, invalid(`no match is named: set "match"`)
	}
	m, err := a.host.Match(names.Read(name, namesOf(a.host.Matches())))
	if err != nil {
		return nil, refuse(http.StatusNotFound, "%v", err)
	}
	return m, nil
}

// aboutEither is a route on what the query names. A slip in the query is refused:
// one in "public" would otherwise get private events posted.
func (a *administration) aboutEither(answer func(hosted, *http.Request) (any, error), fields ...string) answerer {
	return func(r *http.Request) (any, error) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return nil, invalid("the query cannot be read: %v; escape its values", err)
		}
		for key, values := range query {
			if key != a.collectionOf(r).noun && (!slices.Contains(fields, key) || len(values) > 1 || values[0] == "") {
				return nil, invalid("%q is unknown here, empty or given twice: see the manual's list of routes", key)
			}
		}
		found, err := a.target(r, target{query.Get("match"), query.Get("tournament")})
		if err != nil {
			return nil, err
		}
		return answer(found, r)
	}
}

// about is aboutEither for a route under /api/match/ alone.
func (a *administration) about(answer func(*node.Match, *http.Request) (any, error), fields ...string) answerer {
	return a.aboutEither(func(m hosted, r *http.Request) (any, error) { return answer(m.(*node.Match), r) }, fields...)
}

// matchesOf returns a tournament's matches, or the match itself.
func matchesOf(h hosted) []*node.Match {
	if t, ok := h.(*node.Tournament); ok {
		return t.Matches()
	}
	return []*node.Match{h.(*node.Match)}
}

type seatRequest struct {
	target
	Seat string `json:"seat"`
}

type addRequest struct {
	seatRequest
	Caster bool `json:"caster"`
}

func (a *administration) addSeat(r *http.Request, q addRequest) (any, error) {
	if q.Caster {
		return a.issue(r, q.seatRequest, hosted.AddCaster)
	}
	return a.issue(r, q.seatRequest, hosted.AddSeat)
}

func (a *administration) reissueSeat(r *http.Request, q seatRequest) (any, error) {
	return a.issue(r, q, hosted.ReissueSeat)
}

func (a *administration) issue(r *http.Request, q seatRequest, change func(hosted, string) (node.Ticket, error)) (any, error) {
	m, err := a.target(r, q.target)
	if err != nil {
		return nil, err
	}
	seat, err := oneName(q.Seat, everSeated(m))
	if err != nil {
		return nil, err
	}
	ticket, err := change(m, seat)
	if err != nil {
		return nil, err
	}
	return issued(m, ticket), nil
}

func (a *administration) removeSeat(r *http.Request, q seatRequest) (any, error) {
	m, err := a.target(r, q.target)
	if err == nil {
		q.Seat = names.Read(q.Seat, everSeated(m))
		err = m.RemoveSeat(q.Seat)
	}
	if err != nil {
		return nil, err
	}
	return map[string]any{a.collectionOf(r).noun: m.Name(), "seat": q.Seat, "removed": true}, nil
}
