package blocks

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"math"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/delaycast/delaycast/blocks/internal/pb"
)

var sharedEncoder = sync.OnceValues(newEncoder)

func compress(t tester, plain []byte) []byte {
	t.Helper()
	encoder, err := sharedEncoder()
	check(t, err)
	return encoder.EncodeAll(plain, nil)
}

// openPacked has r open its next block, in which the seat has put packed.
func openPacked(r *Reader, packed []byte) ([]Record, error) {
	p, n := testPlay(), r.Next()
	return r.Open(p.sign(seatKey, n, time.Duration(n)*time.Second, encrypt(p.key(n), packed)), p.key(n))
}

func onePiece(data string) *pb.Payload {
	return &pb.Payload{StepsMs: []int64{0}, Lengths: []uint32{uint32(len(data))}, Data: []byte(data)}
}

func TestReaderRefusesBlocksOutOfPlace(t *testing.T) {
	p, sealed := testPlay(), wholePlay(t, "a", "b")
	if _, err := p.reader(t).Open(sealed[1], p.key(2)); err == nil || !strings.Contains(err.Error(), "block 1 comes next") {
		t.Errorf("after a hole: got %v", err)
	}
	if _, err := p.reader(t).Open(sealed[0], p.key(2)); !errors.Is(err, errWrongKey) {
		t.Errorf("with the next block's key: got %v", err)
	}
	if _, err := p.reader(t).Open(p.sign(seatKey, 1, 0, []byte{1}), p.key(1)); !errors.Is(err, errWrongKey) {
		t.Errorf("with no room for a nonce: got %v", err)
	}
	r := p.reader(t)
	p.read(t, r, sealed...)
	if _, err := openPacked(r, nil); !errors.Is(err, ErrEnded) {
		t.Errorf("after the end: got %v", err)
	}
}

func TestForkIsDetected(t *testing.T) {
	p := testPlay()
	first := cut(t, p.writer(t), text("shared"))
	ours, theirs := p.writer(t, first), p.writer(t, first)
	r := p.reader(t)
	p.read(t, r, first, cut(t, ours, text("left")))
	cut(t, theirs, text("right"))
	records, err := r.Open(cut(t, theirs, text("spliced")), p.key(3))
	if !errors.Is(err, ErrConflict) || !strings.Contains(err.Error(), "block 2") || records != nil {
		t.Errorf("got %v, %v; want a conflict in block 2", records, err)
	}
}

func TestReaderRefusesSignedNonsense(t *testing.T) {
	digest, nothing := sha256.Sum256([]byte("ab")), sha256.Sum256(nil)
	for name, change := range map[string]func(*pb.Payload){
		"more times than lengths":  func(p *pb.Payload) { p.StepsMs = []int64{0, 0} },
		"too little data":          func(p *pb.Payload) { p.Lengths[0] = math.MaxUint32 },
		"data left over":           func(p *pb.Payload) { p.Lengths[0] = 1 },
		"a time after the block's": func(p *pb.Payload) { p.StepsMs[0] = 1 },
		"a time before the play":   func(p *pb.Payload) { p.StepsMs[0] = -1001 },
		"a time that wraps":        func(p *pb.Payload) { p.StepsMs[0] = math.MinInt64 },
		"a mark on nothing":        func(p *pb.Payload) { p.Marks = []*pb.Mark{{Piece: 1}} },
		"a record with no start":   func(p *pb.Payload) { p.Continued = true },
		"a block before the first": func(p *pb.Payload) { p.Previous = 1 },
		"an end inside a record":   func(p *pb.Payload) { p.Unfinished, p.End = true, &pb.End{Digest: nothing[:]} },
		"a wrong length":           func(p *pb.Payload) { p.End = &pb.End{Length: 3, Digest: digest[:]} },
		"a wrong digest":           func(p *pb.Payload) { p.End = &pb.End{Length: 2, Digest: nothing[:]} },
		"too many pieces": func(p *pb.Payload) {
			p.StepsMs, p.Lengths, p.Data = make([]int64, maxPieces+1), make([]uint32, maxPieces+1), nil
		},
	} {
		payload, r := onePiece("ab"), testPlay().reader(t)
		change(payload)
		if records, err := openPacked(r, compress(t, marshal(payload))); err == nil || records != nil {
			t.Errorf("%s: got %d records, %v", name, len(records), err)
		}
		if length, sum := r.Sum(); length != 0 || sum != nothing || r.Next() != 1 {
			t.Errorf("%s: the reader counts %d bytes that it did not put out", name, length)
		}
	}
}

func TestRecordCannotGrowPastItsLimit(t *testing.T) {
	r, payload := testPlay().reader(t), onePiece(strings.Repeat("x", MaxRecord/32))
	for piece := 1; piece <= 33; piece++ {
		payload.Continued, payload.Unfinished, payload.Previous = piece > 1, true, r.previous
		if _, err := openPacked(r, compress(t, marshal(payload))); errors.Is(err, ErrTooLarge) != (piece == 33) {
			t.Fatalf("piece %d: got %v", piece, err)
		}
	}
}

func TestSeekKeyframe(t *testing.T) {
	p := testPlay()
	old, newer := Record{Data: []byte("old"), Keyframe: true}, Record{Data: []byte("newer"), Keyframe: true}
	large := Record{Data: noise(maxPlaintext), Keyframe: true}
	w := p.writer(t)
	sealed := []*Block{cut(t, w, text("a")), cut(t, w, text("b"), old, text("c"), newer, text("d")), cut(t, w), cut(t, w, text("e"), large, text("f"))}
	w.End("")
	sealed = append(sealed, drain(w)...)
	all := []Record{text("a"), text("b"), old, text("c"), newer, text("d"), text("e"), large, text("f")}
	for _, c := range []struct{ from, block, record int }{{1, 1, 0}, {2, 2, 4}, {3, 2, 4}, {4, 4, 7}, {5, 4, 7}} {
		r := p.reader(t)
		check(t, r.SeekKeyframe(sealed[c.from-1], p.key(uint64(c.from))))
		if r.Next() != uint64(c.block) {
			t.Fatalf("from block %d, reading starts at %d; want %d", c.from, r.Next(), c.block)
		}
		sameRecords(t, p.read(t, r, sealed[c.block-1:]...), all[c.record:]...)
	}
	if err := p.reader(t).SeekKeyframe(sealed[1], p.key(1)); !errors.Is(err, errWrongKey) {
		t.Errorf("with a wrong key: got %v", err)
	}
}

func TestSeekKeyframeAcrossAResume(t *testing.T) {
	p, keyframe := testPlay(), Record{Data: []byte("state"), Keyframe: true}
	seek := func(from *Block) *Reader {
		r := p.reader(t)
		check(t, r.SeekKeyframe(from, p.key(from.Number)))
		return r
	}
	t.Run("a whole keyframe is remembered", func(t *testing.T) {
		first := cut(t, p.writer(t), text("a"), keyframe)
		second := cut(t, p.writer(t, first), text("b"))
		sameRecords(t, p.read(t, seek(second), first, second), keyframe, text("b"))
	})
	half := cut(t, p.writer(t), Record{Data: make([]byte, maxPlaintext), Keyframe: true})
	t.Run("half a keyframe gives way to the next", func(t *testing.T) {
		w := p.writer(t, half)
		second, third := cut(t, w, text("a")), cut(t, w, text("b"), keyframe, text("c"))
		sameRecords(t, p.read(t, seek(second), half, second, third), keyframe, text("c"))
	})
	t.Run("half a keyframe is the last", func(t *testing.T) {
		w, r := p.writer(t, half), seek(half)
		check(t, w.Write(text("a")))
		w.End("")
		p.read(t, r, half)
		if records, err := r.Open(cut(t, w), p.key(2)); err == nil {
			t.Errorf("the play passes as whole, with %d records", len(records))
		}
	})
}

// zeroFrame returns a zstd frame with the given header and count runs of 128 KiB
// of zeros, each of which takes four bytes.
func zeroFrame(count int, header ...byte) []byte {
	return slices.Concat([]byte{0x28, 0xb5, 0x2f, 0xfd}, header, bytes.Repeat([]byte{2, 0, 16, 0}, count-1), []byte{3, 0, 16, 0})
}

// bombs returns small inputs that ask for much memory.
func bombs(t tester) map[string][]byte {
	const window1MiB, window1GiB = 10 << 3, 20 << 3
	return map[string][]byte{
		"1 GiB, undeclared":       zeroFrame(8192, 0, window1MiB),
		"1 GiB, declared":         zeroFrame(8192, 0x80, window1MiB, 0, 0, 0, 0x40),
		"1 GiB, declared as 1000": zeroFrame(8192, 0x80, window1MiB, 0xe8, 3, 0, 0),
		"1 GiB, in one segment":   zeroFrame(8192, 0xa0, 0, 0, 0, 0x40),
		"1 GiB, in small frames":  bytes.Repeat(zeroFrame(4, 0, window1MiB), 2048),
		"1 GiB, in sized frames":  bytes.Repeat(zeroFrame(4, 0xa0, 0, 0, 8, 0), 2048),
		"a window of 1 GiB":       zeroFrame(1, 0, window1GiB),
		"one byte too many":       compress(t, marshal(onePiece(strings.Repeat("x", maxPlaintext-11)))),
		"a million times":         compress(t, marshal(&pb.Payload{StepsMs: make([]int64, maxPlaintext-8)})),
		"half a million marks":    compress(t, bytes.Repeat([]byte{6<<3 | 2, 0}, maxPlaintext/2)),
	}
}

func TestBombsAreRefusedInBoundedMemory(t *testing.T) {
	// A frame that no decoder reads would be refused for the wrong reason.
	decoder, err := zstd.NewReader(nil)
	check(t, err)
	defer decoder.Close()
	if plain, err := decoder.DecodeAll(zeroFrame(16, 0, 10<<3), nil); err != nil || len(plain) != 2<<20 {
		t.Fatalf("a small bomb gives %d bytes, %v", len(plain), err)
	}
	largest := marshal(onePiece(strings.Repeat("x", maxPlaintext-12)))
	if _, err := openPacked(testPlay().reader(t), compress(t, largest)); err != nil || len(largest) != maxPlaintext {
		t.Fatalf("a payload of %d bytes: %v", len(largest), err)
	}

	for name, bomb := range bombs(t) {
		r := testPlay().reader(t)
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := openPacked(r, bomb)
		runtime.ReadMemStats(&after)
		if spent := after.TotalAlloc - before.TotalAlloc; err == nil || spent > 24<<20 {
			t.Errorf("%s: got %v after allocating %d MiB", name, err, spent>>20)
		}
	}
}

// checkOpened checks what must hold of any block that r has just opened or refused.
func checkOpened(t *testing.T, r *Reader, before uint64, records []Record, err error) {
	t.Helper()
	var size uint64
	for _, record := range records {
		if record.Section != Rewrite {
			size += uint64(len(record.Data))
		} else if end := record.Offset + uint64(len(record.Data)); end < record.Offset || end > before+size {
			t.Fatalf("a rewrite at %d ends at %d, of %d bytes", record.Offset, end, before+size)
		}
		if record.Time < 0 || record.Time > r.Time() {
			t.Fatalf("a record at %v is in a block at %v", record.Time, r.Time())
		}
	}
	if length, _ := r.Sum(); length != before+size || size > 2*maxPlaintext || len(records) > maxPieces || err != nil && records != nil {
		t.Fatalf("%d records of %d bytes take the sum from %d to %d, with %v", len(records), size, before, length, err)
	}
}

// FuzzPayload takes two plaintexts, since a record can span blocks.
func FuzzPayload(f *testing.F) {
	digest := sha256.Sum256([]byte("abcd"))
	first, second := onePiece("ab"), onePiece("cd")
	first.Unfinished, first.Marks, first.KeyframeBack = true, []*pb.Mark{{Keyframe: true}}, 1
	second.Continued, second.End = true, &pb.End{Length: 4, Digest: digest[:]}
	f.Add(marshal(first), marshal(second), false)
	f.Add(marshal(first), marshal(onePiece("resumed")), true)
	f.Add(marshal(rewriting(1, "BC")), marshal(rewriting(6, "G")), false)
	f.Fuzz(func(t *testing.T, first, second []byte, seek bool) {
		p := testPlay()
		r := p.reader(t)
		if seek && r.SeekKeyframe(p.sign(seatKey, 1, 0, encrypt(p.key(1), compress(t, first))), p.key(1)) != nil {
			return
		}
		for _, plain := range [][]byte{first, second} {
			before, _ := r.Sum()
			// No fuzzer would find the previous block's hash.
			records, err := openPacked(r, compress(t, slices.Concat(marshal(&pb.Payload{Previous: r.previous}), plain)))
			if checkOpened(t, r, before, records, err); err != nil {
				return
			}
		}
	})
}

func FuzzCompressed(f *testing.F) {
	f.Add(compress(f, marshal(onePiece(strings.Repeat("the quick brown fox ", 40)))))
	for _, bomb := range bombs(f) {
		f.Add(bomb)
	}
	f.Fuzz(func(t *testing.T, packed []byte) {
		r := testPlay().reader(t)
		records, err := openPacked(r, packed)
		checkOpened(t, r, 0, records, err)
	})
}
