package shelf

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
)

// maxRepairs is how often an asset's files may turn out other than they were written.
const maxRepairs = 8

// Examine verifies what the folder holds, and wants the rest. It gives assets that
// could not be stored another chance.
func (s *Shelf) Examine(ctx context.Context) error {
	_ = os.MkdirAll(s.dir, 0o700) // a failure shows when a piece is stored
	for _, it := range s.items {
		it.writing.Lock()
		it.repairs = 0
		s.examine(ctx, it, it.savedHashes())
		it.writing.Unlock()
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	return nil
}

func (it *item) savedHashes() []byte {
	if it.parts() == 1 {
		return nil
	}
	hashes := make([]byte, it.parts()*len(it.Root))
	if readAt(it.path+hashesSuffix, hashes, 0) != nil || !it.matches(hashes) {
		return nil
	}
	return hashes
}

// examine sets an asset's state from its files, and finishes it if it can. The
// caller holds it.writing.
func (s *Shelf) examine(ctx context.Context, it *item, hashes []byte) {
	found, foundHashes, err := scanFile(ctx, it.path, io.Discard)
	switch {
	case ctx.Err() != nil:
	case err == nil && found == it.ID:
		_ = os.Remove(it.path + partSuffix) // there is seldom one
		s.set(it, it.span(), foundHashes, true, nil)
	case err == nil && found.Root == it.Root: // the file is sound, and may be another match's
		s.set(it, blocks.Set{}, nil, false, errors.New("the host lists it with the wrong size"))
	case hashes == nil:
		s.set(it, blocks.Set{}, nil, false, nil)
	default:
		if err == nil { // damaged, but most of it may be of use
			_ = disk.Rename(it.path, it.path+partSuffix)
		}
		have, whole, err := it.examinePart(ctx, hashes)
		if ctx.Err() == nil {
			s.set(it, have, hashes, whole, err)
		}
	}
}

// examinePart returns the pieces that the part holds, and renames it if that is all.
func (it *item) examinePart(ctx context.Context, hashes []byte) (have blocks.Set, whole bool, err error) {
	path := it.path + partSuffix
	f, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return have, false, err
	}
	have = blocks.Span(it.first, it.first)
	for n, buffer := it.first+1, make([]byte, pieceSize); n <= it.last && ctx.Err() == nil; n++ {
		data := buffer[:it.partSize(it.part(n))]
		if _, err := f.ReadAt(data, int64(it.part(n))*pieceSize); err != nil {
			break
		}
		if it.genuine(n, data, hashes) {
			have = have.Union(blocks.Span(n, n))
		}
	}
	if have.Len() < it.span().Len() {
		return have, false, f.Close()
	}
	verified, err := f.Stat()
	if err = errors.Join(err, f.Truncate(it.Size), f.Close()); err != nil {
		return have, false, err
	}
	// Windows renames no file that is open, as it is for a moment while a piece is served.
	for range 20 {
		if named, statErr := os.Stat(path); statErr != nil || !os.SameFile(verified, named) {
			_, err = os.Stat(it.path) // another process has finished it
			break
		}
		if err = disk.Rename(path, it.path); err == nil {
			break
		}
		time.Sleep(10 * time.Millisecond)
	}
	return have, err == nil, err
}

// Put stores piece n if it is wanted, and returns false if it is forged. An asset
// that cannot be stored is no longer wanted, and [Shelf.State] says why.
func (s *Shelf) Put(n uint64, data []byte) (genuine bool) {
	it := s.find(n)
	if it == nil {
		return false
	}
	it.writing.Lock()
	defer it.writing.Unlock()
	s.mu.Lock()
	wanted, hashes := s.wanted.Has(n), it.hashes
	s.mu.Unlock()
	if !wanted {
		return true
	}
	if !it.genuine(n, data, hashes) {
		return false
	}
	var err error
	switch {
	case it.parts() == 1:
		if err = replace(it.path, 0o600, disk.Bytes(data)); err == nil {
			s.set(it, it.span(), nil, true, nil)
		}
	case it.part(n) < 0:
		if err = replace(it.path+hashesSuffix, 0o600, disk.Bytes(data)); err == nil {
			err = s.reexamine(it, data)
		}
	default:
		err = writeAt(it.path+partSuffix, data, it.part(n))
		// A part that is gone has been finished by another process, or removed.
		if errors.Is(err, fs.ErrNotExist) || err == nil && s.add(it, n) {
			err = s.reexamine(it, hashes)
		}
	}
	if err != nil {
		_ = os.Remove(it.path + partSuffix) // on a full disk, the play needs the room more
		s.set(it, blocks.Set{}, nil, false, err)
	}
	return true
}

func (s *Shelf) reexamine(it *item, hashes []byte) error {
	if it.repairs++; it.repairs > maxRepairs {
		return errDamaged
	}
	s.examine(context.Background(), it, hashes)
	return nil
}

// add notes that piece n is stored, and reports whether it was its asset's last.
func (s *Shelf) add(it *item, n uint64) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.wanted.Has(n) { // the asset has just been found damaged
		return false
	}
	s.have, s.wanted = s.have.Union(blocks.Span(n, n)), s.wanted.Minus(blocks.Span(n, n))
	s.announce()
	return s.wanted.Intersect(it.span()).Empty()
}

func writeAt(path string, data []byte, part int) error {
	f, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = f.WriteAt(data, int64(part)*pieceSize)
	return errors.Join(err, f.Close())
}
