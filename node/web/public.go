package web

import (
	"encoding/json"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/web/internal/pages"
)

// publicRoutes shares no route with the node's own page, so no secret opens more.
func publicRoutes(p *publisher) http.Handler {
	b := &board{publisher: p}
	mux := http.NewServeMux()
	mux.Handle("GET /{$}", pages.Page("public", "public"))
	mux.Handle("GET /static/{file}", pages.Files())
	mux.HandleFunc("GET /api/match/list", func(w http.ResponseWriter, _ *http.Request) {
		startJSON(w, http.StatusOK)
		_, _ = w.Write(b.current().list)
	})
	mux.HandleFunc("GET /api/match/show", b.about(func(w http.ResponseWriter, n notice) {
		startJSON(w, http.StatusOK)
		_, _ = w.Write(n.json)
	}))
	mux.HandleFunc("GET /watch.ticket", b.about(func(w http.ResponseWriter, n notice) {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Content-Disposition", `attachment; filename="watch.ticket"`)
		_, _ = io.WriteString(w, n.ticket+"\n")
	}))
	mux.HandleFunc("/", noRoute)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		protect(w.Header())
		mux.ServeHTTP(w, r)
	})
}

// A board holds the public answers. However many ask, it takes the matches' locks
// once in publicFreshness.
type board struct {
	*publisher

	mu     sync.Mutex
	posted *posting
}

// A posting does not change once it is made.
type posting struct {
	made    time.Time
	list    []byte
	notices []notice
}

type notice struct {
	name, ticket string
	json         []byte
}

// A publicMatch lists its fields one by one, so that none which is added to a
// status later is published unseen.
type publicMatch struct {
	Name         string       `json:"name"`
	DelaySeconds float64      `json:"delay_seconds"`
	Game         string       `json:"game"`
	SameGame     bool         `json:"same_game"`
	Seats        []string     `json:"seats"`
	Closed       bool         `json:"closed"`
	Audience     int          `json:"audience"`
	Rounds       []node.Round `json:"rounds"`
	WatchTicket  string       `json:"watch_ticket,omitempty"`
}

func (b *board) current() *posting {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.posted == nil || time.Since(b.posted.made) >= publicFreshness {
		b.posted = b.post()
	}
	return b.posted
}

func (b *board) post() *posting {
	p, list := &posting{}, []publicMatch{}
	for _, m := range b.host.Matches() {
		if b.listing(m) != Listed {
			continue
		}
		s, ticket := m.PublicStatus(), m.WatchTicket()
		view := publicMatch{s.Name, s.DelaySeconds, ticket.Game(), ticket.SameGame(), s.Seats, s.Closed, s.Audience, s.Rounds, ticket.String()}
		whole, _ := json.Marshal(view) // nothing in it can fail to encode
		p.notices = append(p.notices, notice{s.Name, view.WatchTicket, whole})
		// The list stays small as a tournament goes on.
		view.WatchTicket, view.Rounds = "", []node.Round{}
		for _, round := range s.Rounds {
			if round.State == node.Countdown || round.State == node.OnAir {
				view.Rounds = append(view.Rounds, round)
			}
		}
		list = append(list, view)
	}
	p.list, _ = json.Marshal(map[string]any{"matches": list})
	p.made = time.Now()
	return p
}

func (b *board) about(answer func(http.ResponseWriter, notice)) http.HandlerFunc {
	const longestName = 1 << 10
	return func(w http.ResponseWriter, r *http.Request) {
		name := r.URL.Query().Get("match")
		for _, n := range b.current().notices {
			if len(name) <= longestName && names.Same(n.name, name) {
				answer(w, n)
				return
			}
		}
		// A match that is not public looks like one that does not exist.
		fail(w, refuse(http.StatusNotFound, "there is no such match: see the list of matches"))
	}
}
