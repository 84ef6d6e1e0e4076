package blocks

import (
	"crypto/sha256"
	"math"
	"strings"
	"testing"

	"github.com/delaycast/delaycast/blocks/internal/pb"
)

func rewriteAt(offset uint64, data string) Record {
	return Record{Data: []byte(data), Section: Rewrite, Offset: offset}
}

// rewriting returns a payload of "abcd" and then a rewrite.
func rewriting(offset uint64, data string) *pb.Payload {
	return &pb.Payload{
		StepsMs: []int64{0, 0}, Lengths: []uint32{4, uint32(len(data))}, Data: []byte("abcd" + data),
		Marks: []*pb.Mark{{Piece: 1, Section: uint32(Rewrite), Offset: offset}},
	}
}

func TestRewritesAddNothingToAPlay(t *testing.T) {
	p, large := testPlay(), noise(2*maxPlaintext)
	want := []Record{text("abc"), rewriteAt(1, "BC"), {Data: large}, rewriteAt(3, string(large))}
	// More of them than fit one block, with the longest offsets that this play has.
	for range maxPieces {
		want = append(want, rewriteAt(2*maxPlaintext, "!"))
	}
	w := p.writer(t)
	sealed := []*Block{cut(t, w, want...)}
	w.End("")
	r := p.reader(t)
	sameRecords(t, p.read(t, r, append(sealed, drain(w)...)...), want...)
	if length, digest := r.Sum(); length != w.Length() || digest != sha256.Sum256(append([]byte("abc"), large...)) {
		t.Errorf("the play has %d bytes, and its writer counts %d", length, w.Length())
	}
}

func TestRewriteMustLieWithinWhatCameBefore(t *testing.T) {
	for _, c := range []struct {
		offset uint64
		data   string
		ok     bool
	}{
		{0, "ABCD", true}, {3, "D", true}, {4, "", true},
		{0, "ABCDE", false}, {4, "E", false}, {5, "", false}, {1 << 40, "x", false}, {math.MaxUint64, "xx", false},
	} {
		w := testPlay().writer(t, cut(t, testPlay().writer(t), text("abcd")))
		written := w.Write(rewriteAt(c.offset, c.data))
		_, read := openPacked(testPlay().reader(t), compress(t, marshal(rewriting(c.offset, c.data))))
		if (written == nil) != c.ok || (read == nil) != c.ok {
			t.Errorf("%q at %d: the writer says %v, and the reader %v", c.data, c.offset, written, read)
		}
	}
}

func TestRewritesAreBounded(t *testing.T) {
	const size = MaxRewritten/32 - recordCost
	p, data := testPlay(), strings.Repeat("x", size)
	w := p.writer(t)
	sealed := []*Block{cut(t, w, text(data))}
	for range 32 {
		sealed = append(sealed, cut(t, w, rewriteAt(0, data)))
	}
	for name, w := range map[string]*Writer{"the writer": w, "a resumed writer": p.writer(t, sealed...)} {
		if err := w.Write(rewriteAt(0, "")); err == nil {
			t.Errorf("%s takes one more", name)
		}
	}
	r, payload := p.reader(t), rewriting(0, "")
	p.read(t, r, sealed...)
	payload.Previous = r.previous
	if _, err := openPacked(r, compress(t, marshal(payload))); err == nil || !strings.Contains(err.Error(), "at most 16 MiB") {
		t.Errorf("the reader says %v", err)
	}
}

func TestReaderThatSkipsLeavesOutRewrites(t *testing.T) {
	p, keyframe := testPlay(), Record{Data: []byte("state"), Keyframe: true}
	w, r := p.writer(t), p.reader(t)
	cut(t, w, text("a long head"))
	second := cut(t, w, keyframe, rewriteAt(0, "A"), Record{Section: Rewrite, Keyframe: true}, text("b"))
	check(t, r.SeekKeyframe(second, p.key(2)))
	sameRecords(t, p.read(t, r, second), keyframe, text("b"))
}

func TestNameIsInTheFirstBlock(t *testing.T) {
	for name, want := range map[string]string{"Game ü.slp": "Game ü.slp", strings.Repeat("ü", 200) + ".slp": strings.Repeat("ü", 125) + ".slp"} {
		p := testPlay()
		w, r := p.writer(t), p.reader(t)
		w.SetName(name)
		if p.read(t, r, cut(t, w, Record{Data: noise(maxPlaintext)}), cut(t, w)); r.Name() != want {
			t.Errorf("got %q, want %q", r.Name(), want)
		}
	}
}

func revisionAt(offset uint64, data string) Record {
	return Record{Data: []byte(data), Section: Revision, Offset: offset}
}

func TestRevisionsMoveTheEndOfTheFile(t *testing.T) {
	p := testPlay()
	want := []Record{text("abcd"), revisionAt(0, string(noise(2*maxPlaintext))), revisionAt(2, ""), text("C"), rewriteAt(2, "c")}
	w := p.writer(t)
	sealed := cutAll(t, w, want...)
	for _, w := range []*Writer{w, p.writer(t, sealed...)} {
		if w.Write(revisionAt(4, "")) == nil || w.Write(rewriteAt(3, "d")) == nil {
			t.Error("a change to bytes that were cut off is taken")
		}
	}
	w.End("")
	sameRecords(t, p.read(t, p.reader(t), append(sealed, drain(w)...)...), want...)
}

func TestReaderThatCannotReviseStops(t *testing.T) {
	p := testPlay()
	b := cut(t, p.writer(t), Record{Data: []byte("abcd"), Keyframe: true}, revisionAt(2, ""))
	r := p.reader(t)
	payload, err := openBox(r.decoder, p.key(1), b.box)
	check(t, err)
	payload.Marks[1].Revision = 0 // what the first release sees
	if _, err := openPacked(r, compress(t, marshal(payload))); err == nil {
		t.Error("a reader that knows no revisions goes on")
	}
	r = p.reader(t)
	check(t, r.SeekKeyframe(b, p.key(1)))
	if _, err := r.Open(b, p.key(1)); err == nil {
		t.Error("a reader that has skipped goes on")
	}
	r = p.reader(t)
	r.sameGame = true
	if _, err := r.Open(b, p.key(1)); err == nil {
		t.Error("a same-game play is revised")
	}
}

func TestLaterBlockRenamesTheFile(t *testing.T) {
	p := testPlay()
	w, r := p.writer(t), p.reader(t)
	w.SetName("a.tmp")
	first := cut(t, w)
	w.SetName("a.rep")
	if p.read(t, r, first, cut(t, w), cut(t, w)); r.Name() != "a.rep" {
		t.Errorf("got %q", r.Name())
	}
}

func TestAsidesAndRewritesExcludeEachOther(t *testing.T) {
	for _, order := range [][]Section{{Aside, Rewrite}, {Rewrite, Aside}} {
		e := extent{size: 1}
		if err := e.add(Record{Section: order[0], Data: []byte{1}}); err != nil {
			t.Fatal(err)
		}
		if e.add(Record{Section: order[1], Data: []byte{1}}) == nil {
			t.Errorf("a play takes the sections %v", order)
		}
	}
}
