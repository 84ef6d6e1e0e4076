package disk

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

// AsideMark is in the name of whatever has been moved aside.
const AsideMark = ".old-"

// MoveAside renames path to the first STEM.old-N that is free, with an extension, and returns that.
func MoveAside(path, stem, extension string) (string, error) {
	if err := os.MkdirAll(filepath.Dir(stem), 0o700); err != nil {
		return "", err
	}
	for n := 1; ; n++ {
		to := fmt.Sprint(stem, AsideMark, n, extension)
		if _, err := os.Lstat(to); errors.Is(err, fs.ErrNotExist) {
			return to, Rename(path, to)
		} else if err != nil {
			return "", err
		}
	}
}
