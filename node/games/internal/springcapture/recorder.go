package springcapture

import (
	"bytes"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

const (
	// afterEnd is how long a finished game may be silent before its play is closed.
	afterEnd = 3 * time.Second
	// rejoinTime is how long an unfinished play waits for its engine to be restarted.
	rejoinTime = 3 * time.Minute
	// stallTime without a frame is a pause: the server tells nobody of one that its autohost
	// makes, and the others may well wait for a lost engine. At its slowest it makes 3 frames a second.
	stallTime = 2 * time.Second
)

var (
	errUnfinished = errors.New("the recording stopped before the game was over")
	errAbandoned  = errors.New("the players left before the game was over")
)

// A recorder makes one play of each game, however many connections carry it. It belongs
// to one goroutine.
type recorder struct {
	seat games.Seat
	log  *slog.Logger
	game *game // the latest
}

// A game is a play, and how far it has come.
type game struct {
	id           []byte
	play         games.Play // nil once closed
	written      position
	leader       *feed // wrote last
	over, paused bool
	frames       springmsg.Frames
	// heard is when the connection was last up, and framed when the last frame came.
	heard, framed time.Time
}

// open returns the game with an id, and gives up any other.
func (r *recorder) open(id []byte, version springmsg.Version) (*game, error) {
	if g := r.game; g != nil && bytes.Equal(g.id, id) && (g.play != nil || g.over) {
		return g, nil
	}
	r.stop(errUnfinished)
	play, err := r.seat.Record(node.PlayConfig{GameID: id})
	if err != nil {
		return nil, fmt.Errorf("opening a play: %w", err)
	}
	r.game = &game{id: id, play: play, heard: time.Now()}
	r.log.Info("recording a game", "id", hex.EncodeToString(id), "engine", version.Engine)
	if err := play.WriteRecord(springmsg.Head(version)); err != nil {
		r.stop(err)
		return nil, err
	}
	return r.game, nil
}

// write appends to the body, after which the game is as state says.
func (g *game) write(body []byte, state *springmsg.Filter) error {
	if err := g.play.WriteRecord(node.Record{Data: body}); err != nil {
		return err
	}
	now := time.Now()
	if g.over = state.Over; g.frames != state.Frames {
		g.frames, g.framed = state.Frames, now
	}
	g.setPaused(state.Paused && !g.over || g.paused && g.stalled(now))
	return nil
}

func (g *game) stalled(now time.Time) bool {
	return g.frames > 0 && !g.over && now.Sub(g.framed) > stallTime
}

func (g *game) setPaused(paused bool) {
	if g.paused != paused {
		g.paused = paused
		g.play.SetPaused(paused)
	}
}

// close ends the play, if one is open: for a reason, unless the game was over.
func (r *recorder) close(reason error) error {
	g := r.game
	if g == nil || g.play == nil {
		return nil
	}
	play := g.play
	g.play, g.leader = nil, nil
	if g.over {
		r.log.Info("the game is over")
		return play.Close()
	}
	r.log.Warn("this recording of the game is incomplete", "err", reason)
	return play.CloseWithError(reason)
}

// stop is close for those who carry on regardless.
func (r *recorder) stop(reason error) {
	if err := r.close(reason); err != nil {
		r.log.Error("closing the play", "err", err)
	}
}

// expire pauses a play whose frames have stopped, and closes one whose game has gone silent.
func (r *recorder) expire(now time.Time) {
	if g := r.game; g != nil {
		if silence := now.Sub(g.heard); silence > rejoinTime || g.over && silence > afterEnd {
			r.stop(errUnfinished)
		} else if g.play != nil && g.stalled(now) {
			g.setPaused(true)
		}
	}
}
