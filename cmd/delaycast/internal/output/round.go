package output

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
)

// A RoundFile is one round in a [Folder]. If its file exists, it goes on where that
// ends, so a program that is reading it never sees it shrink. A file that turns out
// to hold something else is renamed.
type RoundFile struct {
	folder *Folder
	seat   string
	round  int
	name   func() string

	path           string
	file           *os.File // nil until the first write
	written, found int64    // found is how much was there already
	// SetAside is the new path of a file that was in the way.
	SetAside string
}

// Round returns a round's file. It asks for the name at the first write.
func (f *Folder) Round(seat string, round int, name func() string) *RoundFile {
	return &RoundFile{folder: f, seat: seat, round: round, name: name}
}

// String is the file's path, once it has been written.
func (r *RoundFile) String() string { return r.folder.pathOf(r.path) }

// Written is how many bytes have been written.
func (r *RoundFile) Written() uint64 { return uint64(r.written) }

func (r *RoundFile) Write(p []byte) (int, error) {
	if err := r.write(p); err != nil {
		return 0, r.folder.explain(err, r.path)
	}
	r.written += int64(len(p))
	return len(p), nil
}

func (r *RoundFile) write(p []byte) error {
	if r.file == nil {
		r.path = r.name()
		if err := r.open(); err != nil {
			return err
		}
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

func (r *RoundFile) open() error {
	if err := r.folder.root.MkdirAll(path.Dir(r.path), 0o777); err != nil {
		return err
	}
	file, err := r.folder.root.OpenFile(r.path, os.O_RDWR|os.O_CREATE, 0o666)
	if err != nil {
		return err
	}
	r.file = file
	r.found, err = file.Seek(0, io.SeekEnd)
	return err
}

// setAside renames the file that was found, and starts ours with what they have in common.
func (r *RoundFile) setAside() error {
	root, extension, aside := r.folder.root, path.Ext(r.path), ""
	for n, err := 1, error(nil); !errors.Is(err, fs.ErrNotExist); n++ {
		if err != nil {
			return err
		}
		aside = fmt.Sprintf("%s.old-%d%s", strings.TrimSuffix(r.path, extension), n, extension)
		_, err = root.Lstat(aside)
	}
	if err := cmp.Or(r.file.Close(), root.Rename(r.path, aside), r.open()); err != nil {
		return err
	}
	r.SetAside = r.folder.pathOf(aside)
	old, err := root.Open(aside)
	if err != nil {
		return err
	}
	defer func() { _ = old.Close() }()
	_, err = io.CopyN(r.file, old, r.written)
	return err
}

// Rewrite replaces bytes that have been written.
func (r *RoundFile) Rewrite(offset uint64, data []byte) (bool, error) {
	err := r.settle()
	if err == nil {
		_, err = r.file.WriteAt(data, int64(offset))
	}
	return true, r.folder.explain(err, r.path)
}

// settle makes sure, after the last byte, that the file is there and is no longer one.
func (r *RoundFile) settle() error {
	if err := r.write(nil); err != nil || r.found <= r.written {
		return err
	}
	return r.setAside()
}

// Finish closes the file after a copy that ended with err, and returns the first error.
// A round that is whole is noted, once it is on the disk.
func (r *RoundFile) Finish(err error) error {
	if err == nil {
		if err = r.settle(); err == nil {
			err = r.file.Sync()
		}
		err = r.folder.explain(err, r.path)
	}
	if r.file != nil {
		err = cmp.Or(err, r.folder.explain(r.file.Close(), r.path))
	}
	if err != nil {
		return err
	}
	return r.folder.note(r.seat, r.round, r.path)
}
