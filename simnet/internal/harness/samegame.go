package harness

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/internal/stage"
)

// A Seating is one seat with its copy of the game.
type Seating struct {
	Site *stage.Site
	Game *stage.Game
}

// A Leaver ends its play as one who has left a game that goes on.
type Leaver struct{ *node.Recorder }

// Close ends the play as incomplete.
func (l Leaver) Close() error { return l.CloseWithError(errors.New("the player left")) }

// HeadStart is how long the first seat records before the game begins. Spectators
// start on the play that reaches the host first, which must not be left to chance.
const HeadStart = 4 * time.Second

// Seat starts each seat's copy, a little after the one before. Those whose index is
// in leavers end before the game does.
func (s *Scene) Seat(leavers []int, copies ...[]stage.Write) (seats []Seating) {
	for i, writes := range copies {
		site, p := s.Player(fmt.Sprint("seat", i))
		r, err := p.Record(node.PlayConfig{})
		if s.Must(err); i == 0 {
			time.Sleep(HeadStart)
		}
		var sink io.WriteCloser = r
		if slices.Contains(leavers, i) {
			sink = Leaver{r}
		}
		seats = append(seats, Seating{site, site.Play(sink, writes)})
		time.Sleep(300 * time.Millisecond / time.Duration(len(copies)-1))
	}
	return seats
}

// Fork returns a game that goes its own way at a moment, and ends at another.
func (s *Scene) Fork(game []stage.Write, at, end time.Duration) []stage.Write {
	const step = 200 * time.Millisecond
	own := slices.Concat(game[:at/step], s.Noise(end)[at/step:])
	if at < end {
		own[at/step].Data[0] = ^game[at/step].Data[0]
	}
	return own
}
