package replaycache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestCacheKeepsWithinItsRoom(t *testing.T) {
	samples, _ := filepath.Glob("../../../internal/archive/testdata/*.dcast")
	sample, err := os.ReadFile(samples[0])
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	c := New(filepath.Join(dir, "cache"))
	fetch := func(name string, archive []byte) (int64, error) {
		path := filepath.Join(dir, name)
		if _, err := os.Stat(path); err != nil {
			if err := os.WriteFile(path, archive, 0o600); err != nil {
				t.Fatal(err)
			}
		}
		file, _, err := c.Open(t.Context(), path)
		if err != nil {
			return 0, err
		}
		defer func() { _ = file.Close() }()
		return io.Copy(io.Discard, file)
	}
	size, err := fetch("a", sample)
	if err != nil || size == 0 {
		t.Fatalf("got %d bytes, %v", size, err)
	}
	c.room = 2 * size
	for _, name := range []string{"b", "a", "c"} {
		if got, err := fetch(name, sample); err != nil || got != size {
			t.Fatalf("%s gave %d bytes, %v", name, got, err)
		}
	}
	if files, _ := os.ReadDir(c.folder); len(files) != 2 || filepath.Base(c.entries[0].path) != "a" {
		t.Errorf("it has %d files, for %+v", len(files), c.entries)
	}

	c.room = size - 1
	if _, err := fetch("d", sample); !errors.Is(err, errTooLarge) {
		t.Errorf("one that is too large gave %v", err)
	}
	_, first := fetch("damaged", sample[1:])
	if _, again := fetch("damaged", nil); first == nil || again != first {
		t.Errorf("a damaged archive was read again: %v, %v", first, again)
	}
}
