package tape

import (
	"encoding/binary"
	"fmt"
)

// A Cursor reads a file from front to back. After the first fault it stands still
// and reads zeros, so a parser need look for an error only once.
type Cursor struct {
	Data []byte
	At   int
	Err  error
}

// More reports whether there is more to read, and no fault so far.
func (c *Cursor) More() bool { return c.Err == nil && c.At < len(c.Data) }

// Fail notes a fault at an offset, unless there has been one.
func (c *Cursor) Fail(at int, format string, args ...any) {
	if c.Err == nil {
		c.Err = fmt.Errorf("at byte %d, %s", at, fmt.Sprintf(format, args...))
	}
}

// Take returns the next n bytes, or nil if they are not there.
func (c *Cursor) Take(n uint32) []byte {
	if left := len(c.Data) - c.At; int64(n) > int64(left) {
		c.Fail(c.At, "it is cut short: %d more bytes should follow, and %d do", n, left)
	}
	if c.Err != nil {
		return nil
	}
	c.At += int(n)
	return c.Data[c.At-int(n) : c.At]
}

// Number reads a little-endian number of up to 4 bytes.
func (c *Cursor) Number(size uint32) uint32 {
	var b [4]byte
	copy(b[:], c.Take(size))
	return binary.LittleEndian.Uint32(b[:])
}

// SkipBlob skips bytes that follow their 32-bit count.
func (c *Cursor) SkipBlob() { c.Take(c.Number(4)) }
