package blocks

import (
	"encoding/binary"
	"os"
	"sync"
)

const (
	entrySize = 8
	// heldEntries are written in one call.
	heldEntries = 64
)

// An index finds a block's frame in a store's log. It is a file with an offset for each number,
// whose newest run of entries is still in memory. Calls of set must not overlap.
type index struct {
	file *os.File

	mu    sync.Mutex
	first uint64
	held  []byte // the entries from first on
}

// openIndex overwrites the file without emptying it, so that a full disk does not keep a store
// from opening. Only entries that have been set may be read.
func openIndex(path string) (*index, error) {
	file, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, err
	}
	return &index{file: file}, nil
}

// set leaves the index as it was if it fails.
func (x *index) set(n uint64, offset int64) error {
	count := uint64(len(x.held) / entrySize)
	fits := n >= x.first && n-x.first <= min(count, heldEntries-1)
	if !fits {
		if _, err := x.file.WriteAt(x.held, int64(x.first)*entrySize); err != nil {
			return err
		}
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	if !fits {
		x.first, x.held = n, x.held[:0]
	}
	if entry := x.entry(n); entry != nil {
		binary.LittleEndian.PutUint64(entry, uint64(offset))
	} else {
		x.held = binary.LittleEndian.AppendUint64(x.held, uint64(offset))
	}
	return nil
}

func (x *index) get(n uint64) (offset int64, err error) {
	var entry [entrySize]byte
	x.mu.Lock()
	held := copy(entry[:], x.entry(n)) > 0
	x.mu.Unlock()
	if !held {
		_, err = x.file.ReadAt(entry[:], int64(n)*entrySize)
	}
	return int64(binary.LittleEndian.Uint64(entry[:])), err
}

// entry returns nil unless n's is in memory. The caller holds x.mu.
func (x *index) entry(n uint64) []byte {
	if n < x.first || n-x.first >= uint64(len(x.held)/entrySize) {
		return nil
	}
	return x.held[(n-x.first)*entrySize:][:entrySize]
}
