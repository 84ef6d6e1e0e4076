package gamefile

import (
	"errors"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/windows"
)

// Open opens a file, by its absolute path, for reading. Unlike [os.Open] it leaves
// the game free to delete and rename the file as well as to write it.
func Open(path string) (*os.File, error) {
	long := path
	if len(path) >= windows.MAX_PATH && !strings.HasPrefix(path, `\\?\`) {
		if long = `\\?\` + path; strings.HasPrefix(path, `\\`) {
			long = `\\?\UNC` + path[1:]
		}
	}
	name, err := windows.UTF16PtrFromString(long)
	var handle windows.Handle
	if err == nil {
		handle, err = windows.CreateFile(name, windows.GENERIC_READ,
			windows.FILE_SHARE_READ|windows.FILE_SHARE_WRITE|windows.FILE_SHARE_DELETE,
			nil, windows.OPEN_EXISTING, windows.FILE_ATTRIBUTE_NORMAL, 0)
	}
	if err != nil {
		return nil, &fs.PathError{Op: "open", Path: path, Err: err}
	}
	return os.NewFile(uintptr(handle), path), nil
}

// Busy reports whether Open failed because the game keeps the file to itself for now.
func Busy(err error) bool {
	return errors.Is(err, windows.ERROR_SHARING_VIOLATION) || errors.Is(err, windows.ERROR_DELETE_PENDING)
}
