package games

import "time"

const (
	slippiMagic      = "{U\x03raw[$U#l"
	slippiSizesEvent = 0x35
	slippiFirstFrame = -123
)

func isSlippi(head []byte) bool { return startsWith(head, slippiMagic) }

func hasSlippiFrame(code uint32) bool {
	return code == 0x37 || code == 0x38 || 0x3A <= code && code <= 0x3C
}

func readSlippi(file []byte) (*tape, error) {
	t := newTape(file)
	t.take(uint32(len(slippiMagic)))
	// The length is 0 if the game never ended; otherwise metadata follows the events.
	length := t.bigEndian(4)
	if start := t.at; length != 0 && t.take(length) != nil {
		if t.at == len(file) || file[len(file)-1] != '}' {
			t.fail(len(file), "it is cut short in its metadata")
		}
		t.data, t.at = file[:t.at], start
	}
	sizes := readSlippiSizes(t.cursor)
	t.write(t.at, 0)
	for t.more() {
		code := t.number(1)
		size, known := sizes[code]
		if !known {
			t.fail(t.at-1, "event %#x is not in the table of sizes", code)
		}
		var at time.Duration // the tape keeps the highest, which is right for rollback too
		if hasSlippiFrame(code) && size >= 4 {
			frame := int64(int32(t.bigEndian(4))) - slippiFirstFrame
			at, size = time.Duration(frame*1000/60)*time.Millisecond, size-4
			t.frame()
		}
		t.take(size)
		t.write(t.at, at)
	}
	t.write(len(file), 0)
	// A reader that finds a length in a growing file takes wrong bytes for frames.
	if length != 0 {
		t.fillInLast(len(slippiMagic), 4)
	}
	return t, t.err
}

// readSlippiSizes reads the first event, which gives the size of each of the others.
func readSlippiSizes(c *cursor) map[uint32]uint32 {
	start := c.at
	code, length := c.number(1), c.number(1)
	if code != slippiSizesEvent || length%3 != 1 {
		c.fail(start, "the table of sizes is missing")
	}
	sizes := map[uint32]uint32{}
	for range length / 3 {
		code := c.number(1)
		sizes[code] = c.bigEndian(2)
	}
	return sizes
}
