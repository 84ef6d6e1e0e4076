package mirror

import (
	"fmt"
	"io"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/raw"
)

// An Editable is an output that may be able to change what it has written.
type Editable interface {
	// CanEdit reports whether Rewrite and Revise may be called.
	CanEdit() bool
	// Rewrite replaces bytes that have been written.
	Rewrite(offset uint64, data []byte) error
	// Revise replaces all from offset on. At every moment the file holds the start of
	// one version or of the other.
	Revise(offset uint64, data []byte) error
}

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

// Copy writes a round to its end: as its game's replay file if that exports one, or else
// with or without the length of each record. Unless the output is [Editable], the round is
// incomplete from its first revision on.
func Copy(to io.Writer, game games.Game, round Round, frames bool) (missed Missed, err error) {
	if exporter, ok := game.(games.Exporter); ok {
		return missed, exporter.Export(to, round)
	}
	var frame []byte
	next := round.Next
	file, editable := to.(Editable)
	if editable = editable && !frames && file.CanEdit(); editable {
		next = round.NextEdit
	}
	for err == nil {
		var record node.Record
		switch record, err = next(); {
		case err == io.EOF:
			return missed, nil
		case err != nil:
		case record.Jumped:
			err = fmt.Errorf("%w: a file cannot jump to another position, so copy from a viewer that does not seek", node.ErrInvalid)
		case record.Section == node.Rewrite && editable:
			err = file.Rewrite(record.Offset, record.Data)
		case record.Section == node.Rewrite:
			if missed.Bytes == 0 {
				missed.Offset = record.Offset
			}
			missed.Bytes += uint64(len(record.Data))
		case record.Section == node.Revision:
			err = file.Revise(record.Offset, record.Data)
		case frames:
			frame = raw.AppendFrame(frame[:0], record.Data)
			_, err = to.Write(frame)
		case len(record.Data) > 0:
			_, err = to.Write(record.Data)
		}
	}
	return missed, err
}
