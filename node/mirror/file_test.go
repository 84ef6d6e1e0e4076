package mirror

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

func unheard(EventKind, string) {}

func openFolder(t *testing.T, dir string, match byte) *Folder {
	t.Helper()
	f, err := open(dir, [16]byte{match})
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
			must(t, f.prepare("ann/001"))
			must(t, os.WriteFile(path, []byte(c.before), 0o600))
			r := f.file("ann", 1, func() string { return "ann/001.rep" }, unheard)
			for _, part := range []string{"one", "two"} {
				_, err := io.WriteString(r, part)
				must(t, err)
			}
			if c.end == nil {
				must(t, r.Rewrite(0, []byte("O")))
			}
			if err := r.finish(c.end); !errors.Is(err, c.end) {
				t.Fatal(err)
			}
			got, _ := os.ReadFile(path)
			kept, err := os.ReadFile(filepath.Join(dir, "ann", "001.old-1.rep"))
			if string(got) != c.after || c.aside != (err == nil) || c.aside && string(kept) != c.before {
				t.Errorf("the file has %q, and the one set aside %q", got, kept)
			}
			if f.has("ann", 1) != (c.end == nil) || f.has("ann", 2) || openFolder(t, dir, 2).has("ann", 1) {
				t.Error("the folder is wrong about what it has")
			}
			if must(t, os.Remove(path)); f.has("ann", 1) {
				t.Error("it has a file that was deleted")
			}
		})
	}
}

func TestNothingIsWrittenOutsideTheFolder(t *testing.T) {
	dir := t.TempDir()
	r := openFolder(t, filepath.Join(dir, "out"), 1).file("ann", 1, func() string { return "../escaped" }, unheard)
	_, err := io.WriteString(r, "x")
	if _, ours := errors.AsType[*WriteError](err); !ours {
		t.Errorf("got %v", err)
	}
	if _, err := os.Stat(filepath.Join(dir, "escaped")); err == nil {
		t.Error("the file was written")
	}
}

// A told is a round's file, and the path that it was last said to have.
type told struct {
	*roundFile
	name, path string
}

func begin(t *testing.T, f *Folder, name, data string) *told {
	t.Helper()
	r := &told{name: name}
	r.roundFile = f.file("ann", 1, func() string { return r.name }, func(kind EventKind, path string) {
		if r.path = path; kind == SetAside {
			t.Errorf("%s was set aside", path)
		}
	})
	_, err := io.WriteString(r, data)
	must(t, err)
	return r
}

func (r *told) ends(t *testing.T, more, name, want string) {
	t.Helper()
	_, err := io.WriteString(r, more)
	must(t, r.finish(err))
	if got, _ := os.ReadFile(r.path); string(got) != want || filepath.Base(r.path) != name {
		t.Errorf("%s has %q, want %q in %s", r.path, got, want, name)
	}
}

func TestMatchesInOneFolderKeepTheirOwnFiles(t *testing.T) {
	dir := t.TempDir()
	one, two := begin(t, openFolder(t, dir, 1), "ann/001.rep", "head,"), begin(t, openFolder(t, dir, 2), "ann/001.rep", "head,")
	one.ends(t, "one", "001.rep", "head,one")
	_ = two.finish(io.ErrUnexpectedEOF)
	must(t, os.Remove(one.path))
	begin(t, openFolder(t, dir, 2), "ann/001.rep", "head,").ends(t, "two", "001.2.rep", "head,two")

	begin(t, openFolder(t, dir, 3), "ann/001.rep", "head,").ends(t, "three", "001.rep", "head,three")
	if openFolder(t, dir, 1).has("ann", 1) || !openFolder(t, dir, 2).has("ann", 1) {
		t.Error("a match takes another's file for its own")
	}

	must(t, os.RemoveAll(filepath.Join(dir, claims))) // as the first release left it
	must(t, os.Remove(filepath.Join(dir, openFolder(t, t.TempDir(), 1).noteOf("ann", 1))))
	begin(t, openFolder(t, dir, 4), "ann/001.rep", "head,").ends(t, "four", "001.3.rep", "head,four")
}

func TestRoundIsRevisedAndRenamed(t *testing.T) {
	dir := t.TempDir()
	f := openFolder(t, dir, 1)
	r := begin(t, f, "ann/001-a.pgn.tmp", "e4 e5 *")
	must(t, r.Revise(3, []byte("*")))
	r.name = "ann/001-a.pgn"
	r.ends(t, "!", "001-a.pgn", "e4 *!")
	if left, _ := os.ReadDir(filepath.Join(dir, "ann")); len(left) != 1 || !f.has("ann", 1) {
		t.Errorf("the folder has %v", left)
	}
}
