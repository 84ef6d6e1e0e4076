package front

import (
	"fmt"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

var brisk = node.Settings{Delay: 10 * time.Second, Lead: 4 * time.Second}

// slack allows for a lost packet, which in a tunnel holds up every lane.
const slack = harness.Slack + 500*time.Millisecond

// A scene has the steps that only this package's tests take.
type scene struct{ *harness.Scene }

// A front is one that runs on a site.
type front struct {
	*node.Front
	site *stage.Site
}

func (s scene) frontAt(site *stage.Site) front {
	s.T.Helper()
	f, err := site.NewFront()
	s.Must(err)
	return front{f, site}
}

func (s scene) front() front { return s.frontAt(s.NewSite("front", stage.HostLink())) }

// goHome replaces the host with one behind a firewall, which runs through fronts.
func (s scene) goHome(fronts ...front) {
	s.T.Helper()
	s.Must(s.Server.Stop())
	s.Server = s.NewSite("home", world.Link{Firewalled: true})
	for _, f := range fronts {
		s.Server.Config.Via = append(s.Server.Config.Via, f.Ticket())
	}
	s.Must(s.StartHost())
}

// mixedAudience has some who can be dialled, and some who cannot.
func (s scene) mixedAudience(size int) (viewers []*stage.Watcher) {
	for i := range size {
		viewers = append(viewers, s.NewSite(fmt.Sprint("viewer", i), world.Link{Firewalled: i%2 == 0}).Watch(node.Pick{}))
	}
	return viewers
}

// problem checks that the host's status has these words, or with none that all is well.
func (s scene) problem(words string) {
	s.T.Helper()
	if got := s.Host.Status().Matches[0].Problem; !strings.Contains(got, words) || words == "" && got != "" {
		s.T.Errorf("the host's problem is %q, want %q", got, words)
	}
}
