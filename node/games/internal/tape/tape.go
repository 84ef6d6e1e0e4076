package tape

import (
	"bytes"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// MaxRecords is enough for the longest play at 60 frames a second.
const MaxRecords = 6 << 20

// A Tape cuts a stream into records, one for each time at which the game wrote.
// The records share the stream's memory.
type Tape struct {
	*Cursor
	stream            []byte
	records, rewrites []node.Record
	end               int // how much of the stream is in records
	// started says that the first frame has come. It is in records[firstFrame].
	started    bool
	firstFrame int
}

// New returns a tape whose stream is the file itself.
func New(file []byte) *Tape { return &Tape{Cursor: &Cursor{Data: file}, stream: file} }

// Frame notes that what is written next is part of a frame.
func (t *Tape) Frame() {
	if !t.started {
		t.started, t.firstFrame = true, len(t.records)
	}
}

// Write takes the stream up to end, as written at a time. A time that has passed
// counts as the latest so far.
func (t *Tape) Write(end int, at time.Duration) {
	if at > blocks.MaxPlayTime {
		t.Fail(t.At, "the game has gone on for over %.0f hours", blocks.MaxPlayTime.Hours())
	}
	for at = max(at, 0); t.Err == nil && t.end < end; {
		start, n := t.end, len(t.records)
		if n > 0 {
			last := t.records[n-1]
			at = max(at, last.Time)
			if at == last.Time && len(last.Data) < blocks.MaxRecord && n != t.firstFrame {
				start, t.records = start-len(last.Data), t.records[:n-1]
			}
		}
		if len(t.records) == MaxRecords {
			t.Fail(t.At, "the game has over %d frames", MaxRecords)
		}
		t.end = min(end, start+blocks.MaxRecord)
		t.records = append(t.records, node.Record{Time: at, Data: t.stream[start:t.end:t.end]})
	}
}

// FillInLast blanks some bytes of the records, and makes a rewrite of them.
func (t *Tape) FillInLast(at, size int) {
	if t.Err != nil {
		return
	}
	field := t.stream[at : at+size]
	t.rewrites = append(t.rewrites, node.Record{
		Time: t.records[len(t.records)-1].Time, Data: bytes.Clone(field), Section: node.Rewrite, Offset: uint64(at),
	})
	clear(field)
}

// Len returns the number of records so far.
func (t *Tape) Len() int { return len(t.records) }

// Replay returns what has been written, or the first fault.
func (t *Tape) Replay() (*games.Replay, error) {
	if t.Err != nil {
		return nil, t.Err
	}
	if !t.started {
		t.firstFrame = len(t.records)
	}
	return &games.Replay{Records: t.records, Rewrites: t.rewrites, FirstFrame: t.firstFrame}, nil
}
