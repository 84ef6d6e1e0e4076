package games

import (
	"bytes"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
)

// A tape cuts a stream into records, one for each time at which the game wrote.
// The records share the stream's memory.
type tape struct {
	*cursor
	stream            []byte
	records, rewrites []node.Record
	end               int // how much of the stream is in records
	// started says that the first frame has come. It is in records[firstFrame].
	started    bool
	firstFrame int
}

// newTape returns a tape whose stream is the file itself.
func newTape(file []byte) *tape { return &tape{cursor: &cursor{data: file}, stream: file} }

// frame notes that what is written next is part of a frame.
func (t *tape) frame() {
	if !t.started {
		t.started, t.firstFrame = true, len(t.records)
	}
}

// write takes the stream up to end, as written at a time. A time that has passed
// counts as the latest so far.
func (t *tape) write(end int, at time.Duration) {
	if at > blocks.MaxPlayTime {
		t.fail(t.at, "the game has gone on for over %.0f hours", blocks.MaxPlayTime.Hours())
	}
	for at = max(at, 0); t.err == nil && t.end < end; {
		start, n := t.end, len(t.records)
		if n > 0 {
			last := t.records[n-1]
			at = max(at, last.Time)
			if at == last.Time && len(last.Data) < blocks.MaxRecord && n != t.firstFrame {
				start, t.records = start-len(last.Data), t.records[:n-1]
			}
		}
		if len(t.records) == maxRecords {
			t.fail(t.at, "the game has over %d frames", maxRecords)
		}
		t.end = min(end, start+blocks.MaxRecord)
		t.records = append(t.records, node.Record{Time: at, Data: t.stream[start:t.end:t.end]})
	}
}

// fillInLast blanks some bytes of the records, and makes a rewrite of them.
func (t *tape) fillInLast(at, size int) {
	if t.err != nil {
		return
	}
	field := t.stream[at : at+size]
	t.rewrites = append(t.rewrites, node.Record{
		Time: t.records[len(t.records)-1].Time, Data: bytes.Clone(field), Section: node.Rewrite, Offset: uint64(at),
	})
	clear(field)
}

func (t *tape) replay(format string) *Replay {
	if !t.started {
		t.firstFrame = len(t.records)
	}
	return &Replay{Format: format, Records: t.records, Rewrites: t.rewrites, FirstFrame: t.firstFrame}
}
