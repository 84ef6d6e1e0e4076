package web

import (
	"cmp"
	"net/http"
	"slices"
	"strings"
	"sync"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
)

// administration is the routes of "delaycast match" and "delaycast tournament". Names go in the query or the
// body and never in the path, where a seat called ".." could not be reached.
type administration struct {
	*publisher
	// creating is held from looking at a name's match to opening it.
	creating sync.Mutex
	// ruling is held from reading a chat's rules to setting them.
	ruling sync.Mutex
}

func (a *administration) add(rt router) {
	rt.handle("GET /api/match/list", reader, answerer(a.list))
	rt.handle("GET /api/tournament/list", reader, answerer(a.listTournaments))
	rt.handle("GET /api/match/overview", reader, answerer(a.overview))
	rt.handle("GET /api/match/diagnostics", reader, a.about(func(m *node.Match, _ *http.Request) (any, error) { return m.Diagnostics(), nil }))
	a.addDownloads(rt)
	rt.handle("GET /api/backup", admin, http.HandlerFunc(a.backup))
	rt.handle("POST /api/match/score", admin, posted(a.score))
	rt.handle("POST /api/match/void", admin, posted(a.void))
	for _, root := range []string{"/api/match/", "/api/tournament/"} {
		get, post := "GET "+root, "POST "+root
		rt.handle(get+"show", reader, a.aboutEither(func(m hosted, _ *http.Request) (any, error) { return a.describe(m), nil }))
		rt.handle(get+"events", reader, a.aboutEither(events, "after", "public", "wait"))
		rt.handle(get+"tickets", admin, a.aboutEither(func(m hosted, _ *http.Request) (any, error) { return a.tickets(m), nil }))
		rt.handle(get+"chat", admin, http.HandlerFunc(a.chat))
		rt.handle(get+"chat/history", admin, a.aboutEither(chatHistory, "after"))
		rt.handle(post+"chat/rules", admin, posted(a.chatRules))
		rt.handle(post+"mute", admin, a.mute(true))
		rt.handle(post+"unmute", admin, a.mute(false))
		rt.handle(post+"new", admin, posted(a.create))
		rt.handle(post+"title", admin, posted(a.title))
		rt.handle(post+"publish", admin, posted(a.publish))
		rt.handle(post+"close", admin, posted(a.close))
		rt.handle(post+"delete", admin, posted(a.delete))
		rt.handle(post+"seat/add", admin, posted(a.addSeat))
		rt.handle(post+"seat/remove", admin, posted(a.removeSeat))
		rt.handle(post+"seat/reissue", admin, posted(a.reissueSeat))
	}
}

type voidRequest struct {
	Match string `json:"match"`
	Seat  string `json:"seat"`
	Round int    `json:"round"`
}

func (a *administration) void(_ *http.Request, q voidRequest) (any, error) {
	m, err := a.find(q.Match)
	if err == nil {
		err = m.Void(names.Read(q.Seat, everSeated(m)), q.Round)
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

type scoreRequest struct {
	Match string `json:"match"`
	Score string `json:"score"`
}

func (a *administration) score(_ *http.Request, q scoreRequest) (any, error) {
	m, err := a.find(q.Match)
	if err == nil {
		err = m.SetScore(q.Score)
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

// A titleRequest keeps what it leaves out.
type titleRequest struct {
	target
	Title  *string `json:"title"`
	BestOf *int    `json:"best_of"`
}

func (a *administration) title(r *http.Request, q titleRequest) (any, error) {
	m, err := a.target(r, q.target)
	if err == nil {
		has := m.Settings()
		err = m.SetTitle(strings.TrimSpace(*cmp.Or(q.Title, &has.Title)), *cmp.Or(q.BestOf, &has.BestOf))
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

func (a *administration) publish(r *http.Request, q target) (any, error) {
	a.creating.Lock()
	defer a.creating.Unlock()
	m, err := a.target(r, q)
	if err = cmp.Or(stillWanted(r), err); err == nil {
		_, err = a.collectionOf(r).open(m.Name(), node.Settings{Public: true})
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

func (a *administration) close(r *http.Request, q target) (any, error) {
	m, err := a.target(r, q)
	if err == nil {
		err = a.collectionOf(r).close(m.Name())
	}
	if err != nil {
		return nil, err
	}
	return a.describe(m), nil
}

type deleteRequest struct {
	target
	Yes   bool `json:"yes"`
	Force bool `json:"force"`
}

// delete asks for two consents. Every match that was played needs the first, so it
// becomes a habit, and must not be the one that ends a match under way.
func (a *administration) delete(r *http.Request, q deleteRequest) (any, error) {
	m, err := a.target(r, q.target)
	if err != nil {
		return nil, err
	}
	reg, name, matches := a.collectionOf(r), m.Name(), matchesOf(m)
	played := slices.IndexFunc(matches, func(m *node.Match) bool { return len(m.Status().Rounds) > 0 })
	switch {
	case !q.Force && !m.Closed():
		return nil, invalid("the %s %q is open: close it first%s", reg.noun, name, forCommand(r, ", or stop it at once with --force"))
	case !q.Force && !m.PublicStatus().Closed:
		return nil, invalid("the %s %q is still on the air: wait until its delay has drained%s", reg.noun, name, forCommand(r, ", or stop it at once with --force"))
	case !q.Yes && played >= 0:
		return nil, invalid("deleting %q destroys its rounds and their archives: copy what you need from %s, then %s", name, archiveFolder(matches[played]), cmp.Or(forCommand(r, "add --yes"), `set "yes"`))
	}
	if err := reg.delete(name); err != nil {
		return nil, err
	}
	a.deleted(m)
	return map[string]any{reg.noun: name, "deleted": true}, nil
}
