package rounds

import (
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/harness"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// twoSeats records a move a second from two seats, of which spectators follow the first.
func twoSeats(t *testing.T, script func(s scene, viewer *stage.Watcher, seats [2]*node.Recorder, play func(int, ...*node.Recorder))) {
	settings := harness.SameGame(2)
	settings.Delay = 30 * time.Second
	harness.Run(t, settings, harness.Lossy, func(s scene) {
		viewer := s.Site("viewer").Watch(node.Pick{})
		var seats [2]*node.Recorder
		for i, name := range settings.Players {
			_, p := s.Player(name)
			var err error
			seats[i], err = p.Record(node.PlayConfig{})
			s.Must(err)
			time.Sleep(harness.HeadStart)
		}
		script(s, viewer, seats, func(moves int, by ...*node.Recorder) {
			for range moves {
				for _, r := range by {
					_, err := io.WriteString(r, "m")
					s.Must(err)
				}
				time.Sleep(time.Second)
			}
		})
	})
}

func TestSeatThatStandsStillAloneHoldsNobodyUp(t *testing.T) {
	twoSeats(t, func(s scene, viewer *stage.Watcher, seats [2]*node.Recorder, play func(int, ...*node.Recorder)) {
		play(60, seats[:]...)
		seats[0].SetPaused(true)
		play(60, seats[1])
		if got := len(viewer.Bytes()); got < 80 || got > 90 {
			t.Errorf("after 120 moves, 30 behind, the viewer has %d", got)
		}
		s.Must(seats[1].Close())
		if !viewer.Wait(3*time.Minute) || viewer.Err != nil || string(viewer.Bytes()) != strings.Repeat("m", 120) {
			t.Errorf("the viewer ends with %d moves: %v", len(viewer.Bytes()), viewer.Err)
		}
	})
}

func TestSeatThatLeavesInAPauseShowsNothing(t *testing.T) {
	twoSeats(t, func(s scene, viewer *stage.Watcher, seats [2]*node.Recorder, play func(int, ...*node.Recorder)) {
		play(60, seats[:]...)
		seats[0].SetPaused(true)
		seats[1].SetPaused(true)
		time.Sleep(5 * time.Second)
		s.Must(seats[0].CloseWithError(errors.New("the game crashed")))
		time.Sleep(5 * time.Minute)
		if got := len(viewer.Bytes()); got > 31 {
			t.Errorf("in the pause after 60 moves, 30 behind, the viewer has %d", got)
		}
		seats[1].SetPaused(false)
		play(60, seats[1])
		s.Must(seats[1].Close())
		if !viewer.Wait(time.Minute) || viewer.Err != nil || string(viewer.Bytes()) != strings.Repeat("m", 120) {
			t.Errorf("the viewer ends with %d moves: %v", len(viewer.Bytes()), viewer.Err)
		}
	})
}
