package faf

import (
	"errors"
	"io"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

// recordSize is where commands that came together are split into several records.
const recordSize = 64 << 10

var errLeft = errors.New("the player left before the end of the game")

// A recording gathers commands into the records of a play.
type recording struct {
	play    games.Play
	clock   *clock
	pending []byte
	over    bool // the game's end has been seen
	err     error
}

func startRecording(seat games.Seat, cfg node.PlayConfig, head []byte, patience time.Duration) (*recording, error) {
	play, err := seat.Record(cfg)
	if err != nil {
		return nil, err
	}
	return &recording{
		play: play, clock: &clock{play: play, patience: patience},
		err: play.WriteRecord(node.Record{Data: head, Section: node.Head}),
	}, nil
}

func (r *recording) add(c fafstream.Command) {
	r.clock.see(c)
	r.pending, r.over = append(r.pending, c.Data...), r.over || c.EndsGame()
	if len(r.pending) >= recordSize {
		r.flush()
	}
}

func (r *recording) flush() {
	if len(r.pending) > 0 && r.err == nil {
		r.err = r.play.WriteRecord(node.Record{Data: r.pending, Section: node.Body})
	}
	r.pending = nil
}

// finish ends the play of a stream that stopped with cause. It returns why the play is
// not whole, if it is not, and then any failure to close it.
func (r *recording) finish(cause error) (short, err error) {
	r.flush()
	r.clock.stop()
	switch {
	case r.err != nil:
		cause = r.err
	case r.over: // however the game then hung up
		return nil, r.play.Close()
	case cause == io.EOF:
		cause = errLeft
	}
	if err = r.play.CloseWithError(cause); err == nil {
		err = r.err
	}
	return cause, err
}

// A readFunc lets something be done before each wait for more bytes.
type readFunc func(p []byte) (int, error)

func (f readFunc) Read(p []byte) (int, error) { return f(p) }
