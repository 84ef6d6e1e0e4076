package web

import (
	"io"
	"net/http"
	"net/url"
	"strings"

	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/pages"
	"github.com/delaycast/delaycast/node/web/internal/peerport"
	"github.com/delaycast/delaycast/node/web/spectator"
)

// publicRoutes shares no route with the node's own page, so no secret opens more.
func publicRoutes(p *publisher) http.Handler {
	b := &publicCache{publisher: p}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", pages.Page("audience/public", "public"))
	mux.Handle("GET /static/{file...}", pages.Files())
	mux.HandleFunc("GET /api/match/list", func(w http.ResponseWriter, _ *http.Request) { sendJSON(w, b.current().list) })
	mux.Handle("GET /api/match/show", publicRoute(b, (*publicAnswers).match, func(w http.ResponseWriter, _ *http.Request, n listedMatch) { sendJSON(w, n.json()) }))
	mux.Handle("GET /api/tournament/show", publicRoute(b, (*publicAnswers).tournament, func(w http.ResponseWriter, _ *http.Request, t listedTournament) { sendJSON(w, t.json()) }))
	mux.Handle("GET /watch.ticket", publicRoute(b, (*publicAnswers).ticket, func(w http.ResponseWriter, _ *http.Request, ticket string) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="watch.ticket"`)
		_, _ = io.WriteString(w, ticket+"\n")
	}))
	downloads := newPublicReplays(p.replays)
	mux.Handle("GET /replay", publicRoute(b, (*publicAnswers).match, downloads.serve))
	mux.Handle("GET /games.pgn", publicRoute(b, (*publicAnswers).pgn, downloads.servePGN))
	mux.Handle("GET /peer", peerport.Socket(p.host.AcceptPage))
	spectator.Routes(mux)
	mux.HandleFunc("/", noRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w.Header())
		// The page is a spectator, which calls the host and its relays at their own ports.
		policy := w.Header().Get("Content-Security-Policy")
		w.Header().Set("Content-Security-Policy", strings.Replace(policy, "connect-src 'self'", "connect-src 'self' ws: wss:", 1))
		mux.ServeHTTP(w, r)
	})
}

// longestQuery bounds the work of comparing a name.
const longestQuery = 1 << 10

// named finds what the query names. One that is not public looks like one that does not exist.
func named[T any](r *http.Request, noun string, all []T, nameOf func(T) string) (found T, _ error) {
	name := r.URL.Query().Get(noun)
	for _, one := range all {
		if len(name) <= longestQuery && names.Same(nameOf(one), name) {
			return one, nil
		}
	}
	return found, refuse(http.StatusNotFound, "there is no such %s: see the list of matches", noun)
}

func (p *publicAnswers) match(r *http.Request) (listedMatch, error) {
	return named(r, "match", p.matches, func(n listedMatch) string { return n.brief.Name })
}

func (p *publicAnswers) tournament(r *http.Request) (listedTournament, error) {
	return named(r, "tournament", p.tournaments, func(t listedTournament) string { return t.whole.Name })
}

// ticket returns the one that the query asks for or, if it names nothing, that of the only public thing.
func (p *publicAnswers) ticket(r *http.Request) (string, error) {
	switch query := r.URL.Query(); {
	case query.Has("match"):
		n, err := p.match(r)
		if err != nil {
			return "", err
		}
		return n.whole().WatchTicket, nil
	case query.Has("tournament"):
		t, err := p.tournament(r)
		return t.whole.WatchTicket, err
	}
	var choices []string
	var only func() string
	for _, t := range p.tournaments {
		choices, only = append(choices, "?tournament="+url.QueryEscape(t.whole.Name)), func() string { return t.whole.WatchTicket }
	}
	for _, n := range p.matches {
		if n.brief.Tournament == "" {
			choices, only = append(choices, "?match="+url.QueryEscape(n.brief.Name)), func() string { return n.whole().WatchTicket }
		}
	}
	switch len(choices) {
	case 0:
		return "", refuse(http.StatusNotFound, "nothing is public here yet: try again later, or ask the organiser for a ticket")
	case 1:
		return only(), nil
	}
	return "", invalid("several things are public here: end the address with one of %s", names.Some(choices, " "))
}

// publicRoute answers from the cache with what find gives.
func publicRoute[T any](b *publicCache, find func(*publicAnswers, *http.Request) (T, error), answer func(http.ResponseWriter, *http.Request, T)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if found, err := find(b.current(), r); err != nil {
			failVisit(w, r, err)
		} else {
			answer(w, r, found)
		}
	}
}

func sendJSON(w http.ResponseWriter, encoded []byte) {
	startJSON(w, http.StatusOK)
	_, _ = w.Write(encoded) // the asker has hung up
}
