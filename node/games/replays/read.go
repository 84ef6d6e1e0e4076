package replays

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/delaycast/delaycast/node/games"
)

// headSize is enough of a file to tell its format by.
const headSize = 4096

// ErrUnknownFormat reports a file that is no replay of a game known here.
var ErrUnknownFormat = errors.New("no known replay format starts at byte 0")

// Read reads a finished replay, and tells its format by its content. For a file that is cut
// short or damaged, the error names the offset.
func Read(r io.Reader) (*games.Replay, error) {
	buffered := bufio.NewReaderSize(r, headSize)
	head, err := buffered.Peek(headSize)
	if err != nil && err != io.EOF {
		return nil, err
	}
	var known []string
	for _, format := range formats {
		if format.Is(head) {
			return format.Load(buffered)
		}
		known = append(known, fmt.Sprintf("%s (%s)", format.Title, format.Extension))
	}
	return nil, fmt.Errorf("%w: those known are %s", ErrUnknownFormat, strings.Join(known, ", "))
}
