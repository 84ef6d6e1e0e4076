package fafstream

import (
	"bytes"
	"fmt"
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// A Summary is what a replay tells of its game.
type Summary struct {
	// Map is the name of the map's folder, and Sources are those of players and observers.
	Map     string
	Sources []string
	Length  time.Duration
	// Over says that it holds the game's end.
	Over bool
}

// Summarize checks all of a replay. With an error, it tells of what came before the fault.
func Summarize(replay []byte) (Summary, error) {
	s := NewScanner(bytes.NewReader(replay))
	_, err := s.Head()
	game := Summary{Map: s.Map(), Sources: s.sources}
	for err == nil {
		var command Command
		if command, err = s.Next(); err == io.EOF {
			return game, nil
		} else if err == nil {
			game.Length, game.Over = game.Length+command.Step, game.Over || command.EndsGame()
		}
		if game.Length > blocks.MaxPlayTime {
			err = fmt.Errorf("at byte %d, it is longer than a play can be", s.at)
		}
	}
	return game, err
}
