// Package web serves a running node over HTTP: its page, its status and metrics,
// and on a host the administration of matches. docs/http.md lists the routes
// that programs may use. The rest are for our own pages.
//
// Each node answers on a loopback port of its own, which [Running] finds, and at
// [Config.Addr] if that is set. Any local user can reach such a port, so whatever a
// spectator may not know needs a secret that the node leaves in its state folder:
// whoever may read the folder may ask.
//
// It knows a node only by what package node exports, and must not know of blocks or peers.
package web

import "time"

const (
	// statusTimeout is how long a node's status is waited for.
	statusTimeout = 3 * time.Second
	// transferTime is how long a body may take, either way.
	transferTime = 10 * time.Second
	// A browser opens connections before it needs them, and on a busy machine fails a
	// page whose connection was closed meanwhile. The public gets less time, since a
	// silent connection holds a place.
	pageSilence, publicSilence = 2 * time.Minute, 15 * time.Second

	maxHeader  = 16 << 10
	maxRequest = 4 << 20 // 2,000 assets with long paths
	maxAnswer  = 64 << 20

	// A node's page takes up to six connections in a browser.
	pageConnections, pageConnectionsEach = 256, 64
	// The public page closes each connection after one answer, so these are
	// requests in flight and not visitors.
	publicConnections, publicConnectionsEach = 512, 128
	// publicFreshness is how long the public page's answers are used again.
	publicFreshness = time.Second
)
