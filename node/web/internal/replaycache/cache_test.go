package replaycache

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func TestCacheKeepsWithinItsRoom(t *testing.T) {
	dir, exports := t.TempDir(), ""
	c := New(filepath.Join(dir, "cache"))
	c.room, c.export = 4, func(w io.Writer, archive string) (string, error) {
		name := filepath.Base(archive)
		exports += name + " "
		_, err := io.WriteString(w, name)
		return name, err
	}
	for _, name := range []string{"aa", "bb", "cc", "large"} {
		if err := os.WriteFile(filepath.Join(dir, name), nil, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, name := range []string{"aa", "bb", "aa", "cc", "large", "large", "aa", "bb"} {
		file, _, err := c.Open(t.Context(), filepath.Join(dir, name))
		if name == "large" && errors.Is(err, errTooLarge) {
			continue
		} else if err != nil {
			t.Fatal(err)
		}
		if got, err := io.ReadAll(file); errors.Join(err, file.Close()) != nil || string(got) != name {
			t.Errorf("%s holds %q: %v", name, got, err)
		}
	}
	if files, _ := os.ReadDir(c.folder); len(files) != 2 || exports != "aa bb cc large bb " {
		t.Errorf("it has %d files, and has made %s", len(files), exports)
	}
}
