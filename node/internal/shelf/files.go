package shelf

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
)

const (
	hashesSuffix = ".hashes"
	partSuffix   = ".part"
	// InUse is how long after a [Sweep] its assets are safe from the sweeps of others.
	InUse = time.Hour
)

// ErrChanged reports a file that no longer has the contents that it was known by.
var ErrChanged = errors.New("it changed while it was being copied")

// replace makes path appear whole, whoever else is writing it.
func replace(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	return disk.WriteVia(filepath.Join(filepath.Dir(path), ".delaycast-"+rand.Text()), path, 0o600, func(f *os.File) error {
		_ = f.Chmod(perm) // some file systems have no permissions
		return fill(f)
	})
}

// copying returns a function that writes the file at path, which must be id.
func copying(ctx context.Context, path string, id ID, hashes *[]byte) func(io.Writer) error {
	return func(w io.Writer) (err error) {
		var found ID
		if found, *hashes, err = scanFile(ctx, path, w); err == nil && found != id {
			return ErrChanged
		}
		return err
	}
}

// Import puts the file at path, which is id, into dir for good. A sound copy that
// is there already is left alone. Only one process may import into a folder.
func Import(ctx context.Context, dir, path string, id ID) error {
	own := filepath.Join(dir, id.String())
	found, hashes, err := scanFile(ctx, own, io.Discard)
	if err != nil || found != id {
		err = disk.Write(own, 0o600, copying(ctx, path, id, &hashes))
	}
	if err != nil || id.parts() == 1 {
		return err
	}
	return disk.Write(own+hashesSuffix, 0o600, disk.Bytes(hashes))
}

// Export copies the file at from, which is id, to path. If another file is there it
// fails with [fs.ErrExist]: the name is the host's choice, and the file the user's.
func Export(ctx context.Context, from string, id ID, path string) error {
	if _, err := os.Lstat(path); err == nil {
		if found, err := Identify(ctx, path); err != nil || found != id {
			return errors.Join(fs.ErrExist, ctx.Err())
		}
		return nil
	}
	return replace(path, 0o644, copying(ctx, from, id, new([]byte)))
}

// Sweep marks some assets as in use, and removes from dir the others that are over
// an age or, oldest first, over a total size. What it cannot remove waits for the next.
func Sweep(dir string, used []ID, now time.Time, age time.Duration, size int64) {
	kept := map[string]bool{}
	for _, id := range used {
		kept[id.String()] = true
	}
	entries, _ := os.ReadDir(dir)
	var others []fs.FileInfo
	for _, e := range entries {
		if root, _, _ := strings.Cut(e.Name(), "."); kept[root] {
			_ = os.Chtimes(filepath.Join(dir, e.Name()), now, now)
		} else if info, err := e.Info(); err == nil {
			others = append(others, info)
		}
	}
	slices.SortFunc(others, func(a, b fs.FileInfo) int { return b.ModTime().Compare(a.ModTime()) })
	for _, info := range others {
		size -= info.Size()
		if unused := now.Sub(info.ModTime()); unused > age || size < 0 && unused > InUse {
			_ = os.Remove(filepath.Join(dir, info.Name()))
		}
	}
}
