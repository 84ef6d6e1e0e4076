package simnet

import (
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// direct returns settings under which spectators outlive a host that has no relay.
func direct(s node.Settings) node.Settings {
	s.Direct = true
	return s
}

func (s *scene) relay() *node.Relay {
	s.t.Helper()
	relay, err := s.site("relay").NewRelay(s.Match.RelayTicket())
	s.must(err)
	time.Sleep(2 * time.Second)
	s.Ticket = s.Match.WatchTicket()
	return relay
}

func (s *scene) neverMet(site *stage.Site, strangers ...*stage.Watcher) {
	s.t.Helper()
	for _, w := range strangers {
		if site.Met(w.Site.Machine) {
			s.t.Errorf("%s has exchanged a packet with %s", site.Name, w.Site.Name)
		}
	}
}

// mixedAudience has some who can be dialled, and some who would punch a hole.
func (s *scene) mixedAudience(size int) (viewers []*stage.Watcher) {
	for i := range size {
		viewers = append(viewers, s.NewSite("viewer", world.Link{Firewalled: i%2 == 0}).Watch(node.Pick{}))
	}
	return viewers
}

func TestPlayerFeedsStrangersThroughTheHost(t *testing.T) {
	act(t, brisk, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.mixedAudience(10)
		s.at(3 * time.Second)
		s.onTime(s.record(site, p, s.noise(40*time.Second)), slack, viewers...)
		s.neverMet(site, viewers...)
		// The circuit takes the place of one of the host's two children.
		if player, host := p.Status().Traffic.BlocksSent, s.Host.Status().Traffic.BlocksSent; player < 35 || player+host > 100 {
			t.Errorf("of 40 blocks the player has sent %d and the host %d; want about a copy each", player, host)
		}
	})
}

func TestHiddenPlayerOutlivesTheHostThroughARelay(t *testing.T) {
	act(t, brisk, lossy, func(s *scene) {
		s.relay()
		site, p := s.player("alice")
		viewers := s.mixedAudience(8)
		game := s.record(site, p, s.noise(time.Minute))
		s.at(25 * time.Second)
		s.must(s.Server.Kill())
		s.at(55 * time.Second)
		if got := p.Status().Traffic.Neighbours; got != 5 {
			t.Errorf("the player has %d neighbours; want the relay and four spectators through it", got)
		}
		s.onTime(game, slack, viewers...)
		s.neverMet(site, viewers...)
	})
}

func TestHiddenPlayerOutlivesTheHostOnItsOwnNetwork(t *testing.T) {
	act(t, brisk, lossy, func(s *scene) {
		s.must(s.Server.Stop())
		s.Server = s.NewSite("host", world.Link{Private: true})
		s.Server.Config.Listen = []string{s.Server.Addr(7347)}
		s.must(s.StartHost())
		site := s.NewSite("alice", world.Link{Private: true})
		p, err := site.NewPlayer("alice")
		s.must(err)
		friend, strangers := s.NewSite("friend", world.Link{Private: true}).Watch(node.Pick{}), s.audience(3, node.Pick{})
		game := s.record(site, p, s.noise(40*time.Second))
		s.at(20 * time.Second)
		s.must(s.Server.Kill())
		s.onTime(game, slack, append(strangers, friend)...)
		s.neverMet(site, strangers...)
	})
}

func TestSpectatorsOfAHiddenPlayerWaitForTheHostAndLoseNothing(t *testing.T) {
	act(t, brisk, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.mixedAudience(4)
		game := s.record(site, p, s.noise(time.Minute))
		s.at(20 * time.Second)
		s.must(s.Server.Kill())
		s.at(50 * time.Second)
		s.must(s.StartHost())
		s.whole(game, viewers...)
		s.neverMet(site, viewers...)
	})
}
