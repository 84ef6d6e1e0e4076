package recovery

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

func TestClosedMatchSleepsUntilItIsAskedFor(t *testing.T) {
	bothKinds(t, func(s scene, channel string) {
		site, p := s.Player("alice")
		game := s.Record(site, p, s.Noise(5*time.Second))
		s.At(40 * time.Second)
		s.Must(errors.Join(site.Stop(), s.Host.CloseMatch(stage.MatchName)))
		time.Sleep(5 * time.Second)
		public, events := s.Match.PublicStatus(), s.Match.Events(0)
		asleep := func(when string) {
			s.T.Helper()
			private, got := s.Host.Status().Matches[0], s.Match.PublicStatus()
			if len(s.Host.Live()) > 0 || !private.Closed || len(private.Rounds) != 1 || private.Rounds[0].State != node.Whole {
				s.T.Errorf("%s, %d matches are awake, and this is %+v", when, len(s.Host.Live()), private)
			}
			if got, want := asJSON(s, got), asJSON(s, public); got != want {
				s.T.Errorf("%s, the public status is %s; it was %s", when, got, want)
			}
		}
		time.Sleep(2 * time.Minute)
		asleep("left alone")
		s.Must(errors.Join(s.Server.Stop(), s.StartHost()))
		asleep("after a restart")

		s.isGame(channel, 1, game)
		if len(s.Host.Live()) != 1 {
			s.T.Error("the match was watched in its sleep")
		}
		time.Sleep(5 * time.Minute)
		asleep("after a spectator")
		if got := s.Match.Events(0); asJSON(s, got) != asJSON(s, events) {
			s.T.Errorf("the events are %+v; they were %+v", got, events)
		}
		time.Sleep(2 * time.Minute)
		watch := s.Match.WatchTicket()
		s.Must(s.Host.DeleteMatch(stage.MatchName))
		if _, err := node.NewSpectator(s.T.Context(), watch, s.Site("late").Config); err == nil || !strings.Contains(err.Error(), "deleted") {
			s.T.Errorf("a match that was deleted in its sleep gives %v", err)
		}
	})
}

func asJSON(s scene, value any) string {
	text, err := json.Marshal(value)
	s.Must(err)
	return string(text)
}

func TestRestOfARoundAirsThoughItsPlayerHasLeft(t *testing.T) {
	for name, closed := range map[string]bool{"in a closed match": true, "after a restart": false} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
				site, p := s.Player("alice")
				game := s.Record(site, p, s.Noise(40*time.Second))
				s.At(20500 * time.Millisecond)
				mend := site.Cut()
				<-game.Done
				s.crash(site, seeded())
				if s.At(6 * time.Minute); closed {
					s.Must(s.Host.CloseMatch(stage.MatchName))
				}
				s.At(10 * time.Minute)
				mend()
				p, err := site.NewPlayer("alice")
				s.Must(err)
				s.Must(s.Within(20*time.Second, p.WaitConfirmed))
				if s.Must(site.Stop()); !closed {
					s.Must(s.Server.Stop())
					s.Must(s.StartHost())
				}
				time.Sleep(10 * time.Minute)
				s.Archived("alice", 1, game)
			})
		})
	}
}

func TestClosedMatchStaysHeldBackThroughARestart(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, p := s.Player("alice")
		s.Record(site, p, s.Noise(20*time.Second))
		s.At(25 * time.Second)
		_, err := s.Host.OpenMatch("walkover", node.Settings{Players: []string{"alice", "zed"}, Public: true})
		s.Must(errors.Join(err, s.Host.CloseMatch("walkover"), s.Server.Stop(), s.StartHost()))
		m, err := s.Host.Match("walkover")
		s.Must(err)
		s.At(harness.Delay)
		before := m.Spoils()
		if s.At(2 * harness.Delay); !before || m.Spoils() {
			t.Errorf("it spoils before the round has aired (%v), and after (%v)", before, m.Spoils())
		}
	})
}

func TestClosingByAChangeOfSeatsIsAnnounced(t *testing.T) {
	harness.Run(t, node.Settings{}, harness.Lossy, func(s scene) {
		site, _ := s.Player("alice")
		s.At(10 * time.Second)
		s.Must(errors.Join(site.Kill(), s.Host.CloseMatch(stage.MatchName)))
		_, err := s.Match.ReissueSeat("alice")
		if s.Must(err); !slices.Equal(s.Events(true), []string{"created", "closed"}) {
			t.Errorf("the public events are %v", s.Events(true))
		}
	})
}
