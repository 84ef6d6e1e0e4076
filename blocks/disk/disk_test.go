package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"testing"
)

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// holdsOnly checks that path has the given bytes, and nothing beside it.
func holdsOnly(t *testing.T, path, want string) {
	t.Helper()
	got, err := os.ReadFile(path)
	check(t, err)
	entries, err := os.ReadDir(filepath.Dir(path))
	if err != nil || string(got) != want || len(entries) != 1 {
		t.Fatalf("the file holds %q, in a folder of %v, %v; want %q alone", got, entries, err, want)
	}
}

func TestWriteIsWholeOrNothing(t *testing.T) {
	path, failure := filepath.Join(t.TempDir(), "new", "file"), errors.New("half way")
	check(t, WriteSecret(path, []byte("old")))
	err := Write(path, 0o600, func(w io.Writer) error {
		_, err := io.WriteString(w, "half")
		return errors.Join(err, failure)
	})
	if !errors.Is(err, failure) {
		t.Errorf("got %v", err)
	}
	holdsOnly(t, path, "old")

	check(t, os.WriteFile(filepath.Join(filepath.Dir(path), ".file.new"), []byte("left by a crash"), 0o600))
	check(t, WriteSecret(path, []byte("new")))
	check(t, Probe(filepath.Dir(path)))
	holdsOnly(t, path, "new")
	if info, err := os.Stat(path); err != nil || runtime.GOOS != "windows" && info.Mode().Perm() != 0o600 {
		t.Errorf("a secret is %v, %v", info, err)
	}
	if Probe(filepath.Join(path, "under a file")) == nil {
		t.Error("a folder that cannot exist passes the probe")
	}
}

func TestFullAndCause(t *testing.T) {
	noSpace := syscall.ENOSPC
	if runtime.GOOS == "windows" {
		noSpace = 112
	}
	full := fmt.Errorf("saving: %w", &fs.PathError{Op: "write", Path: "file", Err: noSpace})
	if !Full(full) || Full(syscall.EACCES) || Full(io.EOF) || Full(nil) {
		t.Error("Full is wrong about an error")
	}
	if Cause(full).Error() != noSpace.Error() || !errors.Is(Cause(io.EOF), io.EOF) {
		t.Errorf("the causes are %q and %q", Cause(full), Cause(io.EOF))
	}
}

func TestFolders(t *testing.T) {
	dir := t.TempDir()
	for _, path := range []string{"b/state", "a/state", "c/other", "state"} {
		check(t, WriteSecret(filepath.Join(dir, path), []byte("12345")))
	}
	if got := Folders(dir, "state"); len(got) != 2 || got[0].Name != "a" || got[1].Name != "b" || got[0].Size != 5 || got[0].Changed.IsZero() {
		t.Errorf("got %v", got)
	}
	if got := Folders(filepath.Join(dir, "missing"), "state"); got != nil {
		t.Errorf("a missing folder gives %v", got)
	}
}
