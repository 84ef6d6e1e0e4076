package stage

import (
	"fmt"
	"io/fs"
	"sync"

	"github.com/delaycast/delaycast/blocks"
)

// A Library stands in for the disks of a large audience, whose files one process could not
// hold open. It keeps each block once, however many have it. Its zero value is ready to use,
// and it is safe for concurrent use.
type Library struct{ blocks sync.Map }

type title struct{ play, hash [32]byte }

// Cache is a node.Machine's. It starts empty, and gives back only what was put in it.
func (l *Library) Cache(play *blocks.Play) blocks.Cache {
	return &shelf{library: l, play: play.ID, blocks: map[uint64]*blocks.Block{}}
}

// A shelf is one node's blocks of one play.
type shelf struct {
	library *Library
	play    [32]byte

	mu     sync.Mutex
	have   blocks.Set
	blocks map[uint64]*blocks.Block
}

func (s *shelf) Have() blocks.Set {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.have
}

func (s *shelf) Get(n uint64) (*blocks.Block, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.blocks[n]; b != nil {
		return b, nil
	}
	return nil, fmt.Errorf("block %d: %w", n, fs.ErrNotExist)
}

func (s *shelf) Put(b *blocks.Block) (bool, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if had := s.blocks[b.Number]; had != nil {
		if had.Hash != b.Hash {
			return false, blocks.ErrConflict
		}
		return false, nil
	}
	shared, _ := s.library.blocks.LoadOrStore(title{s.play, b.Hash}, b)
	s.blocks[b.Number], s.have = shared.(*blocks.Block), s.have.Union(blocks.Span(b.Number, b.Number))
	return true, nil
}
