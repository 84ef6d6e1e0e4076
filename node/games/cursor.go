package games

import (
	"encoding/binary"
	"fmt"
)

// A cursor reads a file from front to back. After the first fault it stands still
// and reads zeros, so a parser need look for an error only once.
type cursor struct {
	data []byte
	at   int
	err  error
}

func (c *cursor) more() bool { return c.err == nil && c.at < len(c.data) }

func (c *cursor) fail(at int, format string, args ...any) {
	if c.err == nil {
		c.err = fmt.Errorf("at byte %d, %s", at, fmt.Sprintf(format, args...))
	}
}

// take returns the next n bytes, or nil if they are not there.
func (c *cursor) take(n uint32) []byte {
	if left := len(c.data) - c.at; int64(n) > int64(left) {
		c.fail(c.at, "it is cut short: %d more bytes should follow, and %d do", n, left)
	}
	if c.err != nil {
		return nil
	}
	c.at += int(n)
	return c.data[c.at-int(n) : c.at]
}

// number reads a little-endian number of up to 4 bytes.
func (c *cursor) number(size uint32) uint32 {
	var b [4]byte
	copy(b[:], c.take(size))
	return binary.LittleEndian.Uint32(b[:])
}

func (c *cursor) bigEndian(size uint32) uint32 {
	var b [4]byte
	copy(b[4-size:], c.take(size))
	return binary.BigEndian.Uint32(b[:])
}

// skipBlob skips bytes that follow their 32-bit count.
func (c *cursor) skipBlob() { c.take(c.number(4)) }
