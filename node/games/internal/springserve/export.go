package springserve

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
	"github.com/delaycast/delaycast/node/games/internal/springmsg"
)

const (
	frameTime = time.Second / springmsg.FramesPerSecond
	// saveGap is the least time between two versions of a file.
	saveGap = 10 * time.Second
)

// An exporter makes a demo.
type exporter struct {
	springmsg.Decoder
	out     io.Writer
	file    games.Replaceable // out, if it can be
	demo    springdemo.Writer
	summary springdemo.Summary
	// now is the record's time, and start the first frame's.
	now, start time.Duration
}

// Export writes a round as a demo. After an error it is a demo of the round so far. A demo starts
// with its size, so only an output that is a [games.Replaceable] gets any before the round's end.
func Export(w io.Writer, round games.Round) error {
	e := &exporter{out: w}
	if file, ok := w.(games.Replaceable); ok && file.CanEdit() {
		e.file = file
	}
	e.OnSetup, e.OnMessage = e.setup, e.message
	err := e.read(round)
	return cmp.Or(e.save(), err)
}

func (e *exporter) read(round games.Round) error {
	for began, due := time.Now(), saveGap; ; {
		record, err := round.Next()
		if errors.Is(err, io.EOF) {
			return e.End()
		}
		if err == nil {
			e.now = max(e.now, record.Time)
			err = e.Add(record)
		}
		// Each saving packs it all again, so they grow rarer.
		if taken := time.Since(began); err == nil && e.file != nil && taken >= due {
			due, err = taken+max(saveGap, taken/10), e.save()
		}
		if err != nil {
			return err
		}
	}
}

func (e *exporter) save() error {
	if e.demo.Empty() {
		return nil
	}
	// The engine's game time is that of its last frame, and frames count from 0.
	e.summary.GameTime = time.Duration(max(e.Frames-1, 0)) * time.Second / springmsg.FramesPerSecond
	e.summary.WallTime = max(e.now, e.clock())
	var version bytes.Buffer
	if err := e.demo.Save(&version, e.summary); err != nil {
		return err
	}
	if e.file != nil {
		return e.file.Replace(version.Bytes())
	}
	_, err := e.out.Write(version.Bytes())
	return err
}

func (e *exporter) setup(version springmsg.Version, setup springmsg.Setup) error {
	gameData, err := setup.Message()
	if err != nil {
		return err
	}
	players, teams := setup.Sides()
	e.summary = springdemo.Summary{Engine: version.Engine, Script: setup.Script, Teams: teams}
	e.countPlayers(players)
	return e.demo.Message(0, gameData)
}

func (e *exporter) message(m []byte) error {
	switch s := &e.summary; {
	case m[0] == springmsg.GameID && s.GameID == nil:
		s.GameID = bytes.Clone(m[1:])
	case m[0] == springmsg.GameOver && len(m) > 3: // the server, too, goes by the last to name any
		s.Winners = bytes.Clone(m[3:])
	case m[0] == springmsg.NewPlayer && len(m) > 3:
		e.countPlayers(int(m[3]) + 1)
	case m[0] == springmsg.PlayerStats:
		e.countPlayers(int(m[1]) + 1)
		copy(s.Players[m[1]][:], m[2:])
	}
	if e.Frames == 0 {
		// To Beyond All Reason's parser, a game that starts at 0 has not started.
		e.start = max(e.now, frameTime)
	}
	return e.demo.Message(e.clock(), m)
}

// clock is the game's, as in the engine's own demos: it skips pauses, and does not show that
// a recorder which joined late got the history all at once.
func (e *exporter) clock() time.Duration {
	return e.start + time.Duration(e.Frames)*time.Second/springmsg.FramesPerSecond
}

func (e *exporter) countPlayers(n int) {
	for len(e.summary.Players) < n {
		e.summary.Players = append(e.summary.Players, springdemo.PlayerStats{})
	}
}
