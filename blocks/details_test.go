package blocks

import (
	"fmt"
	"maps"
	"strings"
	"testing"
)

func wantDetails(t *testing.T, r *Reader, want map[string]string) {
	t.Helper()
	if !maps.Equal(r.Details(), want) {
		t.Fatalf("the details are %v, want %v", r.Details(), want)
	}
}

func TestDetailsChangeWithTheirBlock(t *testing.T) {
	f := testPlay()
	w, r := f.writer(t), f.reader(t)
	for _, step := range []struct{ set, want map[string]string }{
		{map[string]string{"map": "火山 = hot", "mode": "1v1"}, map[string]string{"map": "火山 = hot", "mode": "1v1"}},
		{nil, map[string]string{"map": "火山 = hot", "mode": "1v1"}},
		{map[string]string{"map": ""}, map[string]string{"mode": "1v1"}},
		{map[string]string{"mode": ""}, nil},
	} {
		check(t, w.SetDetails(step.set))
		f.read(t, r, cut(t, w))
		wantDetails(t, r, step.want)
	}
}

func TestDetailsReachAKeyframeAlsoAfterACrash(t *testing.T) {
	f, want := testPlay(), map[string]string{"map": strings.Repeat("x", maxDetailsText-5)}
	w := f.writer(t)
	check(t, w.SetDetails(want))
	first := cut(t, w, text("a"))
	w = f.writer(t, first)
	check(t, w.Write(Record{Data: noise(maxPlaintext), Keyframe: true})) // it fills its block
	w.End("")
	rest, r := drain(w), f.reader(t)
	check(t, r.SeekKeyframe(rest[1], f.key(3)))
	f.read(t, r, rest...)
	wantDetails(t, r, want)
}

func TestBadDetailsChangeNothing(t *testing.T) {
	f, many := testPlay(), map[string]string{}
	for i := range maxDetails {
		many[fmt.Sprint(i)] = "x"
	}
	w, r := f.writer(t), f.reader(t)
	check(t, w.SetDetails(map[string]string{"map": "dune"}))
	for _, bad := range []map[string]string{
		{"": "x"}, {"a=b": "x"}, {"map": "two\nlines"}, {"map": "\xff"}, {"\x1b[2J": "x"}, {"map": strings.Repeat("x", maxDetailsText)}, many,
	} {
		if w.SetDetails(bad) == nil {
			t.Errorf("%.40q was taken", bad)
		}
	}
	f.read(t, r, cut(t, w))
	wantDetails(t, r, map[string]string{"map": "dune"})
}

func FuzzDetails(f *testing.F) {
	f.Add([]byte("map=dune\nmode=a=b\n"))
	f.Add([]byte("=\n\x00=1\nx"))
	f.Fuzz(func(t *testing.T, text []byte) {
		details := decodeDetails(text)
		check(t, CheckDetails(details))
		if again := decodeDetails(encodeDetails(details)); !maps.Equal(again, details) {
			t.Fatalf("%q became %q", details, again)
		}
	})
}
