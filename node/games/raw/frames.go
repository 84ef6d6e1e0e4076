package raw

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
)

const prefixSize = 4

// AppendFrame adds one record to frames.
func AppendFrame(frames, record []byte) []byte {
	return append(binary.BigEndian.AppendUint32(frames, uint32(len(record))), record...)
}

// A FrameReader reads records from a pipe, on which each follows its length: four bytes, the highest first.
type FrameReader struct {
	input  io.Reader
	at     int64
	record bytes.Buffer
}

// NewFrameReader returns a reader of input.
func NewFrameReader(input io.Reader) *FrameReader { return &FrameReader{input: input} }

// Next returns a record that is good until the next call, or [io.EOF] between two.
func (r *FrameReader) Next() ([]byte, error) {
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

// CopyTo records what [FrameReader.Next] last returned, and then the rest of the input.
func (r *FrameReader) CopyTo(ctx context.Context, play Play) (err error) {
	for record := r.record.Bytes(); err == nil; {
		if err = play.WriteRecordWaiting(ctx, node.Record{Data: record}); err == nil {
			record, err = r.Next()
		}
	}
	if err == io.EOF {
		return nil
	}
	return err
}
