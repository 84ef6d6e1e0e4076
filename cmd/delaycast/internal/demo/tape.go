package demo

import (
	"bytes"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sync"
	"time"
)

// A tape notes when each byte of a stream went by. It keeps their digest in place of
// the bytes, so that a large file costs little memory.
type tape struct {
	mu     sync.Mutex
	digest hash.Hash
	marks  []mark
	size   uint64
	line   string // the last complete one, if it is short
}

// A mark says that the bytes before end had gone by at a time.
type mark struct {
	end uint64
	at  time.Time
}

func newTape() *tape { return &tape{digest: sha256.New()} }

func (t *tape) Write(p []byte) (int, error) {
	const longestLine = 80
	now := time.Now()
	t.mu.Lock()
	defer t.mu.Unlock()
	t.digest.Write(p)
	t.size += uint64(len(p))
	t.marks = append(t.marks, mark{t.size, now})
	if lines, ok := bytes.CutSuffix(p, []byte("\n")); ok {
		if last := lines[bytes.LastIndexByte(lines, '\n')+1:]; len(last) <= longestLine {
			t.line = string(last)
		}
	}
	return len(p), nil
}

func (t *tape) latest() (line string, size uint64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.line, t.size
}

// The remaining methods are for tapes that have stopped.

func (t *tape) sum() string { return hex.EncodeToString(t.digest.Sum(nil)) }

// timeOf returns when the byte before end went by, if it did.
func (t *tape) timeOf(end uint64) (time.Time, bool) {
	i, _ := slices.BinarySearchFunc(t.marks, end, func(m mark, end uint64) int { return cmp.Compare(m.end, end) })
	if i == len(t.marks) {
		return time.Time{}, false
	}
	return t.marks[i].at, true
}

// lags returns how much later than on the original bytes went by on t. The lag can
// change only at a mark of either tape, so the least of these is the least of all.
func (t *tape) lags(original *tape) []time.Duration {
	var ends []uint64
	for _, m := range slices.Concat(t.marks, original.marks) {
		ends = append(ends, m.end)
	}
	slices.Sort(ends)
	var lags []time.Duration
	for _, end := range slices.Compact(ends) {
		wrote, written := original.timeOf(end)
		if saw, seen := t.timeOf(end); written && seen {
			lags = append(lags, saw.Sub(wrote))
		}
	}
	return lags
}
