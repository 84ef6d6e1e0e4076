// Package sink copies a round into a file or a stream, with its rewrites and revisions.
// It does not know where that is, or what to tell a user.
package sink

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strings"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/mirror/framed"
)

// A Sink takes a round's bytes.
type Sink interface {
	io.Writer
	// Rewrite replaces bytes that have been written, and reports whether it could.
	Rewrite(offset uint64, data []byte) (bool, error)
}

// A Reviser is a sink that may be able to take back what it has written.
type Reviser interface {
	CanRevise() bool
	// Revise replaces all from offset on. At every moment the file holds the start of
	// one version or of the other.
	Revise(offset uint64, data []byte) error
}

// Stream returns a sink that cannot go back.
func Stream(w io.Writer) Sink { return stream{w} }

type stream struct{ io.Writer }

func (stream) Rewrite(uint64, []byte) (bool, error) { return false, nil }

// Missed describes the rewrites that an output could not take.
type Missed struct {
	Bytes  uint64 `json:"bytes"`
	Offset uint64 `json:"first_offset"`
}

// A Round is a viewer or an archive.
type Round interface {
	games.Round
	NextEdit() (node.Record, error)
}

// Copy writes a round to its end: as its game's replay file if there is a bridge, or else
// with or without the length of each record. For a stream, the round is incomplete from its
// first revision on.
func Copy(to Sink, bridge games.Bridge, round Round, frames bool) (missed Missed, err error) {
	if bridge != nil {
		return missed, bridge.Export(to, round)
	}
	var frame []byte
	next := round.Next
	file, ok := to.(Reviser)
	if ok && !frames && file.CanRevise() {
		next = round.NextEdit
	}
	for err == nil {
		var record node.Record
		applied := false
		switch record, err = next(); {
		case err == io.EOF:
			return missed, nil
		case err != nil:
		case record.Section == node.Rewrite:
			if !frames {
				applied, err = to.Rewrite(record.Offset, record.Data)
			}
			if !applied && missed.Bytes == 0 {
				missed.Offset = record.Offset
			}
			if !applied {
				missed.Bytes += uint64(len(record.Data))
			}
		case record.Section == node.Revision:
			err = file.Revise(record.Offset, record.Data)
		case frames:
			frame = framed.Append(frame[:0], record.Data)
			_, err = to.Write(frame)
		case len(record.Data) > 0:
			_, err = to.Write(record.Data)
		}
	}
	return missed, err
}

// UnusedName returns the first of NAME.old-1.EXT, NAME.old-2.EXT... that nothing has.
func UnusedName(path string, lstat func(string) (fs.FileInfo, error)) (string, error) {
	for n := 1; ; n++ {
		aside := WithSuffix(path, fmt.Sprint(".old-", n))
		if _, err := lstat(aside); errors.Is(err, fs.ErrNotExist) {
			return aside, nil
		} else if err != nil {
			return "", err
		}
	}
}

// WithSuffix puts suffix before the extension.
func WithSuffix(path, suffix string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + suffix + extension
}
