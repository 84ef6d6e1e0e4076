package front

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestHomeHostAndItsPlayerMeetNobodyButTheFront(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		f := s.front()
		s.goHome(f)
		site, p := s.Player("alice")
		viewers := s.mixedAudience(12)
		if addrs := s.Host.Status().Addrs; len(addrs) != 1 || !strings.HasPrefix(addrs[0], f.Status().Addrs[0]+"/p2p/") {
			t.Errorf("the host gives out %q", addrs)
		}
		s.At(5 * time.Second)
		s.OnTime(s.Record(site, p, s.Noise(40*time.Second)), slack, viewers...)
		s.NeverMet(site, viewers...)
		s.NeverMet(s.Server, viewers...)
		if sent := p.Status().Traffic.BlocksSent; sent < 35 || site.Met(s.Server.Machine) {
			t.Errorf("the player has sent %d of 40 blocks through circuits, or has met the host", sent)
		}
		s.problem("")
	})
}

func TestUndialableSpectatorsPunchHolesAndSpareTheFront(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		f := s.front()
		s.goHome(f)
		site, p := s.Player("alice")
		var viewers []*stage.Watcher
		for i := range 16 {
			viewers = append(viewers, s.NewSite(fmt.Sprint("viewer", i), world.Link{Firewalled: true}).Watch(node.Pick{}))
		}
		s.At(20 * time.Second)
		_, before := f.site.Traffic()
		game := s.Record(site, p, stage.Noise(1, 20_000, 200*time.Millisecond, 30*time.Second))
		s.OnTime(game, slack, viewers...)
		s.NeverMet(s.Server, viewers...)
		_, after := f.site.Traffic()
		copies := float64(after-before) / float64(len(game.Bytes()))
		if t.Logf("the front has sent %.1f copies of the game", copies); copies > 8 {
			t.Error("that is more than half a copy for each spectator")
		}
	})
}

func TestCasterRelayAssetsAndChatGoThroughAFront(t *testing.T) {
	harness.Run(t, harness.WithAssets(t, harness.WithCaster(node.Settings{Delay: 40 * time.Second}), 2<<20), harness.Lossy, func(s scene) {
		s.goHome(s.front())
		_, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
		s.Must(err)
		time.Sleep(3 * time.Second)
		s.Ticket = s.Match.WatchTicket()
		heard := s.Match.Listen(s.T.Context())
		viewers := append(s.mixedAudience(3), s.SiteOf("carol").Watch(node.Pick{}))
		time.Sleep(5 * time.Second)
		for _, w := range viewers {
			s.Must(s.Fetch(w.Spectator.Load(), t.TempDir()))
		}
		fan := viewers[0].Spectator.Load()
		s.Must(s.Within(time.Minute, func(ctx context.Context) error { return fan.JoinChat(ctx, "ann") }))
		s.Must(fan.Say(node.Message{Text: "hello"}))
		select {
		case m := <-heard:
			if m.From != "ann" || m.Text != "hello" {
				t.Errorf("the host has heard %+v", m)
			}
		case <-time.After(10 * time.Second):
			t.Error("the host has heard nothing")
		}
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(20*time.Second))
		s.OnTime(game, slack, viewers[:3]...)
		s.Whole(game, viewers[3])
		s.Archived("alice", 1, game)
		s.NeverMet(s.Server, viewers...)
	})
}

func TestFrontAndHostRestartInARound(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		f := s.front()
		s.goHome(f)
		ticket, watch := f.Ticket().String(), s.Ticket.String()
		site, p := s.Player("alice")
		viewers := s.mixedAudience(4)
		game := s.Record(site, p, s.Noise(100*time.Second))
		s.At(15 * time.Second)
		s.Must(f.site.Kill())
		s.At(25 * time.Second)
		s.problem("nobody can reach it")
		if f = s.frontAt(f.site); f.Ticket().String() != ticket {
			t.Error("the front has a new ticket")
		}
		s.At(30 * time.Second)
		s.problem("")
		if said := s.Server.Said(); strings.Count(said, "does not carry") != 1 || strings.Count(said, "front carries") != 2 {
			t.Errorf("the host has said:\n%s", said)
		}
		s.At(50 * time.Second)
		s.Must(s.Server.Kill())
		if s.Must(s.StartHost()); s.Ticket.String() != watch {
			t.Error("the match has a new ticket")
		}
		s.At(62 * time.Second)
		if !p.Status().Matches[0].Rounds[0].Recording.Connected {
			t.Error("the player is not back")
		}
		s.Whole(game, viewers...)
		s.Archived("alice", 1, game)
		s.problem("")
	})
}

func TestSecondFrontTakesOver(t *testing.T) {
	harness.Run(t, node.Settings{Delay: 30 * time.Second}, harness.Lossy, func(s scene) {
		fronts := []front{s.front(), s.front()}
		s.goHome(fronts...)
		site, p := s.Player("alice")
		viewers := s.mixedAudience(4)
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(10 * time.Second)
		busiest := slices.MaxFunc(fronts, func(a, b front) int { return a.Status().Traffic.Neighbours - b.Status().Traffic.Neighbours })
		s.Must(busiest.site.Kill())
		s.At(20 * time.Second)
		s.problem("callers come through another")
		s.OnTime(game, slack, append(viewers, s.mixedAudience(2)...)...)
	})
}

func TestCallerIsToldThatTheHostIsAway(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		s.goHome(s.front())
		s.Must(s.Server.Stop())
		w := s.Site("viewer").Watch(node.Pick{})
		<-w.Done
		testkit.WantError(t, w.Err, node.ErrUnreachable, "its front says that the host is not connected")
	})
}

func TestFirstCopyOfAHostKeepsItsPlace(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		s.goHome(s.front())
		time.Sleep(time.Second)
		first, twin := s.Host, s.Site("twin")
		twin.Config.Via = s.Server.Config.Via
		s.Must(os.CopyFS(twin.Config.Dir, os.DirFS(s.Server.Config.Dir)))
		s.Server = twin
		s.Must(s.StartHost())
		time.Sleep(20 * time.Second)
		s.problem("another copy of this host's folder")
		s.Must(first.Close())
		time.Sleep(5 * time.Second)
		s.problem("")
	})
}

// The host dials nobody, so those who are left must come to it.
func TestAudienceOutlivesTheHomeHostsNeighbours(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		s.goHome(s.front())
		site, p := s.Player("alice")
		first := s.Audience(6, node.Pick{})
		s.At(5 * time.Second)
		rest := s.Audience(10, node.Pick{})
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(30 * time.Second)
		for _, w := range first {
			s.Must(w.Site.Kill())
		}
		s.OnTime(game, 2*slack, rest...)
	})
}
