package web

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node"
)

// administration is the routes of "delaycast match". Names go in the query or the
// body and never in the path, where a seat called ".." could not be reached.
type administration struct{ host *node.Host }

func (a administration) add(rt router) {
	rt.handle("GET /api/match/list", reader, answerer(a.list))
	rt.handle("GET /api/match/show", reader, a.about(func(m *node.Match, _ *http.Request) (any, error) { return describe(m), nil }))
	rt.handle("GET /api/match/events", reader, a.about(events, "after", "public", "wait"))
	rt.handle("GET /api/match/diagnostics", reader, a.about(func(m *node.Match, _ *http.Request) (any, error) { return m.Diagnostics(), nil }))
	rt.handle("GET /api/match/tickets", admin, a.about(func(m *node.Match, _ *http.Request) (any, error) { return tickets(m), nil }))
	rt.handle("GET /api/match/chat", admin, http.HandlerFunc(a.chat))
	rt.handle("POST /api/match/mute", admin, a.mute(true))
	rt.handle("POST /api/match/unmute", admin, a.mute(false))
	rt.handle("POST /api/match/new", admin, posted(a.create))
	rt.handle("POST /api/match/close", admin, posted(a.close))
	rt.handle("POST /api/match/delete", admin, posted(a.delete))
	rt.handle("POST /api/match/seat/add", admin, posted(a.addSeat))
	rt.handle("POST /api/match/seat/remove", admin, posted(a.removeSeat))
	rt.handle("POST /api/match/seat/reissue", admin, posted(a.reissueSeat))
}

func (a administration) find(name string) (*node.Match, error) {
	if name == "" {
		return nil, invalid(`no match is named: set "match"`)
	}
	m, err := a.host.Match(name)
	if err != nil {
		return nil, refuse(http.StatusNotFound, "%v", err)
	}
	return m, nil
}

// about is a route on the match that the query names. A slip in the query is refused:
// one in "public" would otherwise get private events posted.
func (a administration) about(answer func(*node.Match, *http.Request) (any, error), fields ...string) answerer {
	return func(r *http.Request) (any, error) {
		query, err := url.ParseQuery(r.URL.RawQuery)
		if err != nil {
			return nil, invalid("the query cannot be read: %v; escape its values", err)
		}
		for key, values := range query {
			if key != "match" && (!slices.Contains(fields, key) || len(values) > 1 || values[0] == "") {
				return nil, invalid("%q is unknown here, empty or given twice: see the manual's list of routes", key)
			}
		}
		m, err := a.find(query.Get("match"))
		if err != nil {
			return nil, err
		}
		return answer(m, r)
	}
}

func (a administration) list(*http.Request) (any, error) {
	matches := []description{}
	for _, m := range a.host.Matches() {
		matches = append(matches, describe(m))
	}
	return map[string]any{"matches": matches}, nil
}

type matchRequest struct {
	Match string `json:"match"`
}

type createRequest struct {
	Match              string   `json:"match"`
	Players            []string `json:"players"`
	Casters            []string `json:"casters"`
	DelaySeconds       float64  `json:"delay_seconds"`
	CasterDelaySeconds float64  `json:"caster_delay_seconds"`
	Assets             []string `json:"assets"`
	terms
}

func (a administration) create(r *http.Request, q createRequest) (any, error) {
	// A stolen secret must not be a way to read the host's files.
	if len(q.Assets) > 0 && rightOf(r) < owner {
		return nil, refuse(http.StatusForbidden, "assets are files of the host's machine: name them there, with delaycast match new --asset")
	}
	m, err := a.host.OpenMatch(q.Match, node.Settings{
		Players: q.Players, Casters: q.Casters, Assets: q.Assets,
		Delay: duration(q.DelaySeconds), CasterDelay: duration(q.CasterDelaySeconds),
		Lead: duration(q.LeadSeconds), Interval: duration(q.IntervalSeconds), Grace: duration(q.GraceSeconds),
		Game: q.Game, SameGame: q.SameGame, HoldPauses: q.HoldPauses, Shield: q.Shield,
	})
	if err != nil {
		return nil, err
	}
	return tickets(m), nil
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

func (a administration) close(_ *http.Request, q matchRequest) (any, error) {
	m, err := a.find(q.Match)
	if err == nil {
		err = a.host.CloseMatch(q.Match)
	}
	if err != nil {
		return nil, err
	}
	return describe(m), nil
}

type deleteRequest struct {
	Match string `json:"match"`
	Yes   bool   `json:"yes"`
	Force bool   `json:"force"`
}

// delete asks for two consents. Every match that was played needs the first, so it
// becomes a habit, and must not be the one that ends a match under way.
func (a administration) delete(_ *http.Request, q deleteRequest) (any, error) {
	m, err := a.find(q.Match)
	if err != nil {
		return nil, err
	}
	d := describe(m)
	switch {
	case !q.Force && !d.Closed:
		return nil, invalid("the match %q is open: close it first, or stop it at once with --force", d.Name)
	case !q.Force && !m.PublicStatus().Closed:
		return nil, invalid("the match %q is still on the air: wait until its delay has drained, or stop it at once with --force", d.Name)
	case !q.Yes && len(d.Rounds) > 0:
		return nil, invalid("deleting %q destroys its rounds and their archives: copy what you need from %s, then add --yes", d.Name, archiveFolder(m))
	}
	if err := a.host.DeleteMatch(q.Match); err != nil {
		return nil, err
	}
	return map[string]any{"match": d.Name, "deleted": true}, nil
}
