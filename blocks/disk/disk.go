package disk

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/robustio"
)

// Probe creates dir if need be, and checks that files can be made in it.
func Probe(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	f, err := os.CreateTemp(dir, ".probe-*")
	if err != nil {
		return err
	}
	return errors.Join(f.Close(), os.Remove(f.Name()))
}

// Write replaces path with what fill writes, once all of it is on the disk. Only
// one writer at a time may use a path.
func Write(path string, perm fs.FileMode, fill func(io.Writer) error) error {
	dir := filepath.Dir(path)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	err := WriteVia(tempOf(path), path, perm, func(f *os.File) error {
		if err := fill(f); err != nil {
			return err
		}
		return f.Sync()
	})
	if err != nil {
		return err
	}
	return SyncFolder(dir)
}

// tempOf is fixed, so that what a crash leaves is overwritten, not piled up.
func tempOf(path string) string {
	return filepath.Join(filepath.Dir(path), "."+filepath.Base(path)+".new")
}

// Replace is [WriteVia] for bytes that will soon be replaced again.
func Replace(path string, perm fs.FileMode, data []byte) error {
	return WriteVia(tempOf(path), path, perm, func(f *os.File) error { return Bytes(data)(f) })
}

// WriteVia fills the file temp and renames it to path. It does not wait for the disk, so
// other programs see the file whole, but a power cut may damage it.
func WriteVia(temp, path string, perm fs.FileMode, fill func(*os.File) error) error {
	f, err := os.OpenFile(temp, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, perm)
	if err != nil {
		return err
	}
	if err = cmp.Or(fill(f), f.Close()); err == nil {
		err = Rename(temp, path)
	}
	if err != nil {
		_ = os.Remove(temp) // the first error is the one to report
	}
	return err
}

// SyncFolder returns once the names in dir are on the disk.
func SyncFolder(dir string) error {
	if runtime.GOOS == "windows" { // a folder cannot be synced there
		return nil
	}
	folder, err := os.Open(dir)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Rename is [os.Rename], but waits up to 2 s for a program that has either file open.
// On Windows a virus scanner or an indexer opens each new file, and so blocks it.
func Rename(from, to string) error { return robustio.Rename(from, to) }

// WriteSecret is Write for bytes that only their owner may read.
func WriteSecret(path string, data []byte) error { return Write(path, 0o600, Bytes(data)) }

// Bytes returns a fill that writes data.
func Bytes(data []byte) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(data)
		return err
	}
}

// Full reports whether err means that a disk or a quota is full.
func Full(err error) bool {
	errno, ok := errors.AsType[syscall.Errno](err)
	if runtime.GOOS == "windows" {
		return ok && (errno == 39 || errno == 112) // ERROR_HANDLE_DISK_FULL, ERROR_DISK_FULL
	}
	return ok && (errno == syscall.ENOSPC || errno == syscall.EDQUOT || errno == syscall.EFBIG)
}

// Cause strips from err the name of the file and of the call that failed.
func Cause(err error) error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	return err
}

// A Folder is a folder of files.
type Folder struct {
	Name string
	Size int64
	// Changed is when the file named to Folders was last written.
	Changed time.Time
}

// Folders lists the folders in dir that hold a file of the given name, in order of
// name. Whatever cannot be read is left out.
func Folders(dir, file string) []Folder {
	entries, _ := os.ReadDir(dir)
	var folders []Folder
	for _, e := range entries {
		if info, err := os.Stat(filepath.Join(dir, e.Name(), file)); err == nil {
			folders = append(folders, Folder{e.Name(), info.Size(), info.ModTime()})
		}
	}
	return folders
}
