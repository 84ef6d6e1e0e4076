package web

import (
	"cmp"
	"net/http"
	"net/url"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// administration is the routes of "delaycast match". Names go in the query or the
// body and never in the path, where a seat called ".." could not be reached.
type administration struct {
	*publisher
	// creating is held from looking at a name's match to opening it.
	creating sync.Mutex
}

func (a *administration) add(rt router) {
	rt.handle("GET /api/match/list", reader, answerer(a.list))
	rt.handle("GET /api/match/overview", reader, answerer(a.overview))
	rt.handle("GET /api/match/show", reader, a.about(func(m *node.Match, _ *http.Request) (any, error) { return a.describe(m), nil }))
	rt.handle("GET /api/match/events", reader, a.about(events, "after", "public", "wait"))
	rt.handle("GET /api/match/diagnostics", reader, a.about(func(m *node.Match, _ *http.Request) (any, error) { return m.Diagnostics(), nil }))
	rt.handle("GET /api/match/tickets", admin, a.about(func(m *node.Match, _ *http.Request) (any, error) { return a.tickets(m), nil }))
	rt.handle("GET /api/match/chat", admin, http.HandlerFunc(a.chat))
	rt.handle("GET /api/match/chat/history", admin, a.about(chatHistory, "after"))
	a.addDownloads(rt)
	rt.handle("GET /api/backup", admin, http.HandlerFunc(a.backup))
	rt.handle("POST /api/match/mute", admin, a.mute(true))
	rt.handle("POST /api/match/unmute", admin, a.mute(false))
	rt.handle("POST /api/match/new", admin, posted(a.create))
	rt.handle("POST /api/match/publish", admin, posted(a.publish))
	rt.handle("POST /api/match/close", admin, posted(a.close))
	rt.handle("POST /api/match/delete", admin, posted(a.delete))
	rt.handle("POST /api/match/seat/add", admin, posted(a.addSeat))
	rt.handle("POST /api/match/seat/remove", admin, posted(a.removeSeat))
	rt.handle("POST /api/match/seat/reissue", admin, posted(a.reissueSeat))
}

func (a *administration) find(name string) (*node.Match, error) {
	if name == "" {
		return nil, invalid(`no match is named: set "match"`)
	}
	m, err := a.host.Match(names.Read(name, matchNames(a.host)))
	if err != nil {
		return nil, refuse(http.StatusNotFound, "%v", err)
	}
	return m, nil
}

// about is a route on the match that the query names. A slip in the query is refused:
// one in "public" would otherwise get private events posted.
func (a *administration) about(answer func(*node.Match, *http.Request) (any, error), fields ...string) answerer {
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

type matchRequest struct {
	Match string `json:"match"`
}

func (a *administration) publish(_ *http.Request, q matchRequest) (any, error) {
	a.creating.Lock()
	defer a.creating.Unlock()
	m, err := a.find(q.Match)
	if err == nil {
		_, err = a.host.OpenMatch(m.Name(), node.Settings{Public: true})
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

func (a *administration) close(_ *http.Request, q matchRequest) (any, error) {
	m, err := a.find(q.Match)
	if err == nil {
		err = a.host.CloseMatch(m.Name())
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

type deleteRequest struct {
	Match string `json:"match"`
	Yes   bool   `json:"yes"`
	Force bool   `json:"force"`
}

// delete asks for two consents. Every match that was played needs the first, so it
// becomes a habit, and must not be the one that ends a match under way.
func (a *administration) delete(r *http.Request, q deleteRequest) (any, error) {
	m, err := a.find(q.Match)
	if err != nil {
		return nil, err
	}
	d := a.describe(m)
	switch {
	case !q.Force && !d.Closed:
		return nil, invalid("the match %q is open: close it first%s", d.Name, forCommand(r, ", or stop it at once with --force"))
	case !q.Force && !m.PublicStatus().Closed:
		return nil, invalid("the match %q is still on the air: wait until its delay has drained%s", d.Name, forCommand(r, ", or stop it at once with --force"))
	case !q.Yes && len(d.Rounds) > 0:
		return nil, invalid("deleting %q destroys its rounds and their archives: copy what you need from %s, then %s", d.Name, archiveFolder(m), cmp.Or(forCommand(r, "add --yes"), `set "yes"`))
	}
	if err := a.host.DeleteMatch(m.Name()); err != nil {
		return nil, err
	}
	a.deleted(m.Name())
	return map[string]any{"match": d.Name, "deleted": true}, nil
}
