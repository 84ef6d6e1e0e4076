package host

import (
	"archive/zip"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node/internal/host/store"
)

// Backup writes a zip file of all that a host needs to go on from here. Each match's store is as of
// one moment, and is read before its other files, which only grow: so the copy is what a crash
// could have left.
func (h *Host) Backup(w io.Writer) error {
	matches, done := map[string]*Match{}, h.admin.Take()
	folders, err := entries(filepath.Join(h.cfg.Dir, h.matches.folder))
	// Tournaments come first, so that none lists a match as further on than its copy.
	first, firstErr := entries(filepath.Join(h.cfg.Dir, h.tournaments.folder))
	folders, err = append(first, folders...), cmp.Or(err, firstErr)
	for _, m := range h.all() {
		matches[m.dir] = m
	}
	done()
	b := backup{zip.NewWriter(w), h.cfg.Dir, h.tasks.Context()}
	err = cmp.Or(err, b.addFile(h.identity.Path), b.addFile(filepath.Join(h.cfg.Dir, gravesFile)))
	for _, folder := range folders {
		if err == nil {
			err = b.addMatch(folder, matches[folder])
		}
	}
	if err != nil {
		h.cfg.Logger.Warn("A backup has failed.", "error", err)
		return fmt.Errorf("the backup is not complete: %w", err)
	}
	return b.Close()
}

// addMatch copies a folder as it is if m is nil, since it could not be resumed.
func (b backup) addMatch(dir string, m *Match) error {
	state := filepath.Join(dir, store.File)
	if m != nil {
		snapshot, err := m.store.Snapshot()
		if err == nil {
			err = b.add(state, m.host.cfg.Machine.Now(), bytes.NewReader(snapshot))
		}
		if err != nil && !m.isStopped() {
			return err
		}
	}
	err := b.addTree(dir, maxDepth, func(path string) bool { return isScratch(path) || m != nil && path == state })
	if m != nil && m.isStopped() {
		return fmt.Errorf("the match %q was stopped or deleted meanwhile; take the backup again", m.Name())
	}
	return err
}

// maxDepth is above that of any file of a match, and ends a circle of links.
const maxDepth = 6

// addTree follows links, since the archives may have been moved to a larger disk.
func (b backup) addTree(path string, depth int, skip func(string) bool) error {
	info, err := os.Stat(path)
	switch {
	case errors.Is(err, fs.ErrNotExist) || skip(path):
		return nil
	case err != nil:
		return err
	case info.Mode().IsRegular():
		return b.addFile(path)
	case !info.IsDir():
		return nil
	case depth == 0:
		return fmt.Errorf("%s is too deep to be the host's own: move it, or remove the link that leads there", path)
	}
	inside, err := entries(path)
	for _, path := range inside {
		if err == nil {
			err = b.addTree(path, depth-1, skip)
		}
	}
	return err
}

// entries returns the paths in a folder, which may not be there.
func entries(dir string) (paths []string, _ error) {
	found, err := os.ReadDir(dir)
	for _, e := range found {
		paths = append(paths, filepath.Join(dir, e.Name()))
	}
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return paths, err
}

// isScratch reports whether a file is half written, or is made again when it is needed.
func isScratch(path string) bool {
	name, inPlay := filepath.Base(path), filepath.Base(filepath.Dir(filepath.Dir(path))) == "plays"
	return strings.HasPrefix(name, ".") || strings.HasPrefix(name, "body-") && filepath.Base(filepath.Dir(path)) == "plays" || inPlay && (name == "index" || name == "lock")
}

type backup struct {
	*zip.Writer
	root string
	ctx  context.Context
}

// addFile leaves out a file that is not there.
func (b backup) addFile(path string) error {
	f, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { _ = f.Close() }() // it was only read
	info, err := f.Stat()
	if err != nil {
		return err
	}
	return b.add(path, info.ModTime(), io.LimitReader(f, info.Size()))
}

func (b backup) add(path string, changed time.Time, contents io.Reader) error {
	name, err := filepath.Rel(b.root, path)
	if err = cmp.Or(err, b.ctx.Err()); err != nil {
		return err
	}
	header := &zip.FileHeader{Name: filepath.ToSlash(name), Modified: changed} // blocks are encrypted, and do not compress
	header.SetMode(0o600)
	w, err := b.CreateHeader(header)
	if err == nil {
		_, err = io.Copy(w, contents)
	}
	return err
}
