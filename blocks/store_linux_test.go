package blocks

import (
	"bytes"
	"errors"
	"io/fs"
	"syscall"
	"testing"
)

// withFileLimit runs f as if the disk were full once a file has size bytes. The
// limit is the whole process's, so f must not log.
func withFileLimit(t *testing.T, size int, f func() error) error {
	t.Helper()
	var old syscall.Rlimit
	check(t, syscall.Getrlimit(syscall.RLIMIT_FSIZE, &old))
	check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &syscall.Rlimit{Cur: uint64(size), Max: old.Max}))
	defer func() { check(t, syscall.Setrlimit(syscall.RLIMIT_FSIZE, &old)) }()
	return f()
}

func TestFullDiskLeavesTheStoreAsItWas(t *testing.T) {
	dir, image := t.TempDir(), newImage(t, 2)
	before := image.file[:image.ends[2]]
	s, err := openFile(t, dir, before)
	check(t, err)
	for name, c := range map[string]struct {
		room  int
		write func() error
	}{
		"no room":      {0, func() error { return s.Commit(image.sealed[2]) }},
		"half a block": {50, func() error { return s.Commit(image.sealed[2]) }},
		"half a note":  {50, func() error { return s.Note(make([]byte, 100)) }},
	} {
		err := withFileLimit(t, len(before)+c.room, c.write)
		if !errors.Is(err, syscall.EFBIG) || !bytes.Equal(storeFile(t, dir), before) {
			t.Fatalf("%s: got %v, and a file of %d bytes where there were %d", name, err, len(storeFile(t, dir)), len(before))
		}
		holds(t, s, image.sealed, Span(1, 2), false)
	}
	check(t, s.Commit(image.sealed[2]))
	s = reopen(t, s)
	holds(t, s, image.sealed, Span(1, 3), false)
	check(t, s.Close())
}

func TestFullDiskLeavesTheIndexAsItWas(t *testing.T) {
	dir, image := t.TempDir(), newImage(t, 2)
	s, err := openFile(t, dir, image.file[:image.ends[2]])
	check(t, err)
	far := testPlay().sign(seatKey, 5000, 0, nil)
	check(t, s.Commit(far))
	before, have := storeFile(t, dir), s.Have()
	// The next block fits in the file, and the far one's place in the index does not.
	err = withFileLimit(t, len(before)+1000, func() error { return s.Commit(image.sealed[2]) })
	if !errors.Is(err, syscall.EFBIG) || !bytes.Equal(storeFile(t, dir), before) || s.Have().String() != have.String() {
		t.Fatalf("got %v, blocks %v, and a file of %d bytes where there were %d", err, s.Have(), len(storeFile(t, dir)), len(before))
	}
	if b, err := s.Get(far.Number); err != nil || b.Hash != far.Hash {
		t.Errorf("the far block is lost: %v", err)
	}
	check(t, s.Close())
}

func TestFullDiskLeavesNoHalfMadeStore(t *testing.T) {
	dir := t.TempDir()
	err := withFileLimit(t, 30, func() error {
		_, err := CreateStore(dir, []byte("head"))
		return err
	})
	if _, openErr := OpenStore(dir, nil); !errors.Is(err, syscall.EFBIG) || !errors.Is(openErr, fs.ErrNotExist) {
		t.Errorf("creating gives %v, and opening %v", err, openErr)
	}
}
