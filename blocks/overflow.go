package blocks

import (
	"errors"
	"math"
	"slices"
)

// This file keeps a journal's newest blocks in memory while its disk is full, so that the
// play can still reach the host.

// maxOverflow bytes of blocks are kept so.
const maxOverflow = 64 << 20

// errOverflow reports a block for which there is room neither on the disk nor in memory.
var errOverflow = errors.New("there is no more room for blocks in memory")

type overflow struct {
	// These are guarded by the store's mu. spilled is in order, and without gaps.
	spilled     []*Block
	spilledSize int

	// These are guarded by its writing. behind says that the file has been marked as
	// lacking blocks, and forgot that it always will.
	behind, forgot bool
	noFiles        error // why the store is in memory alone
}

// MemoryStore returns a store for a play whose own could not be created, for a cause.
// [Store.Spill] alone adds to it, and whatever needs a disk fails with that cause.
func MemoryStore(head []byte, cause error) *Store {
	return &Store{head: head, overflow: overflow{noFiles: cause}}
}

func (s *Store) inMemory(n uint64) *Block {
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.spilled) == 0 || n < s.spilled[0].Number || n-s.spilled[0].Number >= uint64(len(s.spilled)) {
		return nil
	}
	return s.spilled[n-s.spilled[0].Number]
}

// Spill adds the next block in memory. To make room, it forgets blocks up to safe, which
// are known to be on another disk. Until [Store.Drain] has written them all, the store would
// open as damaged: others may have blocks that it lacks, so it must not seal again.
func (s *Store) Spill(b *Block, safe uint64) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if !s.behind && s.log != nil {
		// Rewriting the header takes no space. If even that fails, the host still notices.
		s.behind = true
		_ = errors.Join(s.log.Mark(math.MaxInt64), s.log.Flush())
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.spilledSize+len(b.encoded) > maxOverflow {
		oldest := s.spilled[0].Number
		if oldest > safe {
			return errOverflow
		}
		s.have, s.forgot = s.have.Minus(Span(oldest, oldest)), true
		s.unspill()
	}
	s.spilled, s.spilledSize = append(s.spilled, b), s.spilledSize+len(b.encoded)
	s.have = s.have.Union(Span(b.Number, b.Number))
	return nil
}

func (s *Store) unspill() {
	s.spilledSize -= len(s.spilled[0].encoded)
	s.spilled[0] = nil
	s.spilled = s.spilled[1:]
}

// Drain moves the blocks that are in memory to the disk. Without an error, the disk has
// every block, and [Store.Commit] may add the next.
func (s *Store) Drain() error {
	s.writing.Lock()
	defer s.writing.Unlock()
	if s.forgot {
		return errOverflow
	}
	s.mu.Lock()
	spilled := slices.Clone(s.spilled)
	s.mu.Unlock()
	for _, b := range spilled {
		if err := s.write(b, true); err != nil {
			return err
		}
		s.mu.Lock()
		s.unspill()
		s.mu.Unlock()
	}
	if !s.behind {
		return s.noFiles
	}
	s.behind = false
	return s.sync()
}
