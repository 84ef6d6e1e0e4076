// Package gamefile finds and opens a game's files without getting in its way.
package gamefile

import (
	"cmp"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	// turnSize is how many folders, empty files and other files one poll looks at.
	turnSize = 64
	// namesPerLook names in a listing cost as much as looking at one file.
	namesPerLook = 8
)

// A Folder finds the new files in a folder and its subfolders. A new name shows in
// its folder's time, so that is what is watched; a slow sweep finds the rest. Links,
// and names that start with a dot, are left out.
type Folder struct {
	root    string
	skip    fs.FileInfo
	folders map[string]*folder
	files   map[string]*file
	empty   map[string]bool
	// stamps tells a file that has been renamed from a new one.
	stamps map[stamp]*file

	folderTurn, emptyTurn, sweep []string
	credit                       int
	initial                      bool
	found                        []*file

	lstat   func(string) (fs.FileInfo, error)
	readDir func(string) ([]fs.DirEntry, error)
}

type folder struct {
	changed int64
	names   int
	// again has it listed once more, since two changes can get the same time.
	again bool
}

type file struct {
	path  string
	info  fs.FileInfo
	state state
}

type state uint8

const (
	old   state = iota // it was there at the start
	taken              // Poll has returned it
	done               // it has been recorded, as info describes it
)

type stamp struct{ size, changed int64 }

func stampOf(info fs.FileInfo) stamp { return stamp{info.Size(), info.ModTime().UnixNano()} }

// NewFolder returns a watcher to which every file is new. It stays out of the folder skip.
func NewFolder(root string, skip fs.FileInfo) *Folder {
	return &Folder{
		root: root, skip: skip, folders: map[string]*folder{}, files: map[string]*file{},
		empty: map[string]bool{}, stamps: map[stamp]*file{}, lstat: os.Lstat, readDir: os.ReadDir,
	}
}

// SkipPresent makes the files that hold anything now old, and returns them. It must come first.
func (f *Folder) SkipPresent() []string {
	f.initial = true
	f.look(f.root)
	f.initial = false
	return slices.Sorted(maps.Keys(f.files))
}

// Poll returns the files that have got their first byte, oldest first. So it does those
// that have been truncated or replaced, or have changed since [Folder.Done].
func (f *Folder) Poll() (paths []string) {
	if len(f.folders) == 0 {
		f.look(f.root)
	}
	for _, path := range turn(&f.folderTurn, f.folders) {
		f.look(path)
	}
	for _, path := range turn(&f.emptyTurn, f.empty) {
		f.look(path)
	}
	if len(f.sweep) == 0 {
		f.sweep = slices.AppendSeq(slices.Collect(maps.Keys(f.files)), maps.Keys(f.folders))
	}
	for f.credit = min(f.credit, 0) + turnSize; f.credit > 0 && len(f.sweep) > 0; f.sweep = f.sweep[1:] {
		if d := f.folders[f.sweep[0]]; d != nil {
			d.again, f.credit = true, f.credit-d.names/namesPerLook
		}
		f.credit--
		f.look(f.sweep[0])
	}
	slices.SortFunc(f.found, func(a, b *file) int {
		return cmp.Or(a.info.ModTime().Compare(b.info.ModTime()), cmp.Compare(a.path, b.path))
	})
	for _, found := range f.found {
		paths = append(paths, found.path)
	}
	f.found = nil
	return paths
}

// turn takes the next few keys of a map, which it goes through again and again.
func turn[V any](rest *[]string, all map[string]V) (next []string) {
	if len(*rest) == 0 {
		*rest = slices.Collect(maps.Keys(all))
	}
	n := min(len(*rest), turnSize)
	next, *rest = (*rest)[:n], (*rest)[n:]
	return next
}

// Take keeps Poll from returning an old file until [Folder.Done].
func (f *Folder) Take(path string) {
	if known := f.files[path]; known != nil {
		known.state = taken
	}
}

// Done says that a file has been recorded as it was in info. With nil it is new again.
func (f *Folder) Done(path string, info fs.FileInfo) {
	if delete(f.files, path); info != nil {
		f.keep(&file{path, info, done})
	}
	f.look(path)
}

func (f *Folder) keep(known *file) {
	f.files[known.path], f.stamps[stampOf(known.info)] = known, known
}

func (f *Folder) look(path string) {
	stat := f.lstat
	if path == f.root {
		stat = os.Stat
	}
	info, err := stat(path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && f.files[path] != nil {
		return // a passing fault must not make an old file new
	}
	delete(f.empty, path)
	known := f.files[path]
	if known != nil && known.state == taken {
		return
	}
	if err == nil && info.IsDir() && !os.SameFile(info, f.skip) {
		delete(f.files, path)
		f.list(path, info)
		return
	}
	delete(f.folders, path)
	switch {
	case err != nil || !info.Mode().IsRegular():
		delete(f.files, path)
	case info.Size() == 0:
		delete(f.files, path)
		f.empty[path] = true
	case f.initial:
		f.keep(&file{path, info, old})
	default:
		f.compare(path, known, info)
	}
}

func (f *Folder) compare(path string, known *file, info fs.FileInfo) {
	if known == nil {
		if before := f.stamps[stampOf(info)]; before != nil && f.hasMoved(before, path) {
			f.keep(&file{path, info, before.state})
			return
		}
	} else if os.SameFile(known.info, info) {
		if stampOf(known.info) == stampOf(info) {
			return
		}
		if known.state == old && info.Size() >= known.info.Size() { // a game that was under way at the start
			delete(f.stamps, stampOf(known.info))
			f.keep(&file{path, info, old})
			return
		}
	}
	fresh := &file{path, info, taken}
	f.files[path], f.found = fresh, append(f.found, fresh)
}

// hasMoved tells whether a file with the size and time of one that we know is that one.
// It may also be back where it was, as when a network drive has been away.
func (f *Folder) hasMoved(before *file, to string) bool {
	if before.state == taken {
		return false
	}
	there, err := f.lstat(before.path)
	return before.path == to || err != nil || stampOf(there) != stampOf(before.info)
}

func (f *Folder) list(path string, info fs.FileInfo) {
	d, changed := f.folders[path], info.ModTime().UnixNano()
	if d != nil && d.changed == changed && !d.again {
		return
	}
	entries, _ := f.readDir(path) // what cannot be listed now is tried again by the sweep
	f.folders[path] = &folder{changed, len(entries), !f.initial && (d == nil || d.changed != changed)}
	for _, entry := range entries {
		inside := filepath.Join(path, entry.Name())
		if (entry.IsDir() || entry.Type().IsRegular()) && !strings.HasPrefix(entry.Name(), ".") &&
			f.files[inside] == nil && f.folders[inside] == nil && !f.empty[inside] {
			f.look(inside)
		}
	}
}
