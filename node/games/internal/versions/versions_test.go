package versions

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/simnet/testkit"
)

func TestEditsAreSmallAndGiveTheVersionBack(t *testing.T) {
	boards, random := make([]string, 150), rand.New(rand.NewPCG(1, 2))
	plies := make([]int, len(boards))
	for i := range boards {
		plies[i] = 20 + random.IntN(40)
		boards[i] = testkit.PGN(1, i, plies[i], "*")
	}
	var e Encoder
	var d Decoder
	var keyframes []int
	start := time.Now()
	for n := range 400 {
		i := random.IntN(len(boards))
		plies[i]++
		boards[i] = testkit.PGN(1, i, plies[i], []string{"*", "*", "1/2-1/2"}[n%3])
		shown := slices.Clone(boards)
		if n%50 > 40 { // the leaders are put first
			shown[0], shown[i] = shown[i], shown[0]
		}
		version, at := []byte(strings.Join(shown, "")), time.Duration(n)*2*time.Second
		record := e.Encode(version, start.Add(at))
		if record.Time = at; record.Keyframe {
			keyframes, d = append(keyframes, n), Decoder{} // a late joiner starts here
		} else if len(record.Data) > 250 {
			t.Errorf("save %d takes %d bytes", n, len(record.Data))
		}
		if err := d.Apply(record); err != nil || !bytes.Equal(d.Version(), version) {
			t.Fatalf("save %d comes back wrong: %v", n, err)
		}
	}
	if want := []int{0, 150, 300}; !slices.Equal(keyframes, want) {
		t.Errorf("the keyframes are %v, not %v", keyframes, want)
	}
}

func TestBadRecordsLeaveTheLastVersion(t *testing.T) {
	first := bytes.Repeat([]byte("x"), MaxSize/2+1)
	all := slices.Concat([]byte{0}, binary.AppendUvarint(nil, uint64(len(first))), []byte{0})
	for _, data := range [][]byte{nil, {whole}, {9, 1}, {edits, 5, 'a'}, {edits, 0, 0, 0}, {edits, 0, 1, 0xff}, slices.Concat([]byte{edits}, all, all)} {
		var d Decoder
		testkit.Check(t, d.Apply(node.Record{Data: append([]byte{whole}, first...)}))
		if testkit.WantError(t, d.Apply(node.Record{Data: data}), node.ErrIncomplete); !bytes.Equal(d.Version(), first) {
			t.Errorf("% x has changed the version", data)
		}
	}
	var d Decoder
	testkit.WantError(t, d.Apply(node.Record{Data: []byte{edits, 1, 'a', 0, 0}}), node.ErrIncomplete, "no earlier")
	for range spare - 1 {
		testkit.Check(t, d.Apply(node.Record{Data: []byte{whole, 'a'}}))
	}
	testkit.WantError(t, d.Apply(node.Record{Data: []byte{whole, 'a'}}), node.ErrIncomplete, "too many")
}

func FuzzVersions(f *testing.F) {
	f.Add([]byte(testkit.PGN(1, 1, 9, "*")), []byte(testkit.PGN(1, 1, 10, "1-0")))
	f.Add([]byte("abc"), []byte{edits, 1, 'x', 2, 1})
	f.Fuzz(func(t *testing.T, old, next []byte) {
		var d Decoder
		if len(old) == 0 || len(next) == 0 {
			return
		}
		testkit.Check(t, d.Apply(node.Record{Data: append([]byte{whole}, old...)}))
		if err := d.Apply(node.Record{Data: diff(old, next)}); err != nil || !bytes.Equal(d.Version(), next) {
			t.Fatalf("got %q, %v", d.Version(), err)
		}
		if _ = d.Apply(node.Record{Data: next}); len(d.Version()) == 0 || len(d.Version()) > MaxSize {
			t.Fatalf("the version has %d bytes", len(d.Version()))
		}
	})
}
