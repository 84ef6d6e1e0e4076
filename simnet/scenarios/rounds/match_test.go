package rounds

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestAudienceGetsTheGameOnTimeAndOnce(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{}), harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(12, node.Pick{})
		s.At(5 * time.Second)
		game := s.Record(site, p, s.Noise(time.Minute))
		s.OnTime(game, harness.Slack, viewers...)
		s.Must(s.Within(time.Second, p.WaitReleased))
		s.Archived("alice", 1, game)

		const blocks = 60
		if sent := p.Status().Traffic.BlocksSent; sent < blocks*3/2 || sent > blocks*5/2 {
			t.Errorf("the player served %d blocks, want about two copies of %d", sent, blocks)
		}
		if sent := s.Host.Status().Traffic.BlocksSent; sent > blocks*5/2 {
			t.Errorf("the host served %d blocks, want at most about two copies of %d", sent, blocks)
		}
	})
}

func TestPlayerLeavesAtConfirmationAndTheEndingStillComes(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(3, node.Pick{})
		game := s.Record(site, p, s.Noise(30*time.Second))
		<-game.Done
		s.Must(s.Within(2*time.Second, p.WaitConfirmed))
		s.Must(site.Stop())
		s.OnTime(game, harness.Slack, append(viewers, s.Site("after").Watch(node.Pick{}))...)
	})
}

func TestLateJoinerCatchesUpFromPeers(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(8, node.Pick{})
		game := s.Record(site, p, s.Noise(2*time.Minute))
		s.At(harness.Delay + 90*time.Second)
		before := s.Host.Status().Traffic.BlocksSent
		late := s.Site("late").Watch(node.Pick{})
		time.Sleep(5 * time.Second)
		if progress := late.Viewer.Load().Progress(); progress.Phase != node.Playing || progress.PositionSeconds < 90 {
			t.Errorf("five seconds after joining: %+v", progress)
		}
		if sent := s.Host.Status().Traffic.BlocksSent - before; sent > 20 {
			t.Errorf("the host served %d blocks of the catch-up", sent)
		}
		s.Whole(game, append(viewers, late)...)
	})
}

func TestOutageInsideTheRepairWindowIsInvisible(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(3, node.Pick{})
		game := s.Record(site, p, s.Noise(150*time.Second))
		s.At(20 * time.Second)
		mend := site.Cut()
		s.At(120 * time.Second)
		mend()
		s.OnTime(game, harness.Slack, viewers...)

		report := s.Archived("alice", 1, game)
		if outages := harness.EventsOf(report, "outage"); len(outages) != 1 || outages[0].Seconds < 100 || outages[0].Seconds > 106 {
			t.Errorf("outages: %+v, want one of 100 s", outages)
		}
		if resent := s.Round("alice", 1).Recording.Resent; resent < 98 || resent > 106 || len(harness.EventsOf(report, "resend")) < 2 {
			t.Errorf("%d blocks were resent in %+v, want about 100 in batches", resent, harness.EventsOf(report, "resend"))
		}
		for _, e := range harness.EventsOf(report, "release") {
			if e.Seconds < harness.Delay.Seconds() {
				t.Errorf("the report has an early key: %+v", e)
			}
		}
	})
}

func TestLostTailIsAskedFor(t *testing.T) {
	harness.Run(t, node.Settings{Grace: time.Hour}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(2, node.Pick{})
		game := s.Record(site, p, s.Noise(40*time.Second))
		s.At(20 * time.Second)
		mend := site.Cut()
		s.At(harness.Delay + time.Minute)
		if progress := viewers[0].Viewer.Load().Progress(); progress.Phase != node.Stalled || progress.Reason == "" {
			t.Errorf("during the outage: %+v", progress)
		}
		mend()
		s.Must(s.Within(10*time.Second, p.WaitReleased))
		s.Whole(game, viewers...)
	})
}

func TestPlayerCutOffFromTheHostAloneStillReachesSpectators(t *testing.T) {
	harness.Run(t, harness.Direct(node.Settings{Grace: 10 * time.Second}), harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(4, node.Pick{})
		game := s.Record(site, p, s.Noise(90*time.Second))
		s.At(20 * time.Second)
		mend := s.Part(site.Machine, s.Server.Machine)
		s.OnTime(game, harness.Slack, viewers...)
		if r := s.Round("alice", 1); r.State != node.Incomplete {
			t.Fatalf("the host has not given up on the player: %+v", r)
		}
		mend()
		time.Sleep(10 * time.Second)
		s.Archived("alice", 1, game)
	})
}

func TestRoundsAndSeats(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice", "[AB]c 名"}}, harness.Lossy, func(s scene) {
		site, first := s.Player("alice")
		other, rival := s.Player("[AB]c 名")
		one, two := s.Site("one").Watch(node.Pick{Seat: "alice"}), s.Site("two").Watch(node.Pick{Seat: "Alice", Round: 2})
		three := s.Site("three").Watch(node.Pick{Seat: "[AB]c 名"})
		game1, game3 := s.Record(site, first, s.Noise(20*time.Second)), s.Record(other, rival, s.Noise(30*time.Second))

		s.At(21 * time.Second)
		second, err := site.NewPlayer("alice") // beside the first, which waits for its last key
		s.Must(err)
		game2 := s.Record(site, second, s.Noise(20*time.Second))

		// Until round 1 is off the air, nothing shows that there is a round 2.
		for _, moment := range []time.Duration{time.Minute, harness.Delay + 15*time.Second} {
			s.At(moment)
			if rounds := two.Spectator.Load().Status().Matches[0].Rounds; len(rounds) != 2 || two.Viewer.Load().Progress().Phase != node.Waiting {
				t.Errorf("at %v: %+v, %+v", moment, rounds, two.Viewer.Load().Progress())
			}
		}
		s.OnTime(game1, harness.Slack, one)
		s.OnTime(game2, harness.Slack, two, s.Site("current").Watch(node.Pick{Seat: "alice"}))
		s.OnTime(game3, harness.Slack, three)
		s.Archived("alice", 2, game2)
		s.Archived("[AB]c 名", 1, game3)
	})
}

func TestSeatMustBeChosen(t *testing.T) {
	harness.Run(t, node.Settings{Players: []string{"alice", "bob"}}, world.Weather{}, func(s scene) {
		for _, pick := range []node.Pick{{}, {Seat: "carol"}} {
			w := s.Site("viewer").Watch(pick)
			if !w.Wait(time.Minute) || !errors.Is(w.Err, node.ErrInvalid) || !strings.Contains(w.Err.Error(), "alice, bob") {
				t.Errorf("%+v: %v", pick, w.Err)
			}
		}
	})
}

func TestUnreachableHostIsTriedForThirtySeconds(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		s.Server.Cut()
		w := s.Site("viewer").Watch(node.Pick{})
		<-w.Done
		if took := time.Since(s.Began); !errors.Is(w.Err, node.ErrUnreachable) || took < 30*time.Second || took > 31*time.Second {
			t.Errorf("after %v: %v", took, w.Err)
		}
	})
}

func TestCountdown(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		viewer := s.Site("viewer")
		viewer.Step(-time.Hour)
		w := viewer.Watch(node.Pick{})
		s.At(10 * time.Second)
		if progress := w.Viewer.Load().Progress(); progress.Phase != node.Waiting {
			t.Errorf("before the play: %+v", progress)
		}
		site, p := s.Player("alice")
		s.Record(site, p, s.Noise(time.Minute))
		s.At(70 * time.Second)
		if progress := w.Viewer.Load().Progress(); progress.Phase != node.Counting || progress.AirsInSeconds < 120 || progress.AirsInSeconds > 122 {
			t.Errorf("a minute into the play: %+v", progress)
		}
	})
}

func TestBurstSpillsIntoLaterBlocks(t *testing.T) {
	harness.Run(t, node.Settings{}, world.Weather{}, func(s scene) {
		site, p := s.Player("alice")
		viewers := s.Audience(3, node.Pick{})
		burst := stage.Noise(1, 3<<20, time.Second, time.Second)[0].Data
		game := s.Record(site, p, slices.Insert(s.Noise(10*time.Second), 5, stage.Write{At: time.Second, Data: burst}))
		s.OnTime(game, harness.Slack+4*time.Second, viewers...)
	})
}

func TestAudienceThatCannotBeDialledIsServedByTheHost(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		var viewers []*stage.Watcher
		for range 10 {
			viewers = append(viewers, s.NewSite("hidden", world.Link{Firewalled: true}).Watch(node.Pick{}))
		}
		s.OnTime(s.Record(site, p, s.Noise(40*time.Second)), harness.Slack, viewers...)
	})
}
