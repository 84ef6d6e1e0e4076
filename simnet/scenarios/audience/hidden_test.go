package audience

import (
	"crypto/ed25519"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func (s scene) relay() *node.Relay {
	s.T.Helper()
	relay, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
	s.Must(err)
	time.Sleep(2 * time.Second)
	s.Ticket = s.Match.WatchTicket()
	return relay
}

// mixedAudience has some who can be dialled, and some who would punch a hole.
func (s scene) mixedAudience(size int) (viewers []*stage.Watcher) {
	for i := range size {
		viewers = append(viewers, s.NewSite("viewer", world.Link{Firewalled: i%2 == 0}).Watch(node.Pick{}))
	}
	return viewers
}

func TestPlayerFeedsStrangersThroughTheHost(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.mixedAudience(10)
		s.At(3 * time.Second)
		s.OnTime(s.Record(site, p, s.Noise(40*time.Second)), harness.Slack, viewers...)
		s.NeverMet(site, viewers...)
		// The circuit takes the place of one of the host's two children.
		if player, host := p.Status().Traffic.BlocksSent, s.Host.Status().Traffic.BlocksSent; player < 35 || player+host > 100 {
			t.Errorf("of 40 blocks the player has sent %d and the host %d; want about a copy each", player, host)
		}
	})
}

func TestHiddenPlayerOutlivesTheHostThroughARelay(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		s.relay()
		site, p := s.Player("alice")
		viewers := s.mixedAudience(8)
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(25 * time.Second)
		s.Must(s.Server.Kill())
		s.At(55 * time.Second)
		if got := p.Status().Traffic.Neighbours; got != 5 {
			t.Errorf("the player has %d neighbours; want the relay and four spectators through it", got)
		}
		s.OnTime(game, harness.Slack, viewers...)
		s.NeverMet(site, viewers...)
	})
}

func TestHiddenPlayerOutlivesTheHostOnItsOwnNetwork(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		s.Must(s.Server.Stop())
		s.Server = s.NewSite("host", world.Link{Private: true})
		s.Server.Config.Listen = []string{s.Server.Addr(7347)}
		s.Must(s.StartHost())
		site := s.NewSite("alice", world.Link{Private: true})
		p, err := site.NewPlayer("alice")
		s.Must(err)
		friend, strangers := s.NewSite("friend", world.Link{Private: true}).Watch(node.Pick{}), s.Audience(3, node.Pick{})
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(20 * time.Second)
		s.Must(s.Server.Kill())
		s.OnTime(game, harness.Slack, append(strangers, friend)...)
		s.NeverMet(site, strangers...)
	})
}

func TestSpectatorsOfAHiddenPlayerWaitForTheHostAndLoseNothing(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.mixedAudience(4)
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(20 * time.Second)
		s.Must(s.Server.Kill())
		s.At(50 * time.Second)
		s.Must(s.StartHost())
		s.Whole(game, viewers...)
		s.NeverMet(site, viewers...)
	})
}

// The only spectator gets the player's circuit, and keeps naming an accomplice.
func TestHiddenPlayerTellsNothingAndCannotBeLured(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		baitSite, spySite := s.Site("bait"), s.Site("spy")
		bait, err := baitSite.NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		lure := rogue.Message{}.Bytes(1, []byte(bait.Info().ID)).Bytes(2, bait.Info().Addrs[0].Bytes()).Int(3, 1)
		spy, err := spySite.NewRogue(rogue.Config{Channel: "alice", Extra: rogue.Message{}.Bytes(4, lure)})
		s.Must(err)
		spy.Roam(1)
		site, p := s.Player("alice")
		s.Record(site, p, s.Noise(time.Minute))
		s.At(40 * time.Second)

		players := slices.DeleteFunc(spy.Neighbours(), func(id peer.ID) bool { return id == spy.Host.ID })
		if len(players) != 1 {
			t.Fatalf("the spy has %d players for neighbours, so it proves nothing", len(players))
		}
		if addrs, protocols := spy.Identified(players[0]); len(addrs) > 0 || len(protocols) == 0 || slices.Contains(protocols, "/libp2p/dcutr") {
			t.Errorf("the player says that it is at %v, and speaks %v", addrs, protocols)
		}
		if site.Met(spySite.Machine) || site.Met(baitSite.Machine) {
			t.Error("the player has exchanged a packet with a stranger")
		}
	})
}

// A released player knows nothing of circuits, and dials whoever it is told of.
func TestOldPlayerIsToldOfNoStranger(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		s.mixedAudience(6)
		old, err := s.Site("old").NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		s.At(10 * time.Second)
		peers := old.Ask(old.Host.ID, "mesh/1", rogue.Message{}.Int(3, 1).Int(5, 1), time.Second).Payload.All(3)
		if len(peers) == 0 || slices.ContainsFunc(peers, func(p rogue.Message) bool { return len(p.All(2)) > 0 || p.Uint(4) != 0 }) {
			t.Errorf("the host names %q", peers)
		}
	})
}

func TestCircuitsAreForPlayersAlone(t *testing.T) {
	harness.Run(t, harness.Direct(brisk), world.Weather{}, func(s scene) { // so that the seat's circuits are free
		site, p := s.Player("alice")
		target, err := s.Site("target").NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		target.Roam(1)
		spy, err := s.Site("spy").NewRogue(rogue.Config{Channel: "alice"})
		s.Must(err)
		s.Record(site, p, s.Noise(time.Minute))
		ticket, err := s.Match.SeatTicket("alice")
		s.Must(err)
		seat, err := rogue.SeatKey(ticket.String())
		s.Must(err)
		other, id := ed25519.NewKeyFromSeed(make([]byte, 32)), s.Ticket.MatchID()
		ask := func(to peer.ID, named, signer ed25519.PrivateKey, patience time.Duration) rogue.Frame {
			signature := ed25519.Sign(signer, slices.Concat([]byte("delaycast/1/circuit"), id[:], []byte(spy.Info().ID+spy.Host.ID)))
			return spy.Ask(spy.Host.ID, "circuit/1", rogue.Message{}.Bytes(1, []byte(to)).Bytes(2, named[32:]).Bytes(3, signature), patience)
		}
		s.At(5 * time.Second)
		if !ask(target.Info().ID, other, other, time.Second).Refusal || !ask(target.Info().ID, seat, other, time.Second).Refusal {
			t.Error("a spectator is not refused")
		}
		if answer := ask(spy.Host.ID, seat, seat, time.Second); answer.Refusal || answer.Payload.Uint(1) != 0 {
			t.Errorf("a circuit to one who is no spectator gives %+v", answer)
		}
		var open sync.WaitGroup
		for range 2 {
			open.Go(func() { ask(target.Info().ID, seat, seat, time.Minute) })
		}
		time.Sleep(2 * time.Second)
		if !ask(target.Info().ID, seat, seat, time.Second).Refusal {
			t.Error("a seat gets a third circuit from the host")
		}
		if open.Wait(); time.Since(s.Began) > 30*time.Second {
			t.Error("a silent circuit stays open")
		}
	})
}
