package tournaments

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// qualify has ann play a game on the cup's host, in a match that stands alone or is of another tournament.
func (s scene) qualify(alone bool, delay time.Duration) {
	settings := node.Settings{Players: []string{"ann", "eve"}, Delay: delay}
	if !alone {
		_, err := s.Host.OpenTournament("league", settings)
		s.Must(err)
		settings.Tournament = "league"
	}
	qualifier, err := s.Host.OpenMatch("qualifier", settings)
	s.Must(err)
	ticket, err := qualifier.SeatTicket("ann")
	s.Must(err)
	site := s.Site("ann at home")
	site.Ticket = &ticket
	s.play(s.startAt(site))
}

func TestPairingSpoilsNoOtherMatchOfTheHost(t *testing.T) {
	for _, alone := range []bool{true, false} {
		t.Run(fmt.Sprint("alone ", alone), func(t *testing.T) {
			run(t, func(s scene) {
				fan, caster, ann := s.spectator(""), s.spectator("dan"), s.entrant("ann")
				fed := s.feed(s.spectator(""), node.Pick{Seat: "ann"})
				s.qualify(alone, delay)
				ended := time.Now()
				final := s.pair("final", "ann", "cy")
				game := s.Record(ann.Site, ann.Player, s.Noise(gameLength))
				if !final.Spoils() {
					t.Error("the pairing is said to spoil nothing")
				}
				// The cup's caster is none of the qualifier's.
				toCaster := s.await("the caster to know", func() bool { return listed(caster, "final").Name+listed(fan, "final").Name != "" }).Sub(ended)
				toFan := s.await("the fan to know", func() bool { return listed(fan, "final").Name != "" }).Sub(ended)
				if toCaster < delay || toFan > delay+5*time.Second {
					t.Errorf("the caster knew after %v, and the fan after %v", toCaster, toFan)
				}
				s.Must(s.Host.CloseTournament("cup"))
				s.showed("the fan's game", fed(), game)
			})
		})
	}
}

func TestRoundsThatEndBeforeTheirMatchIsListedAreNotLost(t *testing.T) {
	run(t, func(s scene) {
		dir, fan, ann := t.TempDir(), s.spectator(""), s.entrant("ann")
		written := s.mirrored(s.spectator(""), dir, mirror.Config{})
		fed, fedOne := s.feed(s.spectator(""), node.Pick{Seat: "ann"}), s.feed(s.spectator(""), node.Pick{Match: "final", Seat: "ann"})
		s.qualify(true, 10*delay)
		ended := time.Now()
		s.pair("final", "ann", "cy")
		first, second := s.play(ann), s.play(ann)
		s.Must(errors.Join(s.Host.CloseTournament("cup"), s.Server.Stop(), s.StartHost()))

		final, err := fan.Match(s.T.Context(), "final")
		s.Must(err)
		if knew := time.Since(ended); knew < 10*delay {
			t.Errorf("the fan knew after %v", knew)
		}
		viewer, err := final.Watch(s.T.Context(), node.Pick{Seat: "ann", Round: 1})
		s.Must(err)
		if got, err := io.ReadAll(viewer); err != nil || !bytes.Equal(got, first.Bytes()) {
			t.Errorf("the first round gives %d bytes: %v", len(got), err)
		}
		s.showed("the fan's game", fed(), first, second)
		s.showed("the game of the final's fan", fedOne(), first, second)
		written()
		s.hasFiles(dir, map[string]*stage.Game{"final/ann/001.replay": first, "final/ann/002.replay": second})
	})
}

func TestAGameThatWaitsGetsAnOpenMatchFromItsFirstRound(t *testing.T) {
	run(t, func(s scene) {
		fan, ann := s.spectator(""), s.entrant("ann")
		fed, fedOne := s.feed(s.spectator(""), node.Pick{Seat: "ann"}), s.feed(s.spectator(""), node.Pick{Match: "final", Seat: "ann"})
		s.qualify(true, 10*delay)
		s.pair("final", "ann", "cy")
		first := s.play(ann)
		_, err := fan.Match(s.T.Context(), "final")
		s.Must(err)
		second := s.play(ann)
		s.Must(s.Host.CloseTournament("cup"))
		s.showed("the fan's game", fed(), first, second)
		s.showed("the game of the final's fan", fedOne(), first, second)
	})
}
