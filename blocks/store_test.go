package blocks

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

const storeHeader = 24

// A storeImage is the file of a store, and where its frames end.
type storeImage struct {
	sealed []*Block
	file   []byte
	ends   []int // ends[0] is the head's, and ends[n] that of block n
}

// newImage stores three blocks, of which the first few are synced.
func newImage(t testing.TB, synced uint64) storeImage {
	t.Helper()
	dir, image := t.TempDir(), storeImage{sealed: wholePlay(t, "a", "b", "c")}
	s, err := CreateStore(dir, []byte("head"))
	check(t, err)
	image.ends = append(image.ends, int(s.log.Size()))
	for _, b := range image.sealed {
		_, err := s.put(b, b.Number <= synced)
		check(t, err)
		image.ends = append(image.ends, int(s.log.Size()))
	}
	check(t, s.Close())
	image.file = storeFile(t, dir)
	return image
}

func storeFile(t tester, dir string) []byte {
	t.Helper()
	file, err := os.ReadFile(filepath.Join(dir, "blocks"))
	check(t, err)
	return file
}

// openFile opens the store in dir after replacing its file.
func openFile(t tester, dir string, file []byte) (*Store, error) {
	t.Helper()
	// Some file systems sync a file that is truncated and written again.
	check(t, os.RemoveAll(filepath.Join(dir, "blocks")))
	check(t, os.WriteFile(filepath.Join(dir, "blocks"), file, 0o600))
	return OpenStore(dir, nil)
}

func reopen(t tester, s *Store) *Store {
	t.Helper()
	check(t, s.Close())
	s, err := OpenStore(s.dir, nil)
	check(t, err)
	return s
}

func putAll(t tester, s *Store, sealed ...*Block) {
	t.Helper()
	for _, b := range sealed {
		_, err := s.Put(b)
		check(t, err)
	}
}

// holds checks that s has exactly the blocks of want, byte for byte.
func holds(t tester, s *Store, sealed []*Block, want Set, damaged bool) {
	t.Helper()
	if s.Have().String() != want.String() || s.Damaged() != damaged {
		t.Fatalf("the store has {%v}, damaged %v; want {%v}, %v", s.Have(), s.Damaged(), want, damaged)
	}
	for _, b := range sealed {
		got, err := s.Get(b.Number)
		if want.Has(b.Number) && (err != nil || !bytes.Equal(got.Bytes(), b.Bytes())) || !want.Has(b.Number) && !errors.Is(err, fs.ErrNotExist) {
			t.Fatalf("block %d of {%v} is read back wrongly: %v", b.Number, want, err)
		}
	}
}

func TestStoreKeepsBlocksAndNotes(t *testing.T) {
	dir, sealed := filepath.Join(t.TempDir(), "new", "play"), wholePlay(t, "a", "b", "c", "d")
	if _, err := OpenStore(dir, nil); !errors.Is(err, fs.ErrNotExist) {
		t.Fatalf("before it is created: got %v", err)
	}
	s, err := CreateStore(dir, []byte("head"))
	check(t, err)
	check(t, s.Note([]byte("first")))
	for i, b := range []*Block{sealed[3], sealed[0], sealed[1], sealed[0]} {
		if added, err := s.Put(b); err != nil || added != (i < 3) {
			t.Fatalf("put %d: got %v, %v", i+1, added, err)
		}
	}
	check(t, errors.Join(s.Note([]byte("second")), s.Sync()))
	if s.Note(make([]byte, maxNote+1)) == nil {
		t.Error("an oversized note is accepted")
	}
	check(t, s.Close())
	if _, err := CreateStore(dir, nil); !errors.Is(err, fs.ErrExist) {
		t.Fatalf("creating it again: got %v", err)
	}

	check(t, os.WriteFile(filepath.Join(dir, "index"), noise(100), 0o600))
	var notes []string
	s, err = OpenStore(dir, func(note []byte) { notes = append(notes, string(note)) })
	check(t, err)
	holds(t, s, sealed, Span(1, 2).Union(Span(4, 4)), false)
	if string(s.Head()) != "head" || !slices.Equal(notes, []string{"first", "second"}) {
		t.Errorf("got the head %q and the notes %q", s.Head(), notes)
	}
	check(t, s.Remove())
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		t.Errorf("after Remove: got %v", err)
	}
}

func TestStoreIsLocked(t *testing.T) {
	s, err := CreateStore(t.TempDir(), nil)
	check(t, err)
	if _, err := OpenStore(s.dir, nil); !errors.Is(err, ErrLocked) {
		t.Errorf("a second open: got %v", err)
	}
	if _, err := CreateStore(s.dir, nil); !errors.Is(err, ErrLocked) {
		t.Errorf("a second create: got %v", err)
	}
	check(t, reopen(t, s).Close())
}

func TestStoreKeepsTheFirstOfTwoBlocks(t *testing.T) {
	first, second := wholePlay(t, "a"), wholePlay(t, "b")
	s, err := CreateStore(t.TempDir(), nil)
	check(t, err)
	check(t, s.Commit(first[0]))
	s = reopen(t, s)
	if added, err := s.Put(second[0]); added || !errors.Is(err, ErrConflict) {
		t.Errorf("got %v, %v; want a conflict", added, err)
	}
	s = reopen(t, s)
	holds(t, s, first, Span(1, 1), false)
	check(t, s.Close())
}

func TestTornWriteIsCutOff(t *testing.T) {
	dir, image := t.TempDir(), newImage(t, 2)
	for at := image.ends[2]; at < image.ends[3]; at++ {
		// A crash leaves the file short, or at its full length with the wrong bytes.
		for _, file := range [][]byte{image.file[:at], flip(image.file, at, 0xff)} {
			s, err := openFile(t, dir, file)
			check(t, err)
			holds(t, s, image.sealed, Span(1, 2), false)
			if size := len(storeFile(t, dir)); size != image.ends[2] {
				t.Fatalf("torn at %d: the file has %d bytes, want %d", at, size, image.ends[2])
			}
			putAll(t, s, image.sealed[2])
			s = reopen(t, s)
			holds(t, s, image.sealed, Span(1, 3), false)
			check(t, s.Close())
		}
	}
}

func TestLossOfSyncedDataIsDamage(t *testing.T) {
	dir, image := t.TempDir(), newImage(t, 3)
	// The damage stays known after a repair, since the owner must never seal again.
	survives := func(t *testing.T, file []byte, at int, left Set) {
		t.Helper()
		s, err := openFile(t, dir, file)
		if at < image.ends[0] && left.Empty() {
			if !errors.Is(err, ErrDamaged) {
				t.Fatalf("without its head, at byte %d: got %v", at, err)
			}
			return
		}
		check(t, err)
		defer func() { check(t, s.Close()) }()
		holds(t, s, image.sealed, left, true)
		putAll(t, s, image.sealed...)
		if slices.Contains(image.ends, at) {
			check(t, s.Sync())
		}
		s = reopen(t, s)
		holds(t, s, image.sealed, Span(1, 3), true)
	}
	frameAt := func(at int) uint64 {
		return uint64(slices.IndexFunc(image.ends, func(end int) bool { return at < end }))
	}
	t.Run("a changed byte", func(t *testing.T) {
		for at := range image.file {
			left := Span(1, 3).Minus(Span(frameAt(at), frameAt(at)))
			if at >= storeHeader && at < image.ends[0] {
				left = Set{}
			}
			survives(t, flip(image.file, at, 1<<(at%8)), at, left)
		}
	})
	t.Run("a truncation", func(t *testing.T) {
		for at := range image.file {
			if len(bytes.Trim(image.file[at:], "\x00")) > 0 { // lost zeros come back as the file grows
				survives(t, image.file[:at], at, Span(1, max(frameAt(at), 1)-1))
			}
		}
	})
}

func TestBlockDamagedWhileOpenCanBeFetchedAgain(t *testing.T) {
	dir, image := t.TempDir(), newImage(t, 3)
	s, err := openFile(t, dir, image.file)
	check(t, err)
	check(t, os.WriteFile(filepath.Join(dir, "blocks"), flip(image.file, image.ends[2]-10, 1), 0o600))
	if _, err := s.Get(2); !errors.Is(err, ErrDamaged) || s.Have().String() != "1, 3" {
		t.Fatalf("got %v, and the store has {%v}", err, s.Have())
	}
	putAll(t, s, image.sealed[1])
	holds(t, s, image.sealed, Span(1, 3), false)
	check(t, s.Close())
}

func appendCRC(b, of []byte) []byte {
	return binary.LittleEndian.AppendUint32(b, crc32.Checksum(of, crc32.MakeTable(crc32.Castagnoli)))
}

func storeFrame(kind byte, payload []byte) []byte {
	head := binary.LittleEndian.AppendUint32([]byte{kind}, uint32(len(payload)))
	return appendCRC(append(appendCRC(head, head), payload...), payload)
}

// withHeader returns a store's file with another version and mark.
func withHeader(file []byte, version uint32, synced uint64) []byte {
	numbers := binary.LittleEndian.AppendUint64(binary.LittleEndian.AppendUint32(nil, version), synced)
	return slices.Concat(file[:8], appendCRC(numbers, numbers), file[storeHeader:])
}

func TestStoreOfAnotherVersionIsLeftAlone(t *testing.T) {
	dir, file := t.TempDir(), append(withHeader(newImage(t, 0).file, 2, 0), "what looks like a torn write"...)
	_, err := openFile(t, dir, file)
	namesVersions(t, err)
	if !bytes.Equal(storeFile(t, dir), file) {
		t.Error("the file was changed")
	}
}

func TestStoreIgnoresUnknownFrames(t *testing.T) {
	image := newImage(t, 0)
	s, err := openFile(t, t.TempDir(), slices.Insert(image.file, image.ends[1], storeFrame(99, []byte("from the future"))...))
	check(t, err)
	holds(t, s, image.sealed, Span(1, 3), false)
	check(t, s.Close())
}

// FuzzStore adds a frame with good checksums to the file, to get behind them.
func FuzzStore(f *testing.F) {
	image, dir := newImage(f, 2), f.TempDir()
	f.Add(image.file, byte(kindNote), []byte("note"))
	f.Add(image.file[:image.ends[2]], byte(kindBlock), image.sealed[2].Bytes())
	f.Add(image.file[:image.ends[2]-20], byte(kindHead), []byte("head"))
	f.Add(withHeader(image.file, 1, 1<<62), byte(0), []byte{})
	f.Fuzz(func(t *testing.T, file []byte, kind byte, payload []byte) {
		s, err := openFile(t, dir, slices.Concat(file, storeFrame(kind, payload)))
		if _, newer := errors.AsType[*VersionError](err); newer || errors.Is(err, ErrDamaged) {
			return
		}
		check(t, err)
		defer func() { check(t, s.Close()) }()
		have, damaged := s.Have(), s.Damaged()
		s = reopen(t, s)
		holds(t, s, nil, have, damaged)
		for _, r := range have.Ranges() {
			for n := r.First; n <= r.Last; n++ {
				if b, err := s.Get(n); err != nil || b.Number != n {
					t.Fatalf("block %d is listed, and reading it gives %v", n, err)
				}
			}
		}
	})
}
