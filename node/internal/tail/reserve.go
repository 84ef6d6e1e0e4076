package tail

import (
	"bytes"
	"io"

	"github.com/delaycast/delaycast/node/internal/rewrite"
)

const (
	// reserveSize zeros at a file's end show that the game reserves room, and fills it later.
	reserveSize = 512
	// endingSize is the longest ending that a game in a same-game match may write anew.
	endingSize = 128
)

// A reserve keeps the bytes at a file's end that may yet change out of its play, until
// the game is over.
type reserve struct {
	// reserving is set once the file has ended in a run of zeros.
	reserving bool
	// wary is set in a same-game match, whose plays cannot be revised, until the file has
	// grown and kept its ending. resaves is set once it has not.
	wary, resaves bool
	ending        []byte
	// filled is how far the file is known to hold nothing of either kind.
	filled uint64
}

// unreserved returns how much of data, from a place in the file, is not room that is reserved.
func (r *reserve) unreserved(data []byte, at uint64) int {
	filled := len(bytes.TrimRight(data, "\x00"))
	if r.reserving = r.reserving || len(data)-filled >= reserveSize; !r.reserving {
		return len(data)
	}
	return max(filled, int(min(max(r.filled, at)-at, uint64(len(data)))))
}

// withoutEnding returns what may be recorded of data, from a place in a file of some size.
func (r *reserve) withoutEnding(data []byte, at, size uint64) []byte {
	switch {
	case !r.wary || len(r.ending) == 0 || len(data) <= len(r.ending):
	case !rewrite.Continues(r.ending, data):
		r.resaves = true
	case !r.resaves:
		r.wary = false
	}
	if r.ending = nil; !r.wary || r.reserving || r.filled >= size || at+uint64(len(data))+endingSize <= size {
		return data
	}
	keep := max(len(data)-endingSize, 0)
	r.ending = bytes.Clone(data[keep:])
	return data[:keep]
}

// search looks for bytes beyond a run of zeros that is longer than one record.
func (r *reserve) search(file io.ReaderAt, from, size uint64, buf []byte) error {
	for end := size; end > from; {
		start := end - min(end-from, uint64(len(buf)))
		if err := readAll(file, buf[:end-start], start); err != nil {
			return err
		}
		if bytes.Count(buf[:end-start], []byte{0}) < int(end-start) {
			r.filled = start + uint64(len(bytes.TrimRight(buf[:end-start], "\x00")))
			break
		}
		end = start
	}
	return nil
}
