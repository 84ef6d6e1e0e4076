package rounds

import (
	"bytes"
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

// The host comes back and hears the second seat first, so its leg starts megabytes behind the viewers.
func TestLegFromBeforeALongOutage(t *testing.T) {
	const step, length = 200 * time.Millisecond, 130 * time.Second
	game, other := stage.Noise(1, 80_000, step, length), stage.Noise(2, 80_000, step, length)
	fork := func(at, end time.Duration) []stage.Write {
		return slices.Concat(game[:at/step], other[at/step:end/step])
	}
	for name, c := range map[string]struct {
		first, second []stage.Write
		winner        int
		leavers       []int
		differs       bool
	}{
		"the seats agree":               {first: game, second: game},
		"the second seat has long left": {first: game, second: game[:150], leavers: []int{1}},
		"the first seat leaves later":   {first: fork(115*time.Second, 115*time.Second+step), second: game, winner: 1, leavers: []int{0}},
		"the first seat has differed":   {first: fork(30*time.Second, length), second: game, differs: true},
		"it has differed, and has left": {first: fork(30*time.Second, 70*time.Second), second: game, leavers: []int{0}, differs: true},
	} {
		t.Run(name, func(t *testing.T) {
			harness.Run(t, harness.Direct(harness.ShortDelay(harness.SameGame(2))), world.Weather{}, func(s scene) {
				viewer := s.Site("viewer").Watch(node.Pick{})
				seats := s.Seat(c.leavers, c.first, c.second)
				s.At(20 * time.Second)
				s.Must(s.Server.Kill())
				s.At(90 * time.Second)
				mend := s.Part(s.Server.Machine, seats[0].Site.Machine)
				s.Must(s.StartHost())
				s.At(110 * time.Second)
				mend()
				if !c.differs {
					s.agreed(seats[c.winner], harness.Slack+2*time.Second, viewer)
				} else if !viewer.Wait(5*time.Minute) || !errors.Is(viewer.Err, node.ErrIncomplete) || !strings.Contains(viewer.Err.Error(), "differs") {
					t.Errorf("the viewer of another game ends with %v", viewer.Err)
				}
			})
		})
	}
}

// The seat that goes on is in the middle of a record that began further back than a viewer can check.
func TestSeatThatCannotBeCheckedIsNotWrittenOff(t *testing.T) {
	harness.Run(t, harness.Direct(harness.ShortDelay(harness.SameGame(2))), world.Weather{}, func(s scene) {
		game := harness.Take{Writes: stage.Noise(1, 200_000, 200*time.Millisecond, 30*time.Second)}
		lump := stage.Write{At: 20 * time.Second, Data: harness.Take{Writes: game.Writes[5:]}.Bytes()}
		viewer := s.Site("viewer").Watch(node.Pick{})
		s.Seat(nil, game.Writes[:125], append(slices.Clone(game.Writes[:5]), lump))
		s.At(20 * time.Second)
		s.Must(s.Server.Kill())
		if viewer.Wait(2 * time.Minute) {
			t.Fatalf("the viewer ends after %d of %d bytes: %v", len(viewer.Bytes()), len(game.Bytes()), viewer.Err)
		}
		s.Must(s.StartHost())
		if !viewer.Wait(5*time.Minute) || viewer.Err != nil || !bytes.Equal(viewer.Bytes(), game.Bytes()) {
			t.Errorf("the viewer has %d of %d bytes: %v", len(viewer.Bytes()), len(game.Bytes()), viewer.Err)
		}
	})
}
