package simnet

import (
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
	"github.com/delaycast/delaycast/simnet/internal/world"
)

func TestAudienceGetsTheGameOnTimeAndOnce(t *testing.T) {
	act(t, direct(node.Settings{}), lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(12, node.Pick{})
		s.at(5 * time.Second)
		game := s.record(site, p, s.noise(time.Minute))
		s.onTime(game, slack, viewers...)
		s.must(s.within(time.Second, p.WaitReleased))
		s.archived("alice", 1, game)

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
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(3, node.Pick{})
		game := s.record(site, p, s.noise(30*time.Second))
		<-game.Done
		s.must(s.within(2*time.Second, p.WaitConfirmed))
		s.must(site.Stop())
		s.onTime(game, slack, append(viewers, s.site("after").Watch(node.Pick{}))...)
	})
}

func TestLateJoinerCatchesUpFromPeers(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(8, node.Pick{})
		game := s.record(site, p, s.noise(2*time.Minute))
		s.at(delay + 90*time.Second)
		before := s.Host.Status().Traffic.BlocksSent
		late := s.site("late").Watch(node.Pick{})
		time.Sleep(5 * time.Second)
		if progress := late.Viewer.Load().Progress(); progress.Phase != node.Playing || progress.PositionSeconds < 90 {
			t.Errorf("five seconds after joining: %+v", progress)
		}
		if sent := s.Host.Status().Traffic.BlocksSent - before; sent > 20 {
			t.Errorf("the host served %d blocks of the catch-up", sent)
		}
		s.whole(game, append(viewers, late)...)
	})
}

func TestOutageInsideTheRepairWindowIsInvisible(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(3, node.Pick{})
		game := s.record(site, p, s.noise(150*time.Second))
		s.at(20 * time.Second)
		mend := site.Cut()
		s.at(120 * time.Second)
		mend()
		s.onTime(game, slack, viewers...)

		report := s.archived("alice", 1, game)
		if outages := eventsOf(report, "outage"); len(outages) != 1 || outages[0].Seconds < 100 || outages[0].Seconds > 106 {
			t.Errorf("outages: %+v, want one of 100 s", outages)
		}
		if resent := s.round("alice", 1).Recording.Resent; resent < 98 || resent > 106 || len(eventsOf(report, "resend")) < 2 {
			t.Errorf("%d blocks were resent in %+v, want about 100 in batches", resent, eventsOf(report, "resend"))
		}
		for _, e := range eventsOf(report, "release") {
			if e.Seconds < delay.Seconds() {
				t.Errorf("the report has an early key: %+v", e)
			}
		}
	})
}

func TestLostTailIsAskedFor(t *testing.T) {
	act(t, node.Settings{Grace: time.Hour}, lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(2, node.Pick{})
		game := s.record(site, p, s.noise(40*time.Second))
		s.at(20 * time.Second)
		mend := site.Cut()
		s.at(delay + time.Minute)
		if progress := viewers[0].Viewer.Load().Progress(); progress.Phase != node.Stalled || progress.Reason == "" {
			t.Errorf("during the outage: %+v", progress)
		}
		mend()
		s.must(s.within(10*time.Second, p.WaitReleased))
		s.whole(game, viewers...)
	})
}

func TestPlayerCutOffFromTheHostAloneStillReachesSpectators(t *testing.T) {
	act(t, direct(node.Settings{Grace: 10 * time.Second}), lossy, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(4, node.Pick{})
		game := s.record(site, p, s.noise(90*time.Second))
		s.at(20 * time.Second)
		mend := s.Part(site.Machine, s.Server.Machine)
		s.onTime(game, slack, viewers...)
		if r := s.round("alice", 1); r.State != node.Incomplete {
			t.Fatalf("the host has not given up on the player: %+v", r)
		}
		mend()
		time.Sleep(10 * time.Second)
		s.archived("alice", 1, game)
	})
}

func TestRoundsAndSeats(t *testing.T) {
	act(t, node.Settings{Players: []string{"alice", "[AB]c 名"}}, lossy, func(s *scene) {
		site, first := s.player("alice")
		other, rival := s.player("[AB]c 名")
		one, two := s.site("one").Watch(node.Pick{Seat: "alice"}), s.site("two").Watch(node.Pick{Seat: "Alice", Round: 2})
		three := s.site("three").Watch(node.Pick{Seat: "[AB]c 名"})
		game1, game3 := s.record(site, first, s.noise(20*time.Second)), s.record(other, rival, s.noise(30*time.Second))

		s.at(21 * time.Second)
		second, err := site.NewPlayer("alice") // beside the first, which waits for its last key
		s.must(err)
		game2 := s.record(site, second, s.noise(20*time.Second))

		// Until round 1 is off the air, nothing shows that there is a round 2.
		for _, moment := range []time.Duration{time.Minute, delay + 15*time.Second} {
			s.at(moment)
			if rounds := two.Spectator.Load().Status().Matches[0].Rounds; len(rounds) != 2 || two.Viewer.Load().Progress().Phase != node.Waiting {
				t.Errorf("at %v: %+v, %+v", moment, rounds, two.Viewer.Load().Progress())
			}
		}
		s.onTime(game1, slack, one)
		s.onTime(game2, slack, two, s.site("current").Watch(node.Pick{Seat: "alice"}))
		s.onTime(game3, slack, three)
		s.archived("alice", 2, game2)
		s.archived("[AB]c 名", 1, game3)
	})
}

func TestSeatMustBeChosen(t *testing.T) {
	act(t, node.Settings{Players: []string{"alice", "bob"}}, world.Weather{}, func(s *scene) {
		for _, pick := range []node.Pick{{}, {Seat: "carol"}} {
			w := s.site("viewer").Watch(pick)
			if !w.Wait(time.Minute) || !errors.Is(w.Err, node.ErrInvalid) || !strings.Contains(w.Err.Error(), "alice, bob") {
				t.Errorf("%+v: %v", pick, w.Err)
			}
		}
	})
}

func TestUnreachableHostIsTriedForThirtySeconds(t *testing.T) {
	act(t, node.Settings{}, world.Weather{}, func(s *scene) {
		s.Server.Cut()
		w := s.site("viewer").Watch(node.Pick{})
		<-w.Done
		if took := time.Since(s.began); !errors.Is(w.Err, node.ErrUnreachable) || took < 30*time.Second || took > 31*time.Second {
			t.Errorf("after %v: %v", took, w.Err)
		}
	})
}

func TestCountdown(t *testing.T) {
	act(t, node.Settings{}, world.Weather{}, func(s *scene) {
		viewer := s.site("viewer")
		viewer.Step(-time.Hour)
		w := viewer.Watch(node.Pick{})
		s.at(10 * time.Second)
		if progress := w.Viewer.Load().Progress(); progress.Phase != node.Waiting {
			t.Errorf("before the play: %+v", progress)
		}
		site, p := s.player("alice")
		s.record(site, p, s.noise(time.Minute))
		s.at(70 * time.Second)
		if progress := w.Viewer.Load().Progress(); progress.Phase != node.Counting || progress.AirsInSeconds < 120 || progress.AirsInSeconds > 122 {
			t.Errorf("a minute into the play: %+v", progress)
		}
	})
}

func TestBurstSpillsIntoLaterBlocks(t *testing.T) {
	act(t, node.Settings{}, world.Weather{}, func(s *scene) {
		site, p := s.player("alice")
		viewers := s.audience(3, node.Pick{})
		burst := stage.Noise(1, 3<<20, time.Second, time.Second)[0].Data
		game := s.record(site, p, slices.Insert(s.noise(10*time.Second), 5, stage.Write{At: time.Second, Data: burst}))
		s.onTime(game, slack+4*time.Second, viewers...)
	})
}

func TestAudienceThatCannotBeDialledIsServedByTheHost(t *testing.T) {
	act(t, node.Settings{}, lossy, func(s *scene) {
		site, p := s.player("alice")
		var viewers []*stage.Watcher
		for range 10 {
			viewers = append(viewers, s.NewSite("hidden", world.Link{Firewalled: true}).Watch(node.Pick{}))
		}
		s.onTime(s.record(site, p, s.noise(40*time.Second)), slack, viewers...)
	})
}
