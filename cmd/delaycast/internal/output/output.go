package output

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/console"
)

// The refusals that are the user's slip rather than the machine's failure.
var (
	ErrTerminal = errors.New("a game's bytes would garble the terminal: give -o a file, or pipe them into a program")
	ErrIsInput  = errors.New("the output would overwrite the input: give -o another file")
)

// A File is unbuffered, so that it grows as the game's own did.
type File struct {
	path     string
	file     *os.File // nil until the first write
	written  uint64
	setAside func(path string)
	// replaced says that it is written by Replace, at target, and so is never open.
	replaced bool
	target   string
	mode     fs.FileMode
}

// Open checks that path, or standard output for "-", can be written, and that it is
// not the file at input. If a file is in the way, setAside will be told its new path.
func Open(path, input string, setAside func(path string)) (*File, error) {
	f := &File{path: path, setAside: setAside}
	stdout, _ := os.Stdout.Stat()
	info, err := os.Stat(path)
	if path == "-" || err == nil && info.Mode()&fs.ModeDevice == 0 && os.SameFile(info, stdout) {
		f.file, info = os.Stdout, stdout
	}
	if source, err := os.Stat(input); err == nil && os.SameFile(info, source) {
		return nil, ErrIsInput
	}
	switch {
	case f.IsStdout() && console.IsTerminal(os.Stdout):
		return nil, ErrTerminal
	case f.IsStdout(), err == nil && info.Mode()&fs.ModeNamedPipe != 0:
		return f, nil // opening a named pipe would wait for its reader, and closing it end the stream
	}
	if err := f.probe(); err != nil {
		return nil, err
	}
	return f, nil
}

func (f *File) probe() error {
	file, err := os.OpenFile(f.path, os.O_WRONLY, 0)
	if errors.Is(err, fs.ErrNotExist) {
		file, err = os.OpenFile(f.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			return nil // a link to a file that is yet to be made
		}
		if err == nil {
			defer func() { _ = os.Remove(f.path) }()
		}
	}
	if err != nil {
		return f.explain(err)
	}
	defer func() { _ = file.Close() }()
	if console.IsTerminal(file) {
		return ErrTerminal
	}
	if path, info := inTheWay(f.path); info != nil { // moving it takes the right to write in its folder
		return f.explain(CheckDir(filepath.Dir(path)))
	}
	return nil
}

// CheckDir finds out whether a file can be made in dir.
func CheckDir(dir string) error {
	probe, err := os.CreateTemp(dir, ".delaycast-*")
	if err != nil {
		return err
	}
	return errors.Join(probe.Close(), os.Remove(probe.Name()))
}

// IsStdout says whether the bytes go to standard output, under whatever name.
func (f *File) IsStdout() bool { return f.file == os.Stdout }

// String names the output for a message.
func (f *File) String() string {
	if f.IsStdout() {
		return "standard output"
	}
	return f.path
}

// Write moves aside a file that is in the way the first time, and then appends.
func (f *File) Write(p []byte) (int, error) {
	if f.file == nil {
		if err := f.create(); err != nil {
			return 0, f.explain(err)
		}
	}
	n, err := f.file.Write(p)
	f.written += uint64(n)
	return n, f.explain(err)
}

func (f *File) create() error {
	path, mode, err := f.makeWay()
	if err == nil {
		f.file, err = os.OpenFile(path, os.O_WRONLY|os.O_CREATE, mode)
	}
	return err
}

// makeWay moves aside a file that is in the way. It returns where ours belongs, and its mode.
func (f *File) makeWay() (string, fs.FileMode, error) {
	path, info := inTheWay(f.path)
	if info == nil {
		return f.path, 0o666, nil
	}
	aside, err := disk.MoveAside(path, disk.AsideMark)
	if err == nil {
		f.setAside(aside)
	}
	return path, info.Mode().Perm(), err
}

// Replace puts a version in the place of an ordinary file all at once.
func (f *File) Replace(version []byte) (err error) {
	if !f.replaced {
		if f.target, f.mode, err = f.makeWay(); err != nil {
			return f.explain(err)
		}
		if real, err := filepath.EvalSymlinks(f.target); err == nil {
			f.target = real
		}
	}
	f.replaced, f.written = true, uint64(len(version))
	return f.explain(disk.Replace(f.target, f.mode, version))
}

// inTheWay returns the ordinary file that path leads to, if that holds anything.
func inTheWay(path string) (string, fs.FileInfo) {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return "", nil
	}
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	return path, info
}

// CanEdit is true of an ordinary file. Standard output is never taken for one: it may
// hold something before the game, or be open for appending.
func (f *File) CanEdit() bool {
	info, err := os.Stat(f.path)
	return !f.IsStdout() && (err != nil || info.Mode().IsRegular())
}

// Rewrite replaces bytes in an ordinary file.
func (f *File) Rewrite(offset uint64, data []byte) error {
	if _, err := f.Write(nil); err != nil { // which opens it
		return err
	}
	_, err := f.file.WriteAt(data, int64(offset))
	return f.explain(err)
}

// Revise replaces all from offset on.
func (f *File) Revise(offset uint64, data []byte) error {
	if f.file != nil {
		_, err := f.file.Seek(int64(offset), io.SeekStart)
		if err = cmp.Or(err, f.file.Truncate(int64(offset))); err != nil {
			return f.explain(err)
		}
	}
	f.written = offset
	_, err := f.Write(data)
	return err
}

// Written is how many bytes have been written.
func (f *File) Written() uint64 { return f.written }

// Finish closes the output after a copy that ended with err, and returns the first
// error. A copy that is whole and empty leaves an empty file.
func (f *File) Finish(err error) error {
	if err == nil && f.file == nil && !f.replaced {
		_, err = f.Write(nil)
	}
	if f.file == nil || f.IsStdout() {
		return err
	}
	if closing := f.file.Close(); err == nil {
		return f.explain(closing)
	}
	return err
}

// Strike renames a finished ordinary file that holds part of a void round, and returns its new
// path, or "" if nothing was written. The next write starts another.
func (f *File) Strike() (to string, err error) {
	if path, info := inTheWay(f.path); (f.file != nil || f.replaced) && info != nil {
		to, err = disk.MoveAside(path, disk.VoidMark)
	}
	f.file, f.replaced, f.written = nil, false, 0
	return to, f.explain(err)
}

func (f *File) explain(err error) error { return Explain(err, f.String(), "-o") }

// Explain says why name cannot be written, and what to give the flag instead.
func Explain(err error, name, flag string) error {
	what := "a folder"
	if flag == "-o" {
		what = "a file in a folder that exists and"
	}
	switch err = disk.Cause(err); {
	case err == nil:
		return nil
	case errors.Is(err, syscall.EPIPE):
		return fmt.Errorf("the program that reads %s has closed it before the end: start both again", name)
	case errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return fmt.Errorf("the disk that holds %s is full: free some space, or give %s a place on another", name, flag)
	}
	return fmt.Errorf("cannot write %s: %v; give %s %s that you may write in", name, err, flag, what)
}
