package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// AsideMark is in the name of whatever has been moved aside.
const AsideMark = ".old-"

// VoidMark is in the name of what there was of a round that has been struck out.
const VoidMark = ".void-"

// AsideName returns the first name of a stem, a mark, a number and an extension that lstat does not find.
func AsideName(stem, mark, extension string, lstat func(string) (fs.FileInfo, error)) (string, error) {
	for n := 1; ; n++ {
		to := fmt.Sprint(stem, mark, n, extension)
		if _, err := lstat(to); errors.Is(err, fs.ErrNotExist) {
			return to, nil
		} else if err != nil {
			return "", err
		}
	}
}

// MoveAside renames path to an [AsideName], and returns that.
func MoveAside(path, stem, extension string) (string, error) {
	to, err := AsideName(stem, AsideMark, extension, os.Lstat)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(stem), 0o700)); err != nil {
		return "", err
	}
	return to, Rename(path, to)
}
