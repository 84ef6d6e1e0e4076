package blocks

import (
	"bytes"
	"crypto/ed25519"
	"math/rand/v2"
	"slices"
	"sync"
	"time"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/delaycast/delaycast/blocks/internal/pb"
	"github.com/delaycast/delaycast/keys"
)

// A tester is a test, a benchmark, a fuzz target or a property.
type tester interface {
	Helper()
	Fatal(...any)
	Fatalf(string, ...any)
}

var (
	seatKey    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	hostKey    = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
	chainSeed  = [32]byte{1}
	playSecret = keys.Secret{3}

	// unknownField is what a later version might add to any message.
	unknownField = protowire.AppendString(protowire.AppendTag(nil, 99, protowire.BytesType), "from the future")
)

// A fixture is a play with all that its seat knows.
type fixture struct {
	*Play
	chain *keys.Chain
}

// testPlay is the same in every process, so that a fuzzer's inputs stay valid.
var testPlay = sync.OnceValue(func() fixture {
	chain := keys.FromSeed(chainSeed, [32]byte{2}, dayLength(MaxInterval), extraBlocks)
	commitment, _ := chain.Link(0)
	bridge := chain.Bridge()
	play, err := ParsePlay(signOpening(marshal(&pb.Opening{
		Version: formatVersion, Match: make([]byte, 16), Seat: "ann", SeatKey: seatKey[ed25519.SeedSize:],
		Salt: append([]byte{2}, make([]byte, 31)...), Commitment: commitment.Value[:], Bridge: bridge.Mask[:], IntervalMs: uint32(MaxInterval.Milliseconds()),
	})))
	if err != nil {
		panic(err)
	}
	return fixture{play, chain}
})

func signOpening(body []byte) []byte {
	return envelope(body, ed25519.Sign(seatKey, slices.Concat([]byte(openingTag), body)))
}

func check(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (f fixture) key(n uint64) keys.Key {
	link, _ := f.chain.Link(n)
	return link.Key(playSecret)
}

func (f fixture) reader(t tester) *Reader {
	t.Helper()
	r, err := NewReader(f.Play)
	check(t, err)
	return r
}

// writer returns a writer that goes on after the given blocks.
func (f fixture) writer(t tester, after ...*Block) *Writer {
	t.Helper()
	r := f.reader(t)
	f.read(t, r, after...)
	w, err := NewWriter(r, seatKey, f.chain, playSecret)
	check(t, err)
	return w
}

// read opens blocks as a peer would, from their bytes.
func (f fixture) read(t tester, r *Reader, sealed ...*Block) (records []Record) {
	t.Helper()
	for _, b := range sealed {
		b, err := f.Verify(b.Bytes())
		check(t, err)
		more, err := r.Open(b, f.key(b.Number))
		check(t, err)
		records = append(records, more...)
	}
	return records
}

// cut writes records and seals one block. Block n has the time of n seconds.
func cut(t tester, w *Writer, records ...Record) *Block {
	t.Helper()
	for _, r := range records {
		check(t, w.Write(r))
	}
	b, _ := w.Cut(nextSecond(w))
	return b
}

// cutAll writes records and seals them all, at one moment.
func cutAll(t tester, w *Writer, records ...Record) []*Block {
	t.Helper()
	sealed := []*Block{cut(t, w, records...)}
	for some, _ := w.Waiting(); some; some, _ = w.Waiting() {
		b, _ := w.Cut(func() time.Duration { return w.time })
		sealed = append(sealed, b)
	}
	return sealed
}

func nextSecond(w *Writer) func() time.Duration {
	return func() time.Duration { return time.Duration(w.number+1) * time.Second }
}

// drain seals the blocks of a play that is ending.
func drain(w *Writer) (sealed []*Block) {
	for last := false; !last; {
		var b *Block
		b, last = w.Cut(nextSecond(w))
		sealed = append(sealed, b)
	}
	return sealed
}

// wholePlay returns one block for each word. The last ends the play.
func wholePlay(t tester, words ...string) (sealed []*Block) {
	t.Helper()
	w := testPlay().writer(t)
	for i, word := range words {
		check(t, w.Write(text(word)))
		if i == len(words)-1 {
			w.End("")
		}
		sealed = append(sealed, cut(t, w))
	}
	return sealed
}

func text(s string) Record { return Record{Data: []byte(s)} }

// noise returns bytes that do not compress.
func noise(size int) []byte {
	b := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(b) // it cannot fail
	return b
}

func sameRecords(t tester, got []Record, want ...Record) {
	t.Helper()
	if len(got) != len(want) {
		t.Fatalf("got %d records, want %d", len(got), len(want))
	}
	for i, w := range want {
		if g := got[i]; g.Time != w.Time || g.Keyframe != w.Keyframe || g.Section != w.Section || g.Offset != w.Offset || !bytes.Equal(g.Data, w.Data) {
			t.Fatalf("record %d is %.20q (%d bytes, %v, keyframe %v); want %.20q (%d bytes, %v, keyframe %v)",
				i, g.Data, len(g.Data), g.Time, g.Keyframe, w.Data, len(w.Data), w.Time, w.Keyframe)
		}
	}
}
