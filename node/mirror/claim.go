package mirror

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/gofrs/flock"

	"github.com/delaycast/delaycast/blocks/disk"
)

// This file keeps the rounds of different matches off each other's files. A claim says
// which round a path belongs to, by the name of the round's note, for as long as it has a file.

const claims = notes + "/claims"

// claimOf ignores case, as some file systems do.
func claimOf(file string) string {
	sum := sha256.Sum256([]byte(strings.ToLower(file)))
	return fmt.Sprintf("%s/%x", claims, sum[:16])
}

func (f *Folder) ownerOf(file string) string {
	owner, _ := f.root.ReadFile(claimOf(file)) // a file without one is nobody's
	return string(owner)
}

// locked runs do while no other writer of the folder claims a path.
func (f *Folder) locked(do func() error) error {
	defer f.turn.Take()()
	lock := flock.New(f.pathOf(notes+"/lock"), flock.SetPermissions(0o666))
	if err := lock.Lock(); err != nil {
		return err
	}
	return errors.Join(do(), lock.Unlock())
}

// claim gives owner the first of NAME.EXT, NAME.2.EXT... that is no other round's.
// There is a file at that path when it returns.
func (f *Folder) claim(file, owner string) (claimed string, _ error) {
	err := f.locked(func() error {
		claimed = file
		for n := 2; f.isOthers(claimed, owner); n++ {
			claimed = withSuffix(file, fmt.Sprint(".", n))
		}
		// One that we began under a later name stays there, although an earlier one is free by now.
		for n := 2; f.ownerOf(claimed) != owner && f.ownerOf(withSuffix(file, fmt.Sprint(".", n))) != ""; n++ {
			if later := withSuffix(file, fmt.Sprint(".", n)); f.ownerOf(later) == owner {
				claimed = later
			}
		}
		if err := f.root.MkdirAll(path.Dir(claimed), 0o777); err != nil {
			return err
		}
		made, err := f.root.OpenFile(claimed, os.O_RDONLY|os.O_CREATE, 0o666)
		if err != nil {
			return err
		}
		f.own(claimed, owner)
		return errors.Join(made.Close(), f.root.WriteFile(claimOf(claimed), []byte(owner), 0o666))
	})
	return claimed, err
}

func (f *Folder) isOthers(file, owner string) bool {
	_, err := f.root.Lstat(file)
	holder := f.ownerOf(file)
	return err == nil && holder != "" && holder != owner
}

// claimNoted claims the whole rounds of a folder that was written without claims.
func (f *Folder) claimNoted() error {
	return f.explain(f.locked(func() error {
		if err := f.root.Mkdir(claims, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
			return err
		}
		entries, err := fs.ReadDir(f.root.FS(), notes)
		for _, entry := range entries {
			note := path.Join(notes, entry.Name())
			if entry.IsDir() || entry.Name() == "lock" {
				continue
			}
			if file, _ := f.root.ReadFile(note); len(file) > 0 && f.ownerOf(string(file)) == "" {
				err = errors.Join(err, f.root.WriteFile(claimOf(string(file)), []byte(note), 0o666))
			}
		}
		return err
	}), notes)
}

// strike renames a void round's file, and returns its new path, or "" if it has none.
func (f *Folder) strike(seat string, round int) (to string, _ error) {
	owner := f.noteOf(seat, round)
	err := f.locked(func() (err error) {
		for _, file := range f.filesOf(owner) {
			if _, gone := f.root.Lstat(file); gone != nil || f.ownerOf(file) != owner {
				continue
			}
			if to, err = disk.AsideName(file, disk.VoidMark, f.root.Lstat); err == nil {
				err = f.rename(file, to)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
	return to, f.explain(err, to)
}

// filesOf returns the paths that have been an owner's. It runs under the lock, and walks the
// folder only the first time.
func (f *Folder) filesOf(owner string) []string {
	if f.owned == nil {
		f.owned = map[string][]string{}
		// A folder that cannot be read is not one of ours.
		_ = fs.WalkDir(f.root.FS(), ".", func(file string, entry fs.DirEntry, err error) error {
			if file == notes {
				return fs.SkipDir
			}
			if err == nil && !entry.IsDir() {
				f.own(file, f.ownerOf(file))
			}
			return nil
		})
	}
	return f.owned[owner]
}

func (f *Folder) own(file, owner string) {
	if f.owned != nil && owner != "" && !slices.Contains(f.owned[owner], file) {
		f.owned[owner] = append(f.owned[owner], file)
	}
}

// withSuffix puts suffix before the extension.
func withSuffix(path, suffix string) string {
	extension := filepath.Ext(path)
	return strings.TrimSuffix(path, extension) + suffix + extension
}
