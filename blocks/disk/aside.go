package disk

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
)

// AsideMark is in the name of whatever has been moved aside.
const AsideMark = ".old-"

// VoidMark is in the name of what there was of a round that has been struck out.
const VoidMark = ".void-"

// AsideName returns a file's path with a mark and a number before its extension: the first that lstat does not find.
func AsideName(path, mark string, lstat func(string) (fs.FileInfo, error)) (string, error) {
	extension := filepath.Ext(path)
	return freeName(strings.TrimSuffix(path, extension)+mark, extension, lstat)
}

// MoveAside renames a file to its [AsideName], and returns that.
func MoveAside(path, mark string) (string, error) {
	to, err := AsideName(path, mark, os.Lstat)
	if err != nil {
		return "", err
	}
	return to, Rename(path, to)
}

// MoveAsideInto moves a file or folder into parent, with [AsideMark] and a number after its whole name, and returns its new path.
func MoveAsideInto(path, parent string) (string, error) {
	to, err := freeName(filepath.Join(parent, filepath.Base(path))+AsideMark, "", os.Lstat)
	if err = cmp.Or(err, os.MkdirAll(parent, 0o700)); err != nil {
		return "", err
	}
	return to, Rename(path, to)
}

func freeName(before, after string, lstat func(string) (fs.FileInfo, error)) (string, error) {
	for n := 1; ; n++ {
		to := fmt.Sprint(before, n, after)
		if _, err := lstat(to); errors.Is(err, fs.ErrNotExist) {
			return to, nil
		} else if err != nil {
			return "", err
		}
	}
}
