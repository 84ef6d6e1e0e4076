package faf

import (
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/fafstream"
)

// Export writes a round as a .scfareplay file, which grows as the round is read.
func (Game) Export(w io.Writer, round games.Round) error {
	// Only whole commands go out, wherever the records are cut and the round stops.
	var whole, rest []byte
	var failure error // of the round or of w, as opposed to the format's
	flush := func() {
		if len(whole) > 0 {
			if _, err := w.Write(whole); err != nil {
				failure = err
			}
		}
		whole = whole[:0]
	}
	scanner := fafstream.NewScanner(readFunc(func(p []byte) (int, error) {
		for flush(); len(rest) == 0 && failure == nil; {
			record, err := round.Next()
			rest, failure = record.Data, err
		}
		if failure != nil {
			return 0, failure
		}
		n := copy(p, rest)
		rest = rest[n:]
		return n, nil
	}))
	head, err := scanner.Head()
	for whole = head; err == nil; {
		var command fafstream.Command
		command, err = scanner.Next()
		whole = append(whole, command.Data...)
	}
	switch flush(); {
	case failure != nil && failure != io.EOF:
		return failure
	case err != io.EOF:
		return fmt.Errorf("the round is no Forged Alliance replay: %w", err)
	}
	return nil
}
