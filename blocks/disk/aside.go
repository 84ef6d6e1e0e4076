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

// AsideName returns the first STEM.old-N, with an extension, that lstat does not find.
func AsideName(stem, extension string, lstat func(string) (fs.FileInfo, error)) (string, error) {
	for n := 1; ; n++ {
		to := fmt.Sprint(stem, AsideMark, n, extension)
		if _, err := lstat(to); errors.Is(err, fs.ErrNotExist) {
			return to, nil
		} else if err != nil {
			return "", err
		}
	}
}

// MoveAside renames path to an [AsideName], and returns that.
func MoveAside(path, stem, extension string) (string, error) {
	to, err := AsideName(stem, extension, os.Lstat)
	if err = cmp.Or(err, os.MkdirAll(filepath.Dir(stem), 0o700)); err != nil {
		return "", err
	}
	return to, Rename(path, to)
}
