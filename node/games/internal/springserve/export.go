package springserve

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

// maxEarly bounds the messages that wait for the game's id, which the header holds.
// The engine sends it first.
const maxEarly = 256

// An exporter writes a demo.
type exporter struct {
	springmsg.Decoder
	out    io.Writer
	header springdemo.Header
	early  [][]byte
	demo   *springdemo.Writer
	// now is the record's time, and start the first frame's.
	now, start time.Duration
}

// Export writes a round as a demo. After an error it is a demo of the round so far.
func Export(w io.Writer, round games.Round) error {
	e := &exporter{out: w}
	e.OnSetup, e.OnMessage = e.setup, e.message
	err := e.copy(round)
	if e.demo == nil && len(e.early) > 0 {
		err = cmp.Or(err, e.open())
	}
	if e.demo != nil {
		err = cmp.Or(e.demo.Close(), err)
	}
	return err
}

func (e *exporter) copy(round games.Round) error {
	for flushed := time.Duration(0); ; {
		record, err := round.Next()
		if errors.Is(err, io.EOF) {
			return e.End()
		}
		if err == nil {
			e.now = max(e.now, record.Time)
			err = e.Add(record)
		}
		// The file grows with the game, at little cost to its packing.
		if err == nil && e.demo != nil && e.now-flushed >= time.Second {
			flushed, err = e.now, e.demo.Flush()
		}
		if err != nil {
			return err
		}
	}
}

func (e *exporter) setup(version springmsg.Version, setup springmsg.Setup) error {
	gameData, err := setup.Message()
	if err == nil {
		e.header, e.early = springdemo.Header{Engine: version.Engine, Script: setup.Script}, [][]byte{gameData}
	}
	return err
}

func (e *exporter) message(m []byte) error {
	if e.demo == nil {
		if m[0] != springmsg.GameID && !springmsg.IsFrame(m) && len(e.early) < maxEarly {
			e.early = append(e.early, bytes.Clone(m))
			return nil
		}
		if m[0] == springmsg.GameID {
			e.header.GameID = m[1:]
		}
		if err := e.open(); err != nil {
			return err
		}
	}
	// A demo's clock is the game's, as in the engine's own: it skips pauses, and does not
	// show that a recorder which joined late got the history all at once.
	if e.Frames == 0 {
		e.start = e.now
	}
	return e.demo.Message(e.start+time.Duration(e.Frames)*time.Second/springmsg.FramesPerSecond, m)
}

func (e *exporter) open() (err error) {
	e.demo, err = springdemo.NewWriter(e.out, e.header)
	for _, m := range e.early {
		err = cmp.Or(err, e.demo.Message(0, m))
	}
	if e.early = nil; err != nil {
		return fmt.Errorf("writing the demo: %w", err)
	}
	return nil
}
