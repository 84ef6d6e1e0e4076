package tail

import (
	"bytes"
	"io"
)

// reserveSize zeros at a file's end show that the game reserves room, and fills it later.
const reserveSize = 512

// A reserve keeps the zeros at a file's end out of its play, until the game is over.
type reserve struct {
	// reserving is set once the file has ended in a run of zeros.
	reserving bool
	// filled is how far the file is known to hold no reserved room.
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
