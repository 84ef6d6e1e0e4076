// Package framed keeps the boundaries of records on a pipe: each follows its length,
// in four bytes, the highest first.
package framed

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/delaycast/delaycast/blocks"
)

const prefixSize = 4

// Append adds one record to frames.
func Append(frames, record []byte) []byte {
	return append(binary.BigEndian.AppendUint32(frames, uint32(len(record))), record...)
}

// A Reader reads records from a pipe.
type Reader struct {
	input  io.Reader
	at     int64
	record bytes.Buffer
}

// NewReader returns a reader of input.
func NewReader(input io.Reader) *Reader { return &Reader{input: input} }

// Next returns a record that is good until the next call, or [io.EOF] between two.
func (r *Reader) Next() ([]byte, error) {
	var prefix [prefixSize]byte
	if _, err := io.ReadFull(r.input, prefix[:]); errors.Is(err, io.ErrUnexpectedEOF) {
		return nil, fmt.Errorf("the input ends inside the length at byte %d", r.at)
	} else if err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(prefix[:]))
	if size > blocks.MaxRecord {
		return nil, fmt.Errorf("the length at byte %d is %d, over the limit of %d MiB: put 4 bytes before each record, big-endian, or leave out --framed",
			r.at, size, blocks.MaxRecord>>20)
	}
	r.record.Reset()
	if got, err := io.CopyN(&r.record, r.input, size); errors.Is(err, io.EOF) {
		return nil, fmt.Errorf("the input ends after %d of the %d bytes that the length at byte %d promises", got, size, r.at)
	} else if err != nil {
		return nil, err
	}
	r.at += prefixSize + size
	return r.record.Bytes(), nil
}
