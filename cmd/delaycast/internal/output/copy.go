package output

import (
	"io"

	"github.com/delaycast/delaycast/cmd/delaycast/internal/framed"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// A Sink takes a round's bytes.
type Sink interface {
	io.Writer
	// Rewrite replaces bytes that have been written, and reports whether it could.
	Rewrite(offset uint64, data []byte) (bool, error)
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

// Copy writes a round to its end, with or without the length of each record.
func Copy(to Sink, round games.Round, frames bool) (missed Missed, err error) {
	var frame []byte
	for err == nil {
		var record node.Record
		applied := false
		switch record, err = round.Next(); {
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
		case frames:
			frame = framed.Append(frame[:0], record.Data)
			_, err = to.Write(frame)
		case len(record.Data) > 0:
			_, err = to.Write(record.Data)
		}
	}
	return missed, err
}
