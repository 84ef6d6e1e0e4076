package blocks

import (
	"crypto/rand"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/crypto/chacha20poly1305"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// zstd's defaults reserve tens of megabytes. Blocks are compressed one by one
// and are small, so neither side needs more than one block's worth.

func newEncoder() (*zstd.Encoder, error) {
	return zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(maxPlaintext),
		zstd.WithLowerEncoderMem(true), zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true))
}

func newDecoder() (*zstd.Decoder, error) {
	return zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true),
		zstd.WithDecoderMaxMemory(maxPlaintext), zstd.WithDecoderMaxWindow(maxPlaintext))
}

func sealBox(encoder *zstd.Encoder, key keys.Key, payload *pb.Payload) []byte {
	return encrypt(key, encoder.EncodeAll(marshal(payload), nil))
}

func encrypt(key keys.Key, plain []byte) []byte {
	aead, _ := chacha20poly1305.New(key[:]) // fails only on a key of another size
	box := make([]byte, aead.NonceSize(), aead.NonceSize()+len(plain)+aead.Overhead())
	rand.Read(box)
	return aead.Seal(box, box, plain, nil)
}

// errWrongKey reports a block that its key does not open.
var errWrongKey = errors.New("its key does not open it")

// A workspace has room for the two forms that a payload passes through, of which it keeps nothing.
type workspace struct{ packed, plain []byte }

var workspaces = sync.Pool{New: func() any { return &workspace{} }}

func openBox(decoder *zstd.Decoder, key keys.Key, box []byte) (*pb.Payload, error) {
	aead, _ := chacha20poly1305.New(key[:])
	if len(box) < aead.NonceSize() {
		return nil, errWrongKey
	}
	w := workspaces.Get().(*workspace)
	defer workspaces.Put(w)
	packed, err := aead.Open(w.packed[:0], box[:aead.NonceSize()], box[aead.NonceSize():], nil)
	if err != nil {
		return nil, errWrongKey
	}
	plain, err := decoder.DecodeAll(packed, w.plain[:0])
	if err != nil {
		return nil, fmt.Errorf("it does not decompress within %d bytes: %w", maxPlaintext, err)
	}
	w.packed, w.plain = packed, plain
	var payload pb.Payload
	if countMarks(plain) > maxPieces || proto.Unmarshal(plain, &payload) != nil {
		return nil, errors.New("its contents are malformed")
	}
	return &payload, nil
}

// countMarks looks at a payload before it is decoded, since a mark of two bytes
// takes forty times that in memory.
func countMarks(plain []byte) (count int) {
	const marksField = 6
	for {
		field, _, size := protowire.ConsumeField(plain)
		if size < 0 {
			return count
		}
		if plain = plain[size:]; field == marksField {
			count++
		}
	}
}
