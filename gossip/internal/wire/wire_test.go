package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math"
	"runtime"
	"slices"
	"testing"
	"testing/iotest"

	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/wrapperspb"
)

func stream(b []byte) *bufio.Reader { return bufio.NewReader(bytes.NewReader(b)) }

func fresh(size int) []byte { return make([]byte, size) }

func TestFramesRoundTrip(t *testing.T) {
	var payloads [][]byte
	var sent []byte
	for _, size := range []int{0, 1, 63, 64, maxRefusal, growth, growth + 1, 3*growth + 5} {
		payload := make([]byte, size)
		for i := range payload {
			payload[i] = byte(i % 251)
		}
		payloads, sent = append(payloads, payload), Append(sent, payload, size == maxRefusal)
	}
	r := bufio.NewReader(iotest.HalfReader(bytes.NewReader(sent)))
	for _, want := range payloads {
		if got, refusal, err := Read(r, len(want), fresh); err != nil || !bytes.Equal(got, want) || refusal != (len(want) == maxRefusal) {
			t.Fatalf("a frame of %d bytes gives %d, %v, %v", len(want), len(got), refusal, err)
		}
	}
	if _, _, err := Read(r, 1, fresh); !errors.Is(err, io.EOF) {
		t.Errorf("after the last frame: got %v", err)
	}
}

func TestCutFrameIsNotACleanEnd(t *testing.T) {
	frame := Append(nil, make([]byte, 100), false)
	for at := 1; at < len(frame); at++ {
		if _, _, err := Read(stream(frame[:at]), 100, fresh); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("cut at byte %d: got %v", at, err)
		}
	}
}

func TestLimits(t *testing.T) {
	for name, c := range map[string]struct {
		frame []byte
		limit int
		err   error
	}{
		"one byte over":                   {Append(nil, make([]byte, 11), false), 10, ErrOversized},
		"a refusal over the lane's limit": {Append(nil, make([]byte, 11), true), 10, nil},
		"a refusal over its own":          {Append(nil, make([]byte, maxRefusal+1), true), 1 << 20, ErrOversized},
		"the largest length":              {binary.AppendUvarint(nil, math.MaxUint64-1), 1 << 20, ErrOversized},
	} {
		if _, _, err := Read(stream(c.frame), c.limit, fresh); !errors.Is(err, c.err) {
			t.Errorf("%s: got %v, want %v", name, err, c.err)
		}
	}
}

func TestLengthAloneClaimsLittleMemory(t *testing.T) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	_, _, err := Read(stream(binary.AppendUvarint(nil, 16<<20<<1)), 16<<20, fresh)
	runtime.ReadMemStats(&after)
	if spent := after.TotalAlloc - before.TotalAlloc; err == nil || spent > 1<<20 {
		t.Errorf("got %v after allocating %d bytes", err, spent)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(Append(Append(nil, []byte("hello"), false), []byte("no"), true), uint16(5))
	f.Add(bytes.Repeat([]byte{0xff}, 11), uint16(0))
	f.Fuzz(func(t *testing.T, data []byte, limit uint16) {
		for r := stream(data); ; {
			payload, refusal, err := Read(r, int(limit), fresh)
			if err != nil {
				return
			}
			if refusal && len(payload) > maxRefusal || !refusal && len(payload) > int(limit) {
				t.Fatalf("%d bytes pass a limit of %d", len(payload), limit)
			}
			again, wasRefusal, err := Read(stream(Append(nil, payload, refusal)), int(limit), fresh)
			if err != nil || wasRefusal != refusal || !bytes.Equal(again, payload) {
				t.Fatalf("%x is read back as %x, %v", payload, again, err)
			}
		}
	})
}

// Decoding the whole message is the reference.
func FuzzCut(f *testing.F) {
	const field = 1 // the value of a BytesValue
	one, other := protowire.AppendBytes([]byte{0x0a}, []byte("one")), []byte{0x10, 7}
	for _, seed := range [][]byte{nil, one, other, slices.Concat(other, one, other), slices.Concat(one, other, []byte{0x0a, 0}), slices.Concat(one, []byte{0x08, 1}), one[:3]} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message []byte) {
		before, value, after := Cut(message, field)
		var whole, rest wrapperspb.BytesValue
		if proto.Unmarshal(message, &whole) != nil {
			return
		}
		err := proto.Unmarshal(slices.Concat(before, after), &rest)
		if rest.Value = value; err != nil || !proto.Equal(&whole, &rest) {
			t.Fatalf("got %v and %v, want %v", &rest, err, &whole)
		}
	})
}
