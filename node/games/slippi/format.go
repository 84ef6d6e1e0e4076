package slippi

import (
	"bytes"
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

const (
	magic      = "{U\x03raw[$U#l"
	sizesEvent = 0x35
	firstFrame = -123
)

// Format is that of a .slp file.
var Format = games.Format{Name: "slippi", Title: "Slippi", Extension: ".slp", Is: isReplay, Read: readReplay}

func isReplay(head []byte) bool { return bytes.HasPrefix(head, []byte(magic)) }

func hasFrame(code uint32) bool {
	return code == 0x37 || code == 0x38 || 0x3A <= code && code <= 0x3C
}

func readReplay(file []byte) (*games.Replay, error) {
	t := tape.New(file)
	t.Take(uint32(len(magic)))
	// The length is 0 if the game never ended; otherwise metadata follows the events.
	length := t.BigEndian(4)
	if start := t.At; length != 0 && t.Take(length) != nil {
		if t.At == len(file) || file[len(file)-1] != '}' {
			t.Fail(len(file), "it is cut short in its metadata")
		}
		t.Data, t.At = file[:t.At], start
	}
	sizes := readSizes(t.Cursor)
	t.Write(t.At, 0)
	for t.More() {
		code := t.Number(1)
		size, known := sizes[code]
		if !known {
			t.Fail(t.At-1, "event %#x is not in the table of sizes", code)
		}
		var at time.Duration // the tape keeps the highest, which is right for rollback too
		if hasFrame(code) && size >= 4 {
			frame := int64(int32(t.BigEndian(4))) - firstFrame
			at, size = time.Duration(frame*1000/60)*time.Millisecond, size-4
			t.Frame()
		}
		t.Take(size)
		t.Write(t.At, at)
	}
	t.Write(len(file), 0)
	// A reader that finds a length in a growing file takes wrong bytes for frames.
	if length != 0 {
		t.FillInLast(len(magic), 4)
	}
	return t.Replay()
}

// readSizes reads the first event, which gives the size of each of the others.
func readSizes(c *tape.Cursor) map[uint32]uint32 {
	start := c.At
	code, length := c.Number(1), c.Number(1)
	if code != sizesEvent || length%3 != 1 {
		c.Fail(start, "the table of sizes is missing")
	}
	sizes := map[uint32]uint32{}
	for range length / 3 {
		code := c.Number(1)
		sizes[code] = c.BigEndian(2)
	}
	return sizes
}
