package games

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/internal/springdemo"
)

const (
	// maxSize bounds a replay, also after decompression, and maxRecords is enough
	// for the longest play at 60 frames a second.
	maxSize    = 256 << 20
	maxRecords = 6 << 20
	// headSize is enough of a file to tell its format by.
	headSize = 4096
)

// ErrUnknownFormat reports a file that is no replay of a game known here.
var ErrUnknownFormat = errors.New("no known replay format starts at byte 0: those known are " +
	"Spring (.sdfz), Slippi (.slp), QuakeWorld (.mvd) and Forged Alliance Forever (.scfareplay)")

// A Replay is a finished game, as the records that it would have written while it
// was played.
type Replay struct {
	// Format is "spring", "slippi", "quakeworld" or "faf".
	Format string
	// Records are at the game's own pace. None is empty, and their times never fall.
	// For Spring they join into the demo's stream of messages, and for the others
	// into the file as the game first wrote it.
	Records []node.Record
	// Rewrites are what the game filled in when it had finished.
	Rewrites []node.Record
	// FirstFrame is the index of the record in which the game proper starts. Those
	// before it hold settings and the lobby. It is len(Records) if the game never started.
	FirstFrame int
}

// ReadReplay reads a finished replay of up to 256 MiB, and tells its format by its
// content. For a file that is cut short or damaged, the error names the offset.
func ReadReplay(r io.Reader) (*Replay, error) {
	buffered := bufio.NewReaderSize(r, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && err != io.EOF {
		return nil, err
	}
	for _, format := range []struct {
		name, title string
		is          func(head []byte) bool
		read        func(file []byte) (*tape, error)
	}{
		{"spring", "Spring", springdemo.Is, readSpring},
		{"slippi", "Slippi", isSlippi, readSlippi},
		{"faf", "Forged Alliance", isFAF, readFAF},
		{"quakeworld", "QuakeWorld", isQuakeWorld, readQuakeWorld},
	} {
		if !format.is(head) {
			continue
		}
		file, err := readAtMost(buffered, maxSize)
		if err != nil {
			return nil, err
		}
		t, err := format.read(file)
		if err != nil {
			return nil, fmt.Errorf("the %s replay is damaged: %w", format.title, err)
		}
		return t.replay(format.name), nil
	}
	return nil, ErrUnknownFormat
}

func readAtMost(r io.Reader, limit int64) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(r, limit+1))
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("the replay goes on past byte %d, which is the limit", limit)
	}
	return data, err
}

func startsWith(data []byte, magic string) bool { return bytes.HasPrefix(data, []byte(magic)) }
