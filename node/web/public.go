package web

import (
	"encoding/json"
	"io"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/live"
	"github.com/delaycast/delaycast/node/web/internal/pages"
)

// publicRoutes shares no route with the node's own page, so no secret opens more.
func publicRoutes(p *publisher) http.Handler {
	b := &publicCache{publisher: p}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", pages.Page("audience/public", "public"))
	mux.Handle("GET /static/{file...}", pages.Files())
	mux.HandleFunc("GET /api/match/list", func(w http.ResponseWriter, _ *http.Request) {
		startJSON(w, http.StatusOK)
		_, _ = w.Write(b.current().list)
	})
	mux.HandleFunc("GET /api/match/show", b.about(func(w http.ResponseWriter, _ *http.Request, n listedMatch) {
		startJSON(w, http.StatusOK)
		_, _ = w.Write(n.json())
	}))
	mux.HandleFunc("GET /watch.ticket", b.about(func(w http.ResponseWriter, _ *http.Request, n listedMatch) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="watch.ticket"`)
		_, _ = io.WriteString(w, n.match.WatchTicket().String()+"\n")
	}))
	mux.HandleFunc("GET /replay", b.about(newPublicReplays(p.replays).serve))
	mux.HandleFunc("/", noRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w.Header())
		mux.ServeHTTP(w, r)
	})
}

// A publicCache has the public answers. However many ask, it takes the matches' locks
// once in publicFreshness.
type publicCache struct {
	*publisher

	mu      sync.Mutex
	answers *publicAnswers
}

// publicAnswers do not change once they are made.
type publicAnswers struct {
	made    time.Time
	list    []byte
	matches []listedMatch
}

type listedMatch struct {
	match *node.Match
	// brief has no ticket and no finished rounds, so the list stays small as a tournament goes on.
	brief publicMatch
	// whole is all of the match, and json its encoding. They are made only if somebody asks.
	whole func() publicMatch
	json  func() []byte
}

// A publicMatch lists its fields one by one, so that none which is added to a
// status later is published unseen.
type publicMatch struct {
	Name         string        `json:"name"`
	DelaySeconds float64       `json:"delay_seconds"`
	Game         string        `json:"game"`
	SameGame     bool          `json:"same_game"`
	Seats        []string      `json:"seats"`
	Closed       bool          `json:"closed"`
	Audience     int           `json:"audience"`
	Rounds       []live.Airing `json:"rounds"`
	WatchTicket  string        `json:"watch_ticket,omitempty"`
}

func (b *publicCache) current() *publicAnswers {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.answers == nil || time.Since(b.answers.made) >= publicFreshness {
		b.answers = b.build()
	}
	return b.answers
}

func (b *publicCache) build() *publicAnswers {
	over := map[*node.Match]publicMatch{}
	if b.answers != nil {
		for _, n := range b.answers.matches {
			if n.brief.Closed {
				over[n.match] = n.brief
			}
		}
	}
	p, list := &publicAnswers{}, []publicMatch{}
	for m, status := range live.Matches(b.host, b.host.Status()) {
		if b.listing(m) != Listed {
			continue
		}
		// The host's status is ahead of the public's, so it says only whether to ask again.
		brief, known := over[m]
		if !known || !live.Idle(status) || brief.Audience > 0 || !slices.Equal(brief.Seats, status.Seats) {
			brief = publicView(m, status)
			brief.WatchTicket = ""
			brief.Rounds = slices.DeleteFunc(brief.Rounds, func(r live.Airing) bool { return !live.UnderWay(r.Round) })
		}
		list = append(list, brief)
		whole := sync.OnceValue(func() publicMatch { return publicView(m, status) })
		p.matches = append(p.matches, listedMatch{m, brief, whole, sync.OnceValue(func() []byte {
			encoded, _ := json.Marshal(whole()) // nothing in it can fail to encode
			return encoded
		})})
	}
	p.list, _ = json.Marshal(map[string]any{"matches": list})
	p.made = time.Now()
	return p
}

func publicView(m *node.Match, hosts node.MatchStatus) publicMatch {
	s, ticket := m.PublicStatus(), m.WatchTicket()
	rounds := live.Airings(s.Rounds, hosts.Rounds, m.Settings().Interval)
	return publicMatch{s.Name, s.DelaySeconds, ticket.Game(), ticket.SameGame(), s.Seats, s.Closed, s.Audience, rounds, ticket.String()}
}

func (b *publicCache) about(answer func(http.ResponseWriter, *http.Request, listedMatch)) http.HandlerFunc {
	const longestName = 1 << 10
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Query().Get("match")
		for _, n := range b.current().matches {
			if len(name) <= longestName && names.Same(n.brief.Name, name) {
				answer(w, r, n)
				return
			}
		}
		// A match that is not public looks like one that does not exist.
		failVisit(w, r, refuse(http.StatusNotFound, "there is no such match: see the list of matches"))
	}
}
