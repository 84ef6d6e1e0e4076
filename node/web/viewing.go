package web

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/web/internal/live"
	"github.com/delaycast/delaycast/node/web/internal/pages"
)

// An Ending is how a spectator's watching has ended.
type Ending string

// The endings.
const (
	EndedWhole      Ending = "whole"
	EndedIncomplete Ending = "incomplete"
	EndedEarly      Ending = "stopped"
)

// lastWordTime is how long a server that is closing waits for its pages to take that in.
const lastWordTime = time.Second

// viewing is the routes that only a spectator's or a caster's pages use.
type viewing struct {
	spectator *node.Spectator
	status    func() node.Status
	// overlaySecret is set before anything is served, and only on a caster.
	overlaySecret string

	// over is closed once last is set. Each open stream holds streams for reading.
	over    chan struct{}
	once    sync.Once
	last    pageNews
	streams sync.RWMutex
}

// pageNews is a line of the stream that a page keeps open.
type pageNews struct {
	Said   *node.Message `json:"said,omitempty"`
	Ending Ending        `json:"ending,omitempty"`
	Status *node.Status  `json:"status,omitempty"`
}

func (v *viewing) add(rt router, toLook right) {
	rt.handle("GET /overlay", anybody, pages.Page("audience/overlay", rt.role))
	rt.handle("GET /api/overlay", min(toLook, overlay), answerer(func(*http.Request) (any, error) { return live.Caption(v.status()), nil }))
	rt.handle("GET /api/overlay/secret", toLook, answerer(func(*http.Request) (any, error) { return map[string]string{"secret": v.overlaySecret}, nil }))
	rt.handle("GET /api/news", toLook, http.HandlerFunc(v.stream))
}

// stream has the chat, for those who may hear it, and the node's last word. Polling would miss
// that, as a hidden tab asks once a minute. They share a stream since a browser allows few.
func (v *viewing) stream(w http.ResponseWriter, r *http.Request) {
	v.streams.RLock()
	defer v.streams.RUnlock()
	var messages <-chan node.Message
	if rightOf(r) >= admin {
		messages = v.spectator.Listen(r.Context())
	}
	streamLines(w, func(beat <-chan time.Time) (line any, more bool) {
		select {
		case m, open := <-messages:
			if open {
				return pageNews{Said: &m}, true
			}
			messages = nil
		case <-v.over:
			return v.last, false
		case <-r.Context().Done():
			return nil, false
		case <-beat:
		}
		return nil, true
	})
}

// end tells the open pages, unless that has been done. If one is slow to hear it, end calls hangUp.
func (v *viewing) end(how Ending, hangUp context.CancelFunc) {
	v.once.Do(func() {
		v.last = pageNews{Ending: how, Status: new(v.status())}
		close(v.over)
		defer time.AfterFunc(lastWordTime, hangUp).Stop()
		v.streams.Lock()
		defer v.streams.Unlock()
	})
}

type followRequest struct {
	Match string `json:"match"`
	Seat  string `json:"seat"`
}

// addFollow needs the secret: it changes what a caster broadcasts.
func addFollow(rt router, s *node.Spectator) {
	rt.handle("POST /api/follow", admin, posted(func(_ *http.Request, q followRequest) (any, error) {
		if err := s.Follow(q.Match, q.Seat); err != nil {
			return nil, err
		}
		return s.Following(), nil
	}))
}
