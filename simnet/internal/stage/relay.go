package stage

import (
	"context"

	"github.com/delaycast/delaycast/node"
)

// NewRelay starts a relay on the site, with a ticket that the host gave earlier.
func (s *Site) NewRelay(t node.Ticket) (*node.Relay, error) {
	r, err := node.NewRelay(context.Background(), t, s.Config)
	if err == nil {
		s.Own(r.Close)
	}
	return r, err
}
