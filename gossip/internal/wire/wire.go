package wire

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"
)

const (
	maxRefusal = 1024
	maxFields  = 4096
	// growth is how much memory a peer can claim before it has sent the bytes.
	growth = 64 << 10
)

// ErrOversized reports a frame over the lane's limit.
var ErrOversized = errors.New("a message is over the size limit")

// Append adds a frame to b.
func Append(b, payload []byte, refusal bool) []byte {
	head := uint64(len(payload)) << 1
	if refusal {
		head |= 1
	}
	return append(binary.AppendUvarint(b, head), payload...)
}

// FewFields reports whether a message is well-formed at its top level, and has a
// sane number of fields there. Decoding a field of two bytes can allocate a hundred.
func FewFields(message []byte) bool {
	for range maxFields {
		if len(message) == 0 {
			return true
		}
		_, _, n := protowire.ConsumeField(message)
		if n < 0 {
			return false
		}
		message = message[n:]
	}
	return false
}

// Cut returns the last value that a well-formed message gives a field of bytes, and the fields on
// either side of that. If there is none, all are before.
func Cut(message []byte, field protowire.Number) (before, value, after []byte) {
	before = message
	for rest := message; len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			break
		}
		if number == field && kind == protowire.BytesType {
			_, _, head := protowire.ConsumeTag(rest)
			value, _ = protowire.ConsumeBytes(rest[head:])
			before, after = message[:len(message)-len(rest)], rest[size:]
		}
		rest = rest[size:]
	}
	return before, value, after
}

// Read returns the next frame, whose payload may be at most limit bytes long. It
// returns io.EOF only between frames. Once the frame has begun, room is asked for a buffer to start with.
func Read(r *bufio.Reader, limit int, room func(size int) []byte) (payload []byte, refusal bool, err error) {
	head, err := binary.ReadUvarint(r)
	if err != nil {
		return nil, false, err
	}
	if refusal = head&1 == 1; refusal {
		limit = maxRefusal
	}
	if head>>1 > uint64(limit) {
		return nil, false, fmt.Errorf("%w: %d bytes, where %d are allowed", ErrOversized, head>>1, limit)
	}
	length := int(head >> 1)
	for payload = room(min(length, growth))[:0]; len(payload) < length; {
		at := len(payload)
		more := min(length-at, max(at, growth))
		payload = slices.Grow(payload, more)[:at+more]
		if _, err := io.ReadFull(r, payload[at:]); err != nil {
			if errors.Is(err, io.EOF) {
				err = io.ErrUnexpectedEOF
			}
			return nil, false, err
		}
	}
	return payload, refusal, nil
}
