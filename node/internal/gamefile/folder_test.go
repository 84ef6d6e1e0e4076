package gamefile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"
)

type bench struct {
	*testing.T
	*Folder
	writes int
}

func newBench(t *testing.T) *bench { return &bench{T: t, Folder: NewFolder(t.TempDir(), nil)} }

func (b *bench) must(err error) {
	b.Helper()
	if err != nil {
		b.Fatal(err)
	}
}

func (b *bench) path(name string) string { return filepath.Join(b.root, name) }

// write gives each write a time of its own, and the folder too, however coarse the clock.
func (b *bench) write(name, data string) {
	b.Helper()
	b.must(os.MkdirAll(filepath.Dir(b.path(name)), 0o700))
	b.must(os.WriteFile(b.path(name), []byte(data), 0o600))
	b.writes++
	at := time.Unix(1e9+int64(b.writes), 0)
	b.must(os.Chtimes(b.path(name), at, at))
	b.must(os.Chtimes(filepath.Dir(b.path(name)), at, at))
}

func (b *bench) done(name string) {
	b.Helper()
	info, err := os.Stat(b.path(name))
	b.must(err)
	b.Done(b.path(name), info)
}

func (b *bench) finds(want ...string) {
	b.Helper()
	got := slices.Concat(b.Poll(), b.Poll())
	for i := range want {
		want[i] = b.path(want[i])
	}
	if !slices.Equal(got, want) {
		b.Fatalf("found %q, want %q", got, want)
	}
}

func TestOnlyNewFilesAreFound(t *testing.T) {
	b := newBench(t)
	for _, name := range []string{"old", "growing", "truncated", "replaced", "renamed", "month/old", "state/journal"} {
		b.write(name, "an old game")
	}
	b.write("begun", "")
	b.skip, _ = os.Stat(b.path("state"))
	if old := b.SkipPresent(); len(old) != 6 {
		t.Fatalf("the old files are %q", old)
	}
	b.finds()

	b.write("growing", "an old game goes on")
	b.write(".hidden", "x")
	b.write("state/more", "x")
	b.write("empty", "")
	b.must(os.Rename(b.path("renamed"), b.path("month/kept")))
	_ = os.Symlink(b.root, b.path("loop")) // not every user of Windows may
	b.finds()

	b.write("z", "first")
	b.write("next/month/a", "second")
	b.write("begun", "third")
	b.write("truncated", "fourth")
	b.write(".new", "the fifth, which is longer")
	b.must(os.Rename(b.path(".new"), b.path("replaced")))
	b.finds("z", "next/month/a", "begun", "truncated", "replaced")

	b.write("z", "first, and being recorded")
	b.finds()
	b.done("z")
	b.finds()
	b.write("z", "first, and being recorded, and more")
	b.finds("z")
	b.Done(b.path("z"), nil)
	b.finds("z")
}

func TestFolderThatComesBackIsNotNew(t *testing.T) {
	b := newBench(t)
	b.write("month/old", "an old game")
	b.SkipPresent()
	away := filepath.Join(t.TempDir(), "away")
	b.must(os.Rename(b.root, away))
	b.finds()
	b.must(os.Rename(away, b.root))
	b.write("new", "a game")
	b.finds("new")
}

func TestWorkIsBoundedAmongThousandsOfOldFiles(t *testing.T) {
	const files, polls = 3000, 100
	b := newBench(t)
	for i := range files {
		b.write(fmt.Sprintf("%d/%d.slp", i%12, i), "an old game")
	}
	b.SkipPresent()
	looks := 0
	b.lstat = func(path string) (fs.FileInfo, error) { looks++; return os.Lstat(path) }
	b.readDir = func(path string) ([]fs.DirEntry, error) {
		entries, err := os.ReadDir(path)
		looks += len(entries) / namesPerLook
		return entries, err
	}
	b.write("7/new.slp", "a game")
	b.finds("7/new.slp")

	b.write("0/0.slp", "new") // only the sweep sees a file that is truncated in place
	var found []string
	for range polls {
		found = append(found, b.Poll()...)
	}
	if len(found) != 1 || looks > polls*2*turnSize {
		t.Errorf("found %q with %d looks in %d polls", found, looks, polls)
	}
}

func TestOpenLeavesTheGameFree(t *testing.T) {
	b := newBench(t)
	b.write("game", "first")
	file, err := Open(b.path("game"))
	b.must(err)
	defer func() { b.must(file.Close()) }()
	b.write("game", "again")
	b.must(os.Rename(b.path("game"), b.path("final")))
	b.must(os.Remove(b.path("final")))
	got := make([]byte, 5)
	if _, err := file.ReadAt(got, 0); err != nil || string(got) != "again" {
		t.Errorf("read %q, %v", got, err)
	}
}
