package shelf

import (
	"crypto/sha256"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"sort"
	"sync"

	"github.com/delaycast/delaycast/blocks"
)

var errDamaged = errors.New("its copy on the disk is damaged")

// A Shelf is one match's assets in a folder. Its methods are safe for concurrent use.
type Shelf struct {
	dir   string
	items []*item // in order of their pieces
	byID  map[ID]*item

	// mu guards what follows and the items' state. The disk is never used under it.
	mu           sync.Mutex
	have, wanted blocks.Set
	changed      chan struct{}
}

// An item is one asset. If it has several parts, its first piece is their hashes.
type item struct {
	ID
	path        string
	first, last uint64
	// writing is held while its files change.
	writing sync.Mutex

	hashes  []byte // nil until they are known, and for an asset of one part
	whole   bool
	err     error // it is not wanted while this is set
	repairs int
}

func (it *item) span() blocks.Set { return blocks.Span(it.first, it.last) }

// part returns which part piece n is; -1 for the hashes.
func (it *item) part(n uint64) int { return it.parts() - 1 - int(it.last-n) }

// New returns a shelf that has nothing and wants nothing, until its folder is
// looked at. Sizes must be from 0 to MaxSize. An ID that is repeated counts once.
func New(dir string, ids []ID) *Shelf {
	s := &Shelf{dir: dir, byID: map[ID]*item{}, changed: make(chan struct{})}
	var last uint64
	for _, id := range ids {
		if s.byID[id] != nil {
			continue
		}
		it := &item{ID: id, path: filepath.Join(dir, id.String()), first: last + 1}
		if last += uint64(id.parts()); id.parts() > 1 {
			last++
		}
		it.last, s.byID[id], s.items = last, it, append(s.items, it)
	}
	return s
}

// find returns the asset that piece n belongs to, or nil.
func (s *Shelf) find(n uint64) *item {
	i := sort.Search(len(s.items), func(i int) bool { return s.items[i].last >= n })
	if n == 0 || i == len(s.items) {
		return nil
	}
	return s.items[i]
}

// set replaces what is known of an asset.
func (s *Shelf) set(it *item, have blocks.Set, hashes []byte, whole bool, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	it.hashes, it.whole, it.err = hashes, whole, err
	s.have, s.wanted = s.have.Minus(it.span()).Union(have), s.wanted.Minus(it.span())
	switch {
	case whole || err != nil:
	case hashes == nil:
		s.wanted = s.wanted.Union(blocks.Span(it.first, it.first))
	default:
		s.wanted = s.wanted.Union(it.span().Minus(have))
	}
	s.announce()
}

func (s *Shelf) announce() {
	close(s.changed)
	s.changed = make(chan struct{})
}

// Pieces returns those that are held, those that can be taken in, and a channel
// that is closed when either changes.
func (s *Shelf) Pieces() (have, wanted blocks.Set, changed <-chan struct{}) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.have, s.wanted, s.changed
}

// Size returns the length of piece n; 0 if there is none.
func (s *Shelf) Size(n uint64) int {
	switch it := s.find(n); {
	case it == nil:
		return 0
	case it.part(n) < 0:
		return it.parts() * sha256.Size
	default:
		return it.partSize(it.part(n))
	}
}

// State returns how many of an asset's bytes are held, its file once it is whole,
// and why it cannot be stored.
func (s *Shelf) State(id ID) (held int64, path string, err error) {
	it := s.byID[id]
	s.mu.Lock()
	defer s.mu.Unlock()
	if it.whole {
		return it.Size, it.path, nil
	}
	parts := s.have.Intersect(blocks.Span(it.first+1, it.last)).Len()
	return min(int64(parts)*pieceSize, it.Size), "", it.err
}

// genuine reports whether data is piece n. An asset of several parts needs its hashes.
func (it *item) genuine(n uint64, data, hashes []byte) bool {
	if it.part(n) < 0 {
		return it.matches(data)
	}
	sum := sha256.Sum256(data)
	if it.parts() == 1 {
		return len(data) == int(it.Size) && it.matches(sum[:])
	}
	return len(data) == it.partSize(it.part(n)) && sum == hashOf(hashes, it.part(n))
}

// Get returns piece n, verified. If it is damaged, its asset is no longer offered.
func (s *Shelf) Get(n uint64) ([]byte, error) {
	it := s.find(n)
	s.mu.Lock()
	if it == nil || !s.have.Has(n) {
		s.mu.Unlock()
		return nil, fs.ErrNotExist
	}
	hashes := it.hashes
	s.mu.Unlock()
	if it.part(n) < 0 {
		return hashes, nil
	}
	// The part is renamed when it is whole, perhaps by another process.
	data := make([]byte, it.partSize(it.part(n)))
	for _, path := range []string{it.path, it.path + partSuffix, it.path} {
		if readAt(path, data, it.part(n)) == nil && it.genuine(n, data, hashes) {
			return data, nil
		}
	}
	s.set(it, blocks.Set{}, nil, false, nil)
	return nil, errDamaged
}

func readAt(path string, data []byte, part int) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	_, err = f.ReadAt(data, int64(part)*pieceSize)
	return errors.Join(err, f.Close())
}

// Trust offers the assets that [Import] has put in the folder, without reading
// them through. It returns those that are not there.
func (s *Shelf) Trust() (missing []ID) {
	for _, it := range s.items {
		hashes := it.savedHashes()
		if info, err := os.Stat(it.path); err != nil || info.Size() != it.Size || hashes == nil && it.parts() > 1 {
			missing = append(missing, it.ID)
		} else {
			s.set(it, it.span(), hashes, true, nil)
		}
	}
	return missing
}
