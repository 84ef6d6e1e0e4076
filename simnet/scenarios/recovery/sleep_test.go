package recovery

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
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
