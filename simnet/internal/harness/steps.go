package harness

import (
	"context"
	"os"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// Fetch waits for a match's assets.
func (s *Scene) Fetch(spectator *node.Spectator, dir string) error {
	return s.Within(time.Hour, func(ctx context.Context) error { return spectator.FetchAssets(ctx, dir) })
}

// SiteOf returns a new site that has the present ticket of a seat or a caster.
func (s *Scene) SiteOf(name string) *stage.Site {
	s.T.Helper()
	ticket, err := s.Match.SeatTicket(name)
	s.Must(err)
	site := s.Site(name)
	site.Ticket = &ticket
	return site
}

// Closes closes the match, and returns how long it takes until spectators are told.
func (s *Scene) Closes() time.Duration {
	s.T.Helper()
	began := time.Now()
	s.Must(s.Host.CloseMatch(stage.MatchName))
	for !s.Match.PublicStatus().Closed && time.Since(began) < time.Hour {
		time.Sleep(100 * time.Millisecond)
	}
	return time.Since(began)
}

// Events returns the kinds of the match's public events, or of its private ones.
func (s *Scene) Events(public bool) (kinds []string) {
	events := s.Match.Events(0)
	for _, e := range events {
		if e.Public == public {
			kinds = append(kinds, e.Kind)
		}
	}
	return kinds
}

// Edit changes a file behind its owner's back.
func (s *Scene) Edit(path string, change func([]byte) []byte) {
	data, err := os.ReadFile(path)
	s.Must(err)
	s.Must(os.WriteFile(path, change(data), 0o600))
}

// NeverMet checks that a site has exchanged no packet with any of the strangers.
func (s *Scene) NeverMet(site *stage.Site, strangers ...*stage.Watcher) {
	s.T.Helper()
	for _, w := range strangers {
		if site.Met(w.Site.Machine) {
			s.T.Errorf("%s has exchanged a packet with %s", site.Name, w.Site.Name)
		}
	}
}
