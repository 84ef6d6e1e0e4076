package rewrite

import (
	"bytes"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/delaycast/delaycast/blocks"
)

// applied applies merged rewrites to a copy of data, a piece at a time.
func applied(merged []blocks.Record, data []byte, piece int) (out []byte) {
	for part := range slices.Chunk(bytes.Clone(data), piece) {
		Apply(merged, uint64(len(out)), part)
		out = append(out, part...)
	}
	return out
}

func TestMergedRewritesDoWhatTheGameDid(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		first := rapid.SliceOfN(rapid.Byte(), 1, 200).Draw(t, "file")
		want := bytes.Clone(first)
		var held Held
		for range rapid.IntRange(0, 8).Draw(t, "rewrites") {
			at := rapid.IntRange(0, len(first)).Draw(t, "offset")
			data := rapid.SliceOfN(rapid.Byte(), 0, len(first)-at).Draw(t, "data")
			copy(want[at:], data)
			if out := held.Sift([]blocks.Record{{Section: blocks.Rewrite, Offset: uint64(at), Data: data}, {}}, false); len(out) != 1 {
				t.Fatalf("%d records come before the end", len(out))
			}
		}
		merged := held.Sift(nil, true)
		for i := 1; i < len(merged); i++ {
			if end(merged[i-1]) >= merged[i].Offset {
				t.Fatalf("they touch: %v", merged)
			}
		}
		if got := applied(merged, first, rapid.IntRange(1, 50).Draw(t, "piece")); !bytes.Equal(got, want) {
			t.Fatalf("got %x, want %x", got, want)
		}
	})
}

func FuzzDiff(f *testing.F) {
	f.Add([]byte("head????a long body that stays as it is, and then a tail?"), []byte("head1234a long body that stays as it is, and then a tail!"), uint8(5))
	f.Fuzz(func(t *testing.T, was, now []byte, step uint8) {
		size, piece := min(len(was), len(now)), int(step)+1
		was, now = was[:size], now[:size]
		var d Diff
		for at := 0; at < size; at += piece {
			d.Add(uint64(at), was[at:min(at+piece, size)], now[at:min(at+piece, size)])
		}
		if got := applied(d.Rewrites, was, 7); !bytes.Equal(got, now) || bytes.Equal(was, now) && d.Rewrites != nil {
			t.Fatalf("%v gives %q, want %q", d.Rewrites, got, now)
		}
	})
}

func TestAnotherGameIsNoRewrite(t *testing.T) {
	zeros := make([]byte, blocks.MaxRewritten)
	for name, c := range map[string]struct {
		was, now string
		another  bool
	}{
		"a length":               {"len=????;body", "len=0004;body", false},
		"a header that was room": {"\x00\x00\x00\x00\xff\xff\xff\xffab", "12345678ab", false},
		"other bytes":            {"the first game", "a second match", true},
		"more than a play may":   {string(zeros), string(bytes.Repeat([]byte{1}, len(zeros))), true},
	} {
		var d Diff
		if d.Add(0, []byte(c.was), []byte(c.now)); d.Exceeds(2) != c.another {
			t.Errorf("%s: taken for another game: %v", name, !c.another)
		}
	}
}

func TestRevisedPlayGivesItsLastFile(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var play []blocks.Record
		var want []byte
		for range rapid.IntRange(0, 12).Draw(t, "records") {
			r := blocks.Record{Section: rapid.SampledFrom([]blocks.Section{blocks.Body, blocks.Rewrite, blocks.Revision}).Draw(t, "section")}
			at := rapid.IntRange(0, len(want)).Draw(t, "offset")
			r.Offset, r.Data = uint64(at), rapid.SliceOfN(rapid.Byte(), 0, 10).Draw(t, "data")
			switch r.Section {
			case blocks.Rewrite:
				r.Data = r.Data[:copy(want[at:], r.Data)]
			case blocks.Revision:
				want = append(want[:at], r.Data...)
			default:
				want = append(want, r.Data...)
			}
			play = append(play, r)
		}
		var held Held
		var outline Outline
		play = held.Sift(play, false)
		for _, r := range play {
			outline.Add(r)
		}
		var got []byte
		remains := outline.Remains()
		for _, r := range play {
			at, data := remains(r)
			if len(data) > 0 && at != uint64(len(got)) {
				t.Fatalf("a part at %d follows %d bytes", at, len(got))
			}
			got = append(got, data...)
		}
		if got = applied(held.Sift(nil, true), got, 7); !bytes.Equal(got, want) || outline.Size() != uint64(len(want)) {
			t.Fatalf("got %x of %d, want %x", got, outline.Size(), want)
		}
	})
}

func FuzzResave(f *testing.F) {
	f.Add([]byte("1. e4 *"), []byte("1. e4 e5 *"))
	f.Fuzz(func(t *testing.T, was, now []byte) {
		fork := Fork(was, now)
		if IsResave(was, now, fork); len(was) <= cheap && !bytes.Equal(was[:fork], now[:fork]) {
			t.Fatalf("they differ before %d", fork)
		}
		if longer := slices.Concat(was, now); !Continues(was, longer) || !IsResave(was, longer, Fork(was, longer)) || !IsStart(longer, was) {
			t.Fatal("a longer version is taken for another game")
		}
	})
}
