package blocks

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	pool "github.com/libp2p/go-buffer-pool"

	"github.com/delaycast/delaycast/blocks/internal/logfile"
)

// The kinds of frame in a store. Others are ignored.
const (
	kindHead  = 1
	kindBlock = 2
	kindNote  = 3
)

var (
	// ErrLocked reports a store that is open elsewhere.
	ErrLocked = errors.New("another process is using it")
	// ErrDamaged reports a store, or a block in one, that cannot be read back.
	ErrDamaged = logfile.ErrDamaged
)

// A Store keeps one play's blocks, and its owner's notes on them, in a folder
// that it holds an exclusive lock on. It is a player's journal, the host's copy
// and a spectator's cache. It is safe for concurrent use.
//
// Blocks are found through an index file that is rebuilt at every open, so memory
// does not grow with the play and the index never has to be trusted.
type Store struct {
	dir   string
	lock  *flock.Flock
	log   *logfile.File
	index *index
	head  []byte

	// writing orders changes to the log. It is held while the disk works, so
	// readers never take it.
	writing sync.Mutex

	mu   sync.Mutex
	have Set
	overflow
}

// CreateStore makes a store in dir with the owner's head, which never changes. It
// fails with [fs.ErrExist] if dir holds a store.
func CreateStore(dir string, head []byte) (*Store, error) {
	if len(head) > maxNote {
		return nil, errors.New("the store's head is too large")
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	return openLocked(dir, nil, func(path string) error {
		if _, err := os.Stat(path); err == nil {
			return &fs.PathError{Op: "create", Path: path, Err: fs.ErrExist}
		}
		return logfile.Create(path, logfile.Frame{Kind: kindHead, Payload: head})
	})
}

// OpenStore opens the store in dir, cutting off a torn write, and calls note, if
// it is not nil, with each note in order; the bytes are valid only during the
// call. It fails with [fs.ErrNotExist] if there is no store.
func OpenStore(dir string, note func([]byte)) (*Store, error) {
	// Looking first keeps us from taking the lock of a store that is being created.
	if _, err := os.Stat(filepath.Join(dir, "blocks")); err != nil {
		return nil, err
	}
	return openLocked(dir, note, func(string) error { return nil })
}

func openLocked(dir string, note func([]byte), prepare func(path string) error) (*Store, error) {
	s := &Store{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	if locked, err := s.lock.TryLock(); err != nil {
		return nil, err
	} else if !locked {
		return nil, fmt.Errorf("%s: %w", dir, ErrLocked)
	}
	path := filepath.Join(dir, "blocks")
	err := prepare(path)
	if err == nil {
		err = s.load(path, note)
	}
	if err != nil {
		_ = s.Close() // the first error is the one to report
		if version, ok := errors.AsType[logfile.UnknownVersion](err); ok {
			return nil, &VersionError{"store in " + dir, uint32(version), logfile.Version}
		}
		return nil, err
	}
	return s, nil
}

func (s *Store) load(path string, note func([]byte)) (err error) {
	if s.index, err = openIndex(filepath.Join(s.dir, "index")); err != nil {
		return err
	}
	s.log, err = logfile.Open(path, func(offset int64, frame logfile.Frame) error {
		switch {
		case frame.Kind == kindHead && s.head == nil:
			s.head = append([]byte{}, frame.Payload...)
		case frame.Kind == kindNote && note != nil:
			note(frame.Payload)
		case frame.Kind == kindBlock:
			if b, _, err := decodeBlock(frame.Payload); err == nil && b.Number <= dayLength(MinInterval)+extraBlocks {
				if err := s.index.set(b.Number, offset); err != nil {
					return err
				}
				s.have = s.have.Union(Span(b.Number, b.Number))
			}
		}
		return nil
	})
	if err == nil && s.head == nil {
		err = ErrDamaged
	}
	if errors.Is(err, ErrDamaged) {
		return fmt.Errorf("%s: %w", path, err)
	}
	return err
}

// Head returns what the store was created with. The caller must not change it.
func (s *Store) Head() []byte { return s.head }

// Damaged reports whether something that had been synced was found lost when the
// store was opened. Such a journal must not seal again: it may have forgotten a
// block that others hold.
func (s *Store) Damaged() bool { return s.log != nil && s.log.Damaged }

// Have returns the blocks in the store.
func (s *Store) Have() Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.have
}

// Get returns block n. A block that turns out to be damaged leaves the store, so
// that it can be fetched again.
func (s *Store) Get(n uint64) (*Block, error) {
	return s.get(n, func(size int) []byte { return make([]byte, size) })
}

// Lend is [Store.Get] for a caller that keeps nothing of the block once it has called done.
// It leaves the collector no copy.
func (s *Store) Lend(n uint64) (_ *Block, done func(), _ error) {
	var room []byte
	b, err := s.get(n, func(size int) []byte {
		room = pool.Get(size)
		return room
	})
	return b, func() { pool.Put(room) }, err
}

func (s *Store) get(n uint64, room func(size int) []byte) (*Block, error) {
	if !s.Have().Has(n) {
		return nil, fmt.Errorf("block %d: %w", n, fs.ErrNotExist)
	}
	if b := s.inMemory(n); b != nil {
		return b, nil
	}
	b, err := s.read(n, room)
	if err != nil {
		if !errors.Is(err, fs.ErrClosed) {
			s.mu.Lock()
			s.have = s.have.Minus(Span(n, n))
			s.mu.Unlock()
		}
		return nil, fmt.Errorf("reading block %d in %s: %w", n, s.dir, err)
	}
	return b, nil
}

func (s *Store) read(n uint64, room func(size int) []byte) (*Block, error) {
	if s.log == nil {
		return nil, fs.ErrNotExist
	}
	offset, err := s.index.get(n)
	if err != nil {
		return nil, err
	}
	frame, err := s.log.Read(offset, room)
	if err != nil {
		return nil, err
	}
	b, _, err := decodeBlock(frame.Payload)
	if err != nil || b.Number != n {
		return nil, ErrDamaged
	}
	return b, nil
}

// Put adds a block and reports whether it was new. It fails with [ErrConflict] if
// the store has another block of that number. After any error the store is as it was.
func (s *Store) Put(b *Block) (added bool, err error) { return s.put(b, false) }

// Commit is [Store.Put] for a block that must be on the disk before anything can
// read it from the store.
func (s *Store) Commit(b *Block) error {
	_, err := s.put(b, true)
	return err
}

func (s *Store) put(b *Block, durable bool) (bool, error) {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.Have().Has(b.Number) {
		if held, err := s.Get(b.Number); err == nil && held.Hash != b.Hash {
			return false, fmt.Errorf("block %d: %w", b.Number, ErrConflict)
		} else if err == nil {
			return false, nil
		}
	}
	if err := s.write(b, durable); err != nil {
		return false, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.have = s.have.Union(Span(b.Number, b.Number))
	return true, nil
}

func (s *Store) write(b *Block, durable bool) error {
	if s.log == nil {
		return s.noFiles
	}
	offset, err := s.log.Append(logfile.Frame{Kind: kindBlock, Payload: b.encoded})
	if err != nil {
		return err
	}
	if err = s.index.set(b.Number, offset); err == nil && durable {
		err = s.sync()
	}
	if err != nil {
		s.log.Undo(offset)
	}
	return err
}

// Note appends a note, which [OpenStore] hands back.
func (s *Store) Note(note []byte) error {
	if len(note) > maxNote {
		return errors.New("the note is too large")
	}
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.log == nil {
		return s.noFiles
	}
	_, err := s.log.Append(logfile.Frame{Kind: kindNote, Payload: note})
	return err
}

// Sync returns once every block and note is on the disk.
func (s *Store) Sync() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.sync()
}

func (s *Store) sync() error {
	if s.log == nil {
		return s.noFiles
	}
	if err := s.log.Flush(); err != nil {
		return err
	}
	if s.log.Damaged || s.behind { // moving the mark could hide the damage from the next open
		return nil
	}
	return s.log.Mark(s.log.Size())
}

// Close releases the store without syncing it.
func (s *Store) Close() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.lock == nil {
		return nil
	}
	return errors.Join(s.closeFiles(), s.lock.Unlock())
}

// Remove closes the store and deletes its folder.
func (s *Store) Remove() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.lock == nil {
		return nil
	}
	// The blocks go under the lock, so nobody opens a store that is half removed.
	err := errors.Join(s.closeFiles(), os.Remove(filepath.Join(s.dir, "blocks")), s.lock.Unlock())
	return errors.Join(err, os.RemoveAll(s.dir))
}

func (s *Store) closeFiles() error {
	var errs []error
	if s.log != nil {
		errs = append(errs, s.log.Close())
	}
	if s.index != nil {
		errs = append(errs, s.index.file.Close())
	}
	return errors.Join(errs...)
}
