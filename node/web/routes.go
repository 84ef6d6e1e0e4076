package web

import (
	"net/http"

	"github.com/delaycast/delaycast/node/games/autohost"
	"github.com/delaycast/delaycast/node/web/internal/metrics"
	"github.com/delaycast/delaycast/node/web/internal/pages"
)

// nodeRoutes returns the routes of a node's own page, which belong behind a [guard].
func nodeRoutes(cfg Config, role string, p *publisher, v *viewing) *http.ServeMux {
	rt := router{http.NewServeMux(), role}
	// Every other role is ahead of the audience.
	toLook := reader
	if role == "spectator" || role == "relay" || role == "front" {
		toLook = anybody
	}
	rt.handle("GET /api/status", toLook, answerer(func(*http.Request) (any, error) { return cfg.Status(), nil }))
	// A page asks this before it acts, to know that the node is there, and its time.
	rt.handle("GET /api/ping", anybody, answerer(func(*http.Request) (any, error) { return struct{}{}, nil }))
	rt.handle("GET /metrics", toLook, metrics.Handler(cfg.Status, cfg.Host))

	// Pages hold no data: they ask for it, with the secret.
	page := pages.Page("audience/machine", role)
	switch {
	case cfg.Host != nil:
		page = pages.Page("dashboard/dashboard", role)
		(&administration{publisher: p}).add(rt)
	case cfg.Spectator != nil:
		page = pages.Page("audience/spectator", role)
		v.add(rt, toLook)
		addChat(rt, cfg.Spectator)
		addFollow(rt, cfg.Spectator)
	case cfg.Autohost != nil:
		rt.handle("POST /api/join", admin, posted(func(_ *http.Request, o autohost.Order) (any, error) {
			return map[string]string{"server": o.Server}, cfg.Autohost.Add(o)
		}))
	}
	rt.handle("GET /node", anybody, page)
	rt.handle("GET /static/{file...}", anybody, pages.Files())
	if cfg.Front != nil {
		rt.handle("/", anybody, cfg.Front)
	} else {
		rt.handle("GET /{$}", anybody, page)
		rt.handle("/", anybody, http.HandlerFunc(noRoute))
	}
	return rt.mux
}
