package audience

import (
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/rogue"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

// brisk keeps tests with many nodes quick, and leaves little lead to hide behind.
var brisk = node.Settings{Delay: 10 * time.Second, Lead: 4 * time.Second}

// leisurely has the lead that a heavy play needs.
var leisurely = node.Settings{Delay: 20 * time.Second}

// stall returns how far the watcher ever fell behind its best.
func stall(game *stage.Game, w *stage.Watcher) time.Duration {
	lags := w.Lags(&game.Timeline)
	return slices.Max(lags) - slices.Min(lags)
}

func boast(r *rogue.Rogue, ahead uint64, more func(rogue.Message, uint64) rogue.Message) {
	var news []rogue.Message
	for tag, top := range r.Tops() {
		news = append(news, more(rogue.Message{}.Fixed(1, tag).Span(2, 1, top+ahead).Int(7, 1), top))
	}
	r.Tell(news)
}

func plain(news rogue.Message, _ uint64) rogue.Message { return news }

// The ways of being hostile. Each rogue also crowds the host and as many others as it can.
var hostilities = map[string]func(*rogue.Rogue){
	// It claims the next block, invites everybody, and sends nothing.
	"withholding": func(r *rogue.Rogue) { r.Every(300*time.Millisecond, func() { boast(r, 1, plain) }) },
	// Its blocks are junk, as are its keys.
	"forging": func(r *rogue.Rogue) {
		r.Every(time.Second, func() {
			boast(r, 1, func(news rogue.Message, top uint64) rogue.Message {
				if top%8 == 0 {
					return news.Int(3, top).Bytes(4, make([]byte, 32))
				}
				return news
			})
		})
	},
	// It stays just under the rate at which it would be banned.
	"flooding": func(r *rogue.Rogue) {
		r.Every(time.Second, func() {
			for range 150 {
				boast(r, 0, func(news rogue.Message, _ uint64) rogue.Message { return news.Int(8, 1) })
			}
		})
	},
	// In a heavy play it offers each new block, and sends nothing.
	"promising": func(r *rogue.Rogue) {
		r.Every(200*time.Millisecond, func() {
			boast(r, 1, func(news rogue.Message, top uint64) rogue.Message { return news.Int(10, 1e8).Int(11, top+1) })
		})
	},
	// It says that it has the best uplink, takes each block as early as it can, and passes nothing on.
	"hoarding": func(r *rogue.Rogue) {
		r.Every(200*time.Millisecond, func() {
			var news []rogue.Message
			for tag := range r.Tops() {
				news = append(news, rogue.Message{}.Fixed(1, tag).Int(9, 20_000).Int(10, 1e8))
			}
			r.Tell(news)
		})
		r.Every(time.Millisecond, func() {
			var asking sync.WaitGroup
			for tag, top := range r.Tops() {
				for _, id := range r.Neighbours() {
					asking.Go(func() {
						r.Ask(id, "pull/1", rogue.Message{}.Fixed(1, tag), time.Second, rogue.Message{}.Span(2, top, top).Int(3, 60_000))
					})
				}
			}
			asking.Wait()
			time.Sleep(100 * time.Millisecond)
		})
	},
	// It takes a child's place with every neighbour, and passes nothing on.
	"taking": func(r *rogue.Rogue) {
		r.Every(time.Second, func() { boast(r, 0, func(news rogue.Message, _ uint64) rogue.Message { return news.Int(5, 1) }) })
		r.Every(time.Millisecond, func() {
			done := make(chan struct{})
			asked := 0
			for tag, top := range r.Tops() {
				for _, id := range r.Neighbours() {
					asked++
					go func() {
						r.Ask(id, "live/1", rogue.Message{}.Fixed(1, tag).Int(2, top+1).Int(3, 1), 3*time.Second)
						done <- struct{}{}
					}()
				}
			}
			for range asked {
				<-done
			}
			time.Sleep(100 * time.Millisecond)
		})
	},
}

var heavyHostilities = []string{"promising", "hoarding"}

func hostileAudience(s scene, size, rate int, kinds ...string) (worst time.Duration) {
	site, p := s.Player("alice")
	var viewers []*stage.Watcher
	for i := range size {
		if i%5 != 0 { // the first to arrive is a rogue
			viewers = append(viewers, s.Site(fmt.Sprint("viewer", i)).Watch(node.Pick{}))
			time.Sleep(50 * time.Millisecond)
			continue
		}
		kind := kinds[i/5%len(kinds)]
		cfg := rogue.Config{Channel: "alice", Forgetful: true}
		if kind == "forging" {
			cfg.Serve = func(_ *rogue.Rogue, _ rogue.Message, l *rogue.Line) { l.Send(make([]byte, 1000)) }
		}
		r, err := s.Site("rogue").NewRogue(cfg)
		s.Must(err)
		r.Roam(10)
		hostilities[kind](r)
	}
	time.Sleep(3 * time.Second)
	game := s.Record(site, p, stage.Noise(1, rate, 200*time.Millisecond, 30*time.Second))
	s.OnTime(game, harness.Slack+2*time.Second, viewers...)
	for _, w := range viewers {
		worst = max(worst, stall(game, w))
	}
	if worst >= 2*time.Second {
		s.T.Errorf("a spectator stalled for %v", worst)
	}
	return worst
}

func TestAFifthOfTheAudienceIsHostile(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) { hostileAudience(s, 20, 1000, "withholding", "taking", "forging", "flooding") })
}

func TestAFifthOfAHeavyPlaysAudienceIsHostile(t *testing.T) {
	harness.Run(t, leisurely, harness.Lossy, func(s scene) { hostileAudience(s, 20, 20_000, heavyHostilities...) })
}

// Its only neighbours answer politely, and never mention that a round has begun.
func TestSpectatorSurroundedByQuietRoguesBreaksOut(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		for range 7 { // they also take the host's places
			r, err := s.Site("rogue").NewRogue(rogue.Config{Channel: "alice", Forgetful: true})
			s.Must(err)
			r.Roam(1)
		}
		s.At(2 * time.Second)
		w := s.Site("viewer").Watch(node.Pick{})
		s.At(5 * time.Second)
		site, p := s.Player("alice")
		s.Part(site.Machine, w.Site.Machine)
		s.OnTime(s.Record(site, p, s.Noise(20*time.Second)), harness.Slack+2*time.Second, w)
	})
}

func TestHostilePeers(t *testing.T) {
	harness.Measurement(t)
	for kind := range hostilities {
		t.Run(kind, func(t *testing.T) {
			settings, rate := brisk, 1000
			if slices.Contains(heavyHostilities, kind) {
				settings, rate = leisurely, 20_000
			}
			harness.RunAlone(t, 1, settings, harness.Lossy, func(s scene) {
				t.Logf("with 20 of 100 %s, the longest stall of the rest is %v", kind, hostileAudience(s, 100, rate, kind).Round(time.Millisecond))
			})
		})
	}
}

func TestNeighboursThatVanishOrCrawlAreReplaced(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		for range 3 { // these come first, and cannot carry even one copy
			s.NewSite("slow", world.Link{Up: 24_000}).Watch(node.Pick{})
		}
		viewers := s.Audience(20, node.Pick{})
		s.At(5 * time.Second)
		game := s.Record(site, p, stage.Noise(1, 4000, 200*time.Millisecond, 30*time.Second))
		s.At(25 * time.Second)
		for _, w := range viewers[:5] {
			w.Site.Cut()
		}
		s.OnTime(game, harness.Slack+time.Second, viewers[5:]...)
	})
}

func TestSpectatorWhoseGameStopsReadingStillServes(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		idle, err := node.NewSpectator(s.T.Context(), s.Ticket, s.Site("idle").Config)
		s.Must(err)
		defer func() { s.Must(idle.Close()) }()
		_, err = idle.Watch(s.T.Context(), node.Pick{})
		s.Must(err)
		s.At(time.Second)
		behind := s.Site("behind")
		w := behind.Watch(node.Pick{})
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(5 * time.Second)
		// From here on, the one that never reads is the only way to the other.
		s.Part(behind.Machine, site.Machine)
		s.Part(behind.Machine, s.Server.Machine)
		s.OnTime(game, harness.Slack, w)
	})
}

func TestUploadCapIsRespected(t *testing.T) {
	harness.Run(t, brisk, world.Weather{}, func(s scene) {
		const rate, limit = 10_000, 15_000
		site, p := s.Player("alice")
		capped := s.Site("capped")
		capped.Config.MaxUpload = limit
		viewers := []*stage.Watcher{capped.Watch(node.Pick{})}
		for range 8 { // who can dial only the capped one and the host
			viewers = append(viewers, s.NewSite("hidden", world.Link{Firewalled: true}).Watch(node.Pick{}))
		}
		game := s.Record(site, p, stage.Noise(1, rate, 200*time.Millisecond, 50*time.Second))
		s.At(20 * time.Second)
		_, before := capped.Traffic()
		s.At(50 * time.Second)
		if _, after := capped.Traffic(); (after-before)/30 > limit {
			t.Errorf("it sent %d B/s under a cap of %d", (after-before)/30, limit)
		}
		s.OnTime(game, harness.Slack, viewers...)
	})
}

func TestSpectatorsWhoCannotBeDialledPunchHoles(t *testing.T) {
	harness.Run(t, harness.Direct(brisk), harness.Lossy, func(s scene) {
		site := s.NewSite("alice", world.Link{Firewalled: true})
		p, err := site.NewPlayer("alice")
		s.Must(err)
		var viewers []*stage.Watcher
		for range 20 {
			viewers = append(viewers, s.NewSite("hidden", world.Link{Firewalled: true}).Watch(node.Pick{}))
			time.Sleep(300 * time.Millisecond)
		}
		game := s.Record(site, p, s.Noise(50*time.Second))
		s.At(30 * time.Second)
		s.Must(s.Server.Kill())
		s.OnTime(game, harness.Slack+time.Second, viewers...)
	})
}

func TestRelayKeepsTheMatchJoinableWhileTheHostIsDown(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		old := s.Ticket
		var relays []*node.Relay
		for range 2 {
			relay, err := s.Site("relay").NewRelay(s.Match.RelayTicket())
			s.Must(err)
			relays = append(relays, relay)
		}
		s.At(2 * time.Second)
		viewers := s.Audience(6, node.Pick{}) // with the ticket from before the relays
		if s.Ticket = s.Match.WatchTicket(); len(s.Ticket.String()) <= len(old.String()) {
			t.Fatal("the ticket does not name the relays")
		}
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(time.Minute))
		s.At(30 * time.Second)
		if got := s.Host.Status().Matches[0].Audience; got < 6 {
			t.Errorf("the host counts %d spectators", got)
		}
		s.Must(s.Server.Kill())
		s.At(time.Minute)
		s.OnTime(game, harness.Slack, append(viewers, s.NewSite("newcomer", world.Link{Firewalled: true}).Watch(node.Pick{}))...)

		for _, w := range viewers {
			s.Must(w.Site.Stop())
		}
		time.Sleep(time.Minute)
		s.Whole(game, s.Site("latecomer").Watch(node.Pick{Round: 1}))
		if relays[0].Status().Traffic.Neighbours == 0 {
			t.Error("the relays have lost each other")
		}
	})
}

func TestRelayServesAnOldRoundAndIsDroppedWhenItGoes(t *testing.T) {
	harness.Run(t, brisk, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(20*time.Second))
		<-game.Done
		s.Archived("alice", 1, game)
		alone, relay, viewer := s.Ticket.String(), s.Site("relay"), s.Site("viewer")
		_, err := relay.NewRelay(s.Match.RelayTicket())
		s.Must(err)
		time.Sleep(5 * time.Second)
		s.Ticket = s.Match.WatchTicket()
		s.Part(viewer.Machine, s.Server.Machine)
		s.Whole(game, viewer.Watch(node.Pick{Round: 1}))

		s.Must(relay.Kill())
		time.Sleep(11 * time.Minute)
		if s.Match.WatchTicket().String() != alone {
			t.Error("the ticket still names the relay")
		}
	})
}
