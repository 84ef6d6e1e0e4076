package mirror

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"strings"

	"github.com/delaycast/delaycast/blocks/disk"
)

// A roundFile is one round in a [Folder]. If its file exists, it goes on where that
// ends, so a program that is reading it never sees it shrink. A file that turns out
// to hold something else is renamed, unless it is another round's.
type roundFile struct {
	folder *Folder
	seat   string
	round  int
	name   func() string
	tell   func(kind EventKind, path string)

	named, path    string   // what name said, and what that has become
	file           *os.File // nil until the first write
	written, found int64    // found is how much was there already
}

// file returns a round's file. It asks for the name at the first write, and again at the
// end, since a game may rename its file.
func (f *Folder) file(seat string, round int, name func() string, tell func(EventKind, string)) *roundFile {
	return &roundFile{folder: f, seat: seat, round: round, name: name, tell: tell}
}

// String is the file's path, once it has been written.
func (r *roundFile) String() string { return r.folder.pathOf(r.path) }

func (r *roundFile) Write(p []byte) (int, error) {
	if err := r.write(p); err != nil {
		return 0, r.folder.explain(err, r.path)
	}
	r.written += int64(len(p))
	return len(p), nil
}

func (r *roundFile) write(p []byte) error {
	if r.file == nil && r.path != "" { // it has been replaced
		if err := r.open(); err != nil {
			return err
		}
	} else if r.file == nil {
		var err error
		if r.path, err = r.place(); err != nil {
			return err
		}
		if err := r.open(); err != nil {
			return err
		}
		r.tell(Placed, r.String())
	}
	there := make([]byte, min(max(r.found-r.written, 0), int64(len(p))))
	if _, err := r.file.ReadAt(there, r.written); err != nil {
		return err
	}
	if !bytes.HasPrefix(p, there) {
		if err := r.setAside(); err != nil {
			return err
		}
		there = nil
	}
	_, err := r.file.WriteAt(p[len(there):], r.written+int64(len(there)))
	return err
}

// place finds the path for the name that the round has now.
func (r *roundFile) place() (string, error) {
	r.named = r.name()
	return r.folder.claim(r.named, r.folder.noteOf(r.seat, r.round))
}

func (r *roundFile) open() error {
	file, err := r.folder.root.OpenFile(r.path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	r.file = file
	r.found, err = file.Seek(0, io.SeekEnd)
	return err
}

// setAside renames the file that was found, and starts ours with what they have in common.
func (r *roundFile) setAside() error {
	root := r.folder.root
	aside, err := disk.AsideName(r.path, disk.AsideMark, root.Lstat)
	if err != nil {
		return err
	}
	// Under the lock, or another round could take the path while it has no file.
	if err := r.folder.locked(func() error { return cmp.Or(r.file.Close(), r.folder.rename(r.path, aside), r.open()) }); err != nil {
		return err
	}
	r.tell(SetAside, r.folder.pathOf(aside))
	old, err := root.Open(aside)
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	_, err = io.CopyN(r.file, old, r.written)
	return err
}

// Rewrite replaces bytes that have been written.
func (r *roundFile) Rewrite(offset uint64, data []byte) error {
	err := r.settle()
	if err == nil {
		_, err = r.file.WriteAt(data, int64(offset))
	}
	return r.folder.explain(err, r.path)
}

func (r *roundFile) CanEdit() bool { return true }

func (r *roundFile) Revise(offset uint64, data []byte) error {
	err := r.settle()
	if err == nil {
		err = r.file.Truncate(int64(offset))
	}
	if err != nil {
		return r.folder.explain(err, r.path)
	}
	r.written, r.found = int64(offset), 0
	_, err = r.Write(data)
	return err
}

// Replace puts a version in the file's place all at once. One that was found there is renamed, unless it is the same.
func (r *roundFile) Replace(version []byte) error {
	var err error
	if r.path == "" {
		if err = r.write(nil); err == nil && r.found > 0 {
			if there, _ := r.folder.root.ReadFile(r.path); !bytes.Equal(there, version) { // if it cannot be read, it is kept
				err = r.setAside()
			}
		}
		if r.file != nil {
			err = cmp.Or(err, r.file.Close())
		}
	}
	if r.file, r.written, r.found = nil, int64(len(version)), 0; err == nil {
		err = disk.Replace(r.String(), 0o666, version)
	}
	return r.folder.explain(err, r.path)
}

// rename gives a whole round's file, which is closed, the game's last name for it.
func (r *roundFile) rename() error {
	if r.name() == r.named {
		return nil
	}
	root := r.folder.root
	to, err := r.place()
	if err != nil || strings.EqualFold(to, r.path) {
		return err
	}
	if there, err := root.Lstat(to); err == nil && there.Size() > 0 {
		aside, err := disk.AsideName(to, disk.AsideMark, root.Lstat)
		if err == nil {
			err = r.folder.rename(to, aside)
		}
		if err != nil {
			return err
		}
		r.tell(SetAside, r.folder.pathOf(aside))
	}
	if err := r.folder.rename(r.path, to); err != nil {
		return err
	}
	r.path = to
	r.tell(Placed, r.String())
	return nil
}

// settle makes sure that the file is there, and holds no more than has been written.
func (r *roundFile) settle() error {
	if err := r.write(nil); err != nil || r.found <= r.written {
		return err
	}
	return r.setAside()
}

// finish closes the file after a copy that ended with err, and returns the first error.
// A round that is whole is noted, once it is on the disk.
func (r *roundFile) finish(err error) error {
	if err == nil {
		if err = r.settle(); err == nil {
			err = r.file.Sync()
		}
		err = r.folder.explain(err, r.path)
	}
	if r.file != nil {
		err = cmp.Or(err, r.folder.explain(r.file.Close(), r.path))
	}
	if err == nil {
		err = r.folder.explain(r.rename(), r.path)
	}
	if err != nil {
		return err
	}
	return r.folder.note(r.seat, r.round, r.path)
}
