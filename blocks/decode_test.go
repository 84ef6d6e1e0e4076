package blocks

import (
	"bytes"
	"crypto/sha256"
	"fmt"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks/internal/pb"
)

// The generated code is the reference.
func FuzzDecodeBlock(f *testing.F) {
	body := marshal(&pb.Block{Number: 300, TimeMs: 7, Box: []byte("box")})
	onlyBody, onlySignature := envelope(body, nil), envelope(nil, []byte("signature"))
	for _, seed := range [][]byte{
		nil, onlyBody, onlySignature,
		slices.Concat(onlyBody, onlySignature),
		slices.Concat(onlySignature, onlyBody),
		slices.Concat(onlyBody, onlySignature, onlyBody),
		slices.Concat(onlyBody, onlySignature, []byte{0x12, 0}),                              // an empty signature in the end
		slices.Concat(onlyBody, []byte{0x08, 1, 0x4b, 0x4c}, onlySignature),                  // a field of the wrong kind, and a group
		slices.Concat([]byte{0x0a, byte(len(body)) | 0x80, 0}, body, onlySignature),          // a padded length
		slices.Concat(onlyBody, []byte{0x80, 0x80, 0x80, 0x80, 0x10, 0}),                     // too high a field
		envelope(slices.Concat(body, []byte{0x08, 9, 0x18, 1, 0x25, 0, 0, 0, 0}), []byte{1}), // a second number
		envelope(body[:len(body)-1], []byte{1}),
	} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		var signed pb.Signed
		var m pb.Block
		good := len(encoded) <= MaxBlock && proto.Unmarshal(encoded, &signed) == nil && proto.Unmarshal(signed.Body, &m) == nil &&
			m.Number != 0 && m.TimeMs <= uint64(maxTime.Milliseconds())
		b, signature, err := decodeBlock(encoded)
		if good != (err == nil) {
			t.Fatalf("the reference takes it: %v; we say %v", good, err)
		}
		if good && (b.Number != m.Number || b.Time != time.Duration(m.TimeMs)*time.Millisecond || b.Hash != sha256.Sum256(signed.Body) ||
			!bytes.Equal(b.box, m.Box) || !bytes.Equal(signature, signed.Signature) || !bytes.Equal(b.Bytes(), envelope(signed.Body, signed.Signature))) {
			t.Fatalf("got %+v, want %v", b, &m)
		}
	})
}

// The generated code is the baseline. It stands without the check of the envelope's form, which it would need too.
func BenchmarkDecodeBlock(b *testing.B) {
	for _, size := range []int{1150, 250_000} {
		encoded := envelope(marshal(&pb.Block{Number: 300, TimeMs: 7, Box: make([]byte, size)}), make([]byte, 64))
		b.Run(fmt.Sprint(size, "/generated"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				var signed pb.Signed
				if proto.Unmarshal(encoded, &signed) != nil || proto.Unmarshal(signed.Body, &pb.Block{}) != nil || sha256.Sum256(signed.Body) == [32]byte{} {
					b.Fatal("it is not decoded")
				}
			}
		})
		b.Run(fmt.Sprint(size, "/in place"), func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				if _, _, err := decodeBlock(encoded); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
