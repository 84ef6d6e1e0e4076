package rewrite

import "bytes"

const (
	// Gap unchanged bytes part a change to a file's ending from those before it.
	Gap = 4096
	// cheap is how much is sent again rather than leave an earlier change out of a revision.
	cheap = 64 << 10
	// anchor bytes that are alike show where two versions meet again, at most Gap bytes away.
	anchor = 16
	// ending is how many of a file's last bytes must stay, if it is to be merely longer.
	ending = 64
	// trailer is how much of its end a save may always drop.
	trailer = 1024
	// header is how much of its start a game may update as it goes, up to half of the file.
	header = 4096
)

// Continues reports whether a file that ended in was, and has now in that place, still
// has its ending. Room of zeros that has been filled in is no change, short of the very end.
func Continues(was, now []byte) bool {
	if len(now) < len(was) {
		return false
	}
	for i := len(was) - min(ending, (len(was)+3)/4); i < len(was); i++ {
		if was[i] != now[i] && (was[i] != 0 || i == len(was)-1) {
			return false
		}
	}
	return true
}

// Fork returns where a revision starts that makes the end of was into now. Any change
// that it leaves out is at least [Gap] bytes before that.
func Fork(was, now []byte) int {
	fork := min(len(was), len(now))
	for i := fork - 1; i >= 0 && (fork-i <= Gap || len(was)-i <= cheap); i-- {
		if was[i] != now[i] {
			fork = i
		}
	}
	return fork
}

// IsResave reports whether now, which forks from was at a place, is a later save of the
// same game: it has lost little of the whole, and no more than a trailer of what follows.
func IsResave(was, now []byte, fork int) bool {
	return keeps(was[fork:], now[fork:], min(telling(was)/4, max(trailer, telling(was[fork:])/4)))
}

// Outgrows reports whether now is a longer file that starts with at least half of was. Both
// are from a place in the file. It may be a save with a long ending, or another game with a long header.
func Outgrows(at uint64, was, now []byte) bool {
	return len(now) >= len(was) && 2*telling(was[:Departure(at, was, now)]) >= telling(was)
}

// Departure returns how much of was, the end of a file from some place, is still in now.
// Changes to the header do not count, nor does room that has been filled in short of the end.
func Departure(at uint64, was, now []byte) int {
	var diff Diff
	common := min(len(was), len(now))
	diff.Add(0, was[:common], now[:common])
	size := at + uint64(len(was))
	for _, r := range diff.Rewrites {
		var change Diff
		change.Add(0, was[r.Offset:end(r)], r.Data)
		if at+end(r) > min(header, size/2) && (!change.Fills() || end(r)+anchor > uint64(len(was))) {
			return int(r.Offset)
		}
	}
	return common
}

// IsStart reports whether now may be the first part of a save of was.
func IsStart(was, now []byte) bool { return keeps(now, was, telling(now)/4) }

// keeps reports whether now has all of was but some spare bytes, however that has been
// pushed along by what was put in or taken out. Room of 0x00 or 0xFF does not count.
func keeps(was, now []byte, spare int) bool {
	for at := 0; spare >= 0; {
		for len(was) > 0 && at < len(now) && was[0] == now[at] {
			was, at = was[1:], at+1
		}
		if len(was) == 0 {
			return true
		}
		// One that is mostly blank would fit anywhere.
		if piece := was[:min(anchor, len(was))]; 2*telling(piece) > len(piece) {
			from := max(at-Gap, 0)
			if found := bytes.Index(now[from:min(len(now), at+Gap)], piece); found >= 0 {
				at = from + found
				continue
			}
		}
		lost := was[:min(len(was), anchor/4)]
		was, at, spare = was[len(lost):], min(at+len(lost), len(now)), spare-telling(lost)
	}
	return false
}

func telling(data []byte) int {
	return len(data) - bytes.Count(data, []byte{0}) - bytes.Count(data, []byte{0xFF})
}
