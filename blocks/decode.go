package blocks

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"time"

	"google.golang.org/protobuf/encoding/protowire"
)

// This file reads a block in place. The generated code would copy its bytes once for
// each of its two messages, and every node decodes every block.

// The fields of pb.Signed and of pb.Block.
const (
	bodyField, signatureField        = 1, 2
	numberField, timeField, boxField = 1, 2, 3
)

// decodeBlock decodes a block without checking its signature. The block keeps encoded.
func decodeBlock(encoded []byte) (_ *Block, signature []byte, _ error) {
	if len(encoded) > MaxBlock {
		return nil, nil, fmt.Errorf("a block of %d bytes is over the limit of %d", len(encoded), MaxBlock)
	}
	signed, whole := readFields(encoded)
	body, signature := signed.bytes[bodyField], signed.bytes[signatureField]
	m, wholeBody := readFields(body)
	if !whole || !wholeBody || m.numbers[numberField] == 0 || m.numbers[timeField] > uint64(maxTime.Milliseconds()) {
		return nil, nil, errors.New("a block is malformed")
	}
	if !isEnvelope(encoded, body, signature) {
		return decodeBlock(envelope(body, signature))
	}
	return &Block{
		Number: m.numbers[numberField], Time: time.Duration(m.numbers[timeField]) * time.Millisecond, Hash: sha256.Sum256(body),
		box: m.bytes[boxField], encoded: encoded,
	}, signature, nil
}

// isEnvelope reports whether a message is what [envelope] makes of its fields, of which the body
// is not empty. Any other form starts otherwise, or is longer.
func isEnvelope(encoded, body, signature []byte) bool {
	size := protowire.SizeTag(bodyField) + protowire.SizeBytes(len(body))
	if len(signature) > 0 {
		size += protowire.SizeTag(signatureField) + protowire.SizeBytes(len(signature))
	}
	return len(encoded) == size && uint64(encoded[0]) == protowire.EncodeTag(bodyField, protowire.BytesType)
}

// fields are the last values that a message gives its first few fields, by number.
type fields struct {
	numbers [boxField + 1]uint64
	bytes   [boxField + 1][]byte
}

func readFields(message []byte) (f fields, wellFormed bool) {
	for len(message) > 0 {
		field, kind, head := protowire.ConsumeTag(message)
		if head < 0 || !field.IsValid() {
			return f, false
		}
		message = message[head:]
		var size int
		switch {
		case field <= boxField && kind == protowire.VarintType:
			f.numbers[field], size = protowire.ConsumeVarint(message)
		case field <= boxField && kind == protowire.BytesType:
			f.bytes[field], size = protowire.ConsumeBytes(message)
		default:
			size = protowire.ConsumeFieldValue(field, kind, message)
		}
		if size < 0 {
			return f, false
		}
		message = message[size:]
	}
	return f, true
}
