package playcache

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/config"
	"github.com/delaycast/delaycast/node/internal/pb"
)

const (
	// maxCopies spectators on one folder can watch the same play.
	maxCopies = 1024
	// blocksFile holds nearly all of a store's bytes.
	blocksFile = "blocks"
	// Expiry lists the whole folder, so it waits until plays of expireBytes have been closed
	// since the last, or until one is closed expireEvery after it.
	expireBytes = config.KeepBytes / 16
	expireEvery = time.Hour
)

// A Folder is the cached plays on the disk, of every match. Other processes may share it.
type Folder struct {
	cfg    config.Config
	dir    string
	caster bool
	closed task.Bell
	gained atomic.Int64 // the size of the plays closed since the last expiry
}

type store struct {
	*blocks.Store
	dir string
}

// NewFolder returns the cache in a state folder. A caster's plays are kept apart.
func NewFolder(cfg config.Config, caster bool) *Folder {
	return &Folder{cfg: cfg, dir: filepath.Join(cfg.Dir, "cache"), caster: caster, closed: task.NewBell()}
}

// lend returns a place for a play's blocks, until done is called.
func (f *Folder) lend(play *blocks.Play) (_ blocks.Cache, done func(), _ error) {
	if simulated := f.cfg.Machine.Cache; simulated != nil {
		return simulated(play), func() {}, nil
	}
	s, err := f.open(play)
	if err != nil {
		return nil, nil, err
	}
	return s, func() { f.close(s) }, nil
}

// open opens the first copy of a play that nobody else is using.
func (f *Folder) open(play *blocks.Play) (*store, error) {
	var s store
	var err error
	for i := range maxCopies {
		s.dir = filepath.Join(f.dir, fmt.Sprintf("%x-%d", play.ID, i))
		// No spectator on the folder may find a caster's blocks, and pass them on early.
		// A caster keeps no keys, so its old blocks are of no use to it either.
		if f.caster {
			s.dir += "-cast"
			config.RemoveStore(s.dir)
		}
		s.Store, err = blocks.OpenStore(s.dir, nil)
		if errors.Is(err, blocks.ErrDamaged) && os.RemoveAll(s.dir) == nil || errors.Is(err, fs.ErrNotExist) {
			s.Store, err = blocks.CreateStore(s.dir, pb.Marshal(&pb.StoreHead{Opening: play.Bytes()}))
		}
		_, newer := errors.AsType[*blocks.VersionError](err)
		if !newer && !errors.Is(err, blocks.ErrLocked) && !errors.Is(err, fs.ErrExist) {
			break
		}
	}
	if err != nil {
		return nil, f.cfg.DiskError(err)
	}
	return &s, nil
}

func (f *Folder) close(s *store) {
	_ = s.Close() // what is lost can be fetched again
	if info, err := os.Stat(filepath.Join(s.dir, blocksFile)); err == nil {
		f.gained.Add(info.Size())
	}
	f.closed.Ring()
}

// Sweep keeps the folder within its limits of age and size, until ctx ends.
func (f *Folder) Sweep(ctx context.Context) {
	for {
		f.gained.Store(0)
		f.expire()
		for last, due := time.Now(), false; !due; due = f.gained.Load() >= expireBytes || time.Since(last) >= expireEvery {
			select {
			case <-ctx.Done():
				return
			case <-f.closed:
			}
		}
	}
}

// expire removes the plays that are over the limits, oldest first.
func (f *Folder) expire() {
	plays := disk.Folders(f.dir, blocksFile)
	slices.SortFunc(plays, func(a, b disk.Folder) int { return b.Changed.Compare(a.Changed) })
	var total int64
	for i, p := range plays {
		// The newest stays whatever its size: it may be the one about to be resumed.
		if total += p.Size; total > config.KeepBytes && i > 0 || f.cfg.Machine.Now().Sub(p.Changed) > config.KeepTime {
			config.RemoveStore(filepath.Join(f.dir, p.Name)) // or else the next sweep tries
		}
	}
}
