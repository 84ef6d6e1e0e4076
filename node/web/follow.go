package web

import (
	"net/http"

	"github.com/delaycast/delaycast/node"
)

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
