package web

import (
	"context"
	"crypto/subtle"
	"net/http"
	"strings"
)

// A right is what a request's secret allows. Each includes those before it.
type right int

const (
	anybody right = iota
	// overlay sees what a caster's caption shows.
	overlay
	// reader sees the present, but no ticket and no chat, and changes nothing.
	reader
	admin
	// owner has just read the running node's card, and so can read its user's files.
	owner
)

type rightKey struct{}

func rightOf(r *http.Request) right {
	granted, _ := r.Context().Value(rightKey{}).(right)
	return granted
}

// A guard stands before a node's routes. The secret travels in a header that a page
// must set itself. Unlike a cookie, which a browser shares between a machine's ports,
// that is never sent on another page's behalf.
type guard struct {
	routes  http.Handler
	secrets map[string]right
	// least is needed for every request, whatever its route asks.
	least right
	// name is the host name in the user's address, if there is one.
	name string
}

func (g *guard) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	protect(w.Header())
	granted := g.right(r)
	switch {
	case granted < g.least:
		w.Header().Set("WWW-Authenticate", "Bearer")
		fail(w, refuse(http.StatusUnauthorized, "this needs the node's secret: use delaycast status"))
	case granted == anybody && !ownName(r.Host, g.name):
		failVisit(w, r, refuse(http.StatusMisdirectedRequest, "this node does not go by that name: use its IP address or localhost, or start it with the name in its address"))
	case foreign(r):
		fail(w, refuse(http.StatusForbidden, "a page of another origin may not ask this node: open the node's own page"))
	default:
		if granted >= admin { // so that a page offers only what it may do
			w.Header().Set("Delaycast-Admin", "true")
		}
		r.Body = http.MaxBytesReader(w, r.Body, maxRequest)
		g.routes.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), rightKey{}, granted)))
	}
}

func (g *guard) right(r *http.Request) right {
	scheme, given, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	granted := anybody
	for secret, grants := range g.secrets {
		if strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare([]byte(given), []byte(secret)) == 1 {
			granted = grants
		}
	}
	return granted
}

// foreign reports whether a browser sent r for a page of another origin, other than
// to follow a link.
func foreign(r *http.Request) bool {
	switch r.Header.Get("Sec-Fetch-Site") {
	case "same-origin", "none":
		return false
	case "": // not a browser, or plain HTTP beyond loopback
		origin := r.Header.Get("Origin")
		return origin != "" && origin != "http://"+r.Host
	}
	return r.Method != http.MethodGet || r.Header.Get("Sec-Fetch-Dest") != "document"
}

// protect sets what every answer carries, the public page's too.
func protect(h http.Header) {
	h.Set("Content-Security-Policy", "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "+
		"base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'")
	h.Set("Cache-Control", "no-store")
	h.Set("Cross-Origin-Resource-Policy", "same-origin")
	h.Set("Referrer-Policy", "no-referrer")
	h.Set("X-Content-Type-Options", "nosniff")
	h.Set("X-Frame-Options", "DENY")
}

// A router takes no route without the right that it needs.
type router struct {
	mux  *http.ServeMux
	role string
}

func (rt router) handle(pattern string, needs right, handler http.Handler) {
	file := secretFile(rt.role, needs)
	rt.mux.HandleFunc(pattern, func(w http.ResponseWriter, r *http.Request) {
		switch granted := rightOf(r); {
		case granted >= needs:
			handler.ServeHTTP(w, r)
		case granted < reader:
			w.Header().Set("WWW-Authenticate", "Bearer")
			fail(w, refuse(http.StatusUnauthorized, "this needs a secret: send the one in %s, in the node's folder, as a bearer token", file))
		default:
			fail(w, refuse(http.StatusForbidden, "that secret only reads: use the one in %s", file))
		}
	})
}
