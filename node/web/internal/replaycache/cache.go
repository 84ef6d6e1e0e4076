package replaycache

import (
	"context"
	"errors"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games/replays"
)

// IncompleteMark starts the name of a file that does not hold the whole game.
const IncompleteMark = "incomplete-"

const (
	maxBytes   = 1 << 30
	maxEntries = 1024
)

var errTooLarge = errors.New("the replay is too large to be made here: download its archive, and export that")

// A Cache makes one file at a time, and forgets those that were asked for longest ago. It is safe for concurrent use.
type Cache struct {
	folder string
	room   int64
	export func(w io.Writer, archive string) (name string, _ error)
	making chan struct{} // has a token while a file is made

	mu      sync.Mutex
	entries []entry // the last was asked for last
	// cleared counts the calls of Clear.
	cleared int
}

// A source is one version of an archive, which is written again if its round goes on.
type source struct {
	path           string
	size, modified int64
}

// An entry is a file, or why there can be none.
type entry struct {
	source
	file, name string
	bytes      int64
	err        error
}

// New returns a cache that has a folder to itself, and removes what a crash has left there.
func New(folder string) *Cache {
	c := &Cache{folder: folder, room: maxBytes, export: export, making: make(chan struct{}, 1)}
	c.Clear()
	return c
}

// Clear removes every file.
func (c *Cache) Clear() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.entries = nil
	c.cleared++
	_ = os.RemoveAll(c.folder) // or else the next time does
}

// Open returns the replay of the archive at a path, and the name to save it under.
func (c *Cache) Open(ctx context.Context, archive string) (_ *os.File, name string, _ error) {
	info, err := os.Stat(archive)
	if err != nil {
		return nil, "", err
	}
	from := source{archive, info.Size(), info.ModTime().UnixNano()}
	if file, name, err := c.find(from); file != nil || err != nil {
		return file, name, err
	}
	select {
	case c.making <- struct{}{}:
		defer func() { <-c.making }()
	case <-ctx.Done():
		return nil, "", ctx.Err()
	}
	for { // once, unless the cache is cleared meanwhile
		if file, name, err := c.find(from); file != nil || err != nil {
			return file, name, err
		}
		if err := c.make(from); err != nil {
			return nil, "", err
		}
	}
}

// find returns neither a file nor an error if it knows nothing of the source.
func (c *Cache) find(from source) (*os.File, string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	i := slices.IndexFunc(c.entries, func(e entry) bool { return e.source == from })
	if i < 0 {
		return nil, "", nil
	}
	e := c.entries[i]
	if c.entries = append(slices.Delete(c.entries, i, i+1), e); e.err != nil {
		return nil, "", e.err
	}
	file, err := os.Open(e.file)
	if err != nil {
		c.entries = c.entries[:len(c.entries)-1]
	}
	return file, e.name, err
}

// make adds an entry, unless the disk fails. It goes on if its asker leaves, so that the work is done once.
func (c *Cache) make(from source) error {
	c.mu.Lock()
	cleared := c.cleared
	c.mu.Unlock()
	if err := os.MkdirAll(c.folder, 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(c.folder, "")
	if err != nil {
		return err
	}
	e, out := entry{source: from, file: file.Name()}, &boundedWriter{to: file, room: c.room}
	e.name, e.err = c.export(out, from.path)
	if err = errors.Join(out.err, file.Close()); err != nil || e.err != nil {
		_ = os.Remove(e.file) // or else Clear does
	} else {
		e.bytes = c.room - out.room
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if err != nil || cleared != c.cleared {
		_ = os.Remove(e.file)
		return err
	}
	c.entries = append(c.entries, e)
	var total int64
	for i, e := range slices.Backward(c.entries) {
		if total += e.bytes; total > c.room || len(c.entries)-i > maxEntries {
			for _, old := range c.entries[:i+1] {
				_ = os.Remove(old.file)
			}
			c.entries = slices.Delete(c.entries, 0, i+1)
			break
		}
	}
	return nil
}

func export(w io.Writer, archive string) (name string, err error) {
	replay, err := replays.Open(archive)
	if err != nil {
		return "", err
	}
	defer func() { _ = replay.Close() }()
	if err = replay.Write(w); errors.Is(err, node.ErrIncomplete) {
		return IncompleteMark + replay.Name(), nil
	}
	return replay.Name(), err
}

type boundedWriter struct {
	to   io.Writer
	room int64
	err  error // of to
}

func (w *boundedWriter) Write(p []byte) (n int, _ error) {
	if w.room -= int64(len(p)); w.room < 0 {
		return 0, errTooLarge
	}
	if w.err == nil {
		n, w.err = w.to.Write(p)
	}
	return n, w.err
}
