package gamefile

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
)

func TestHistoryOnlyAppendsAndSurvivesATornLine(t *testing.T) {
	b, path := newBench(t), filepath.Join(t.TempDir(), "history")
	h := LoadHistory(path)
	b.must(h.Add(Entry{Started: epoch, Updates: true}))
	first, err := os.Stat(path)
	b.must(err)
	for sum := range uint64(3) {
		b.must(h.Add(Entry{Game: &Recorded{Sum: sum}}))
	}
	if last, err := os.Stat(path); err != nil || !os.SameFile(first, last) {
		t.Errorf("a game has replaced the file: %v", err)
	}
	data, err := os.ReadFile(path)
	b.must(err)
	b.must(os.WriteFile(path, data[:len(data)-5], 0o600))

	b.must(LoadHistory(path).Add(Entry{Game: &Recorded{Sum: 9}}))
	h = LoadHistory(path)
	if !h.Started.Equal(epoch) || !h.Updates || !h.Has(Print{Sum: 1}) || h.Has(Print{Sum: 2}) || !h.Has(Print{Sum: 9}) {
		t.Errorf("%+v", h)
	}
}

func FuzzHistory(f *testing.F) {
	f.Add([]byte(`{"started":"2001-09-09T01:46:40Z"}` + "\n" + `{"game":{"size":-1,"sum":7,"kind":".rep","habit":2}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		b := newBench(t)
		b.write("history", string(data))
		if h := LoadHistory(b.path("history")); len(h.games) > 1+bytes.Count(data, []byte("\n")) {
			t.Errorf("there are %d games", len(h.games))
		}
	})
}
