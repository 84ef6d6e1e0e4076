package output

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func openFolder(t *testing.T, dir string, match byte) *Folder {
	t.Helper()
	f, err := OpenFolder(dir, [16]byte{match})
	must(t, err)
	t.Cleanup(func() { must(t, f.Close()) })
	return f
}

func TestRoundGoesOnInItsFileAndOverwritesNothing(t *testing.T) {
	for name, c := range map[string]struct {
		before string
		end    error
		after  string
		aside  bool
	}{
		"empty":               {"", nil, "Onetwo", false},
		"half written":        {"onet", nil, "Onetwo", false},
		"all but the rewrite": {"onetwo", nil, "Onetwo", false},
		"another game":        {"onetoo", nil, "Onetwo", true},
		"a longer game":       {"onetwothree", nil, "Onetwo", true},
		"interrupted sooner":  {"onetwothree", io.ErrUnexpectedEOF, "onetwothree", false},
	} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			f, path := openFolder(t, dir, 1), filepath.Join(dir, "ann", "001.rep")
			must(t, f.Prepare("ann/001"))
			must(t, os.WriteFile(path, []byte(c.before), 0o600))
			r := f.Round("ann", 1, func() string { return "ann/001.rep" })
			for _, part := range []string{"one", "two"} {
				_, err := io.WriteString(r, part)
				must(t, err)
			}
			if c.end == nil {
				_, err := r.Rewrite(0, []byte("O"))
				must(t, err)
			}
			if err := r.Finish(c.end); !errors.Is(err, c.end) {
				t.Fatal(err)
			}
			got, _ := os.ReadFile(path)
			kept, err := os.ReadFile(filepath.Join(dir, "ann", "001.old-1.rep"))
			if string(got) != c.after || c.aside != (err == nil) || c.aside && string(kept) != c.before {
				t.Errorf("the file has %q, and the one set aside %q", got, kept)
			}
			if f.Has("ann", 1) != (c.end == nil) || f.Has("ann", 2) || openFolder(t, dir, 2).Has("ann", 1) {
				t.Error("the folder is wrong about what it has")
			}
			if must(t, os.Remove(path)); f.Has("ann", 1) {
				t.Error("it has a file that was deleted")
			}
		})
	}
}

func TestNothingIsWrittenOutsideTheFolder(t *testing.T) {
	dir := t.TempDir()
	r := openFolder(t, filepath.Join(dir, "out"), 1).Round("ann", 1, func() string { return "../escaped" })
	_, err := io.WriteString(r, "x")
	if _, ours := errors.AsType[*Error](err); !ours {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "escaped")); err == nil {
		t.Error("the file was written")
	}
}
