package assets

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/fault"
)

// Check says why some files cannot be a match's assets. It reads none, so that its refusal is quick.
func Check(paths []string) error {
	if len(paths) > maxAssets {
		return fault.Invalid("%d assets are too many: a match has at most %d, so pack some into one file", len(paths), maxAssets)
	}
	var rules rules
	for i, path := range paths {
		if slices.Contains(paths[:i], path) {
			continue
		}
		info, err := os.Stat(path)
		if err != nil {
			return Unreadable(path, err)
		}
		if !info.Mode().IsRegular() {
			return fault.Invalid("the asset %q is not a plain file: name each file, or pack them into one", path)
		}
		if err := rules.admit(filepath.Base(path), info.Size()); err != nil {
			return fault.Invalid("the asset %q cannot be used: %w; rename it, split it or leave it out", path, err)
		}
		f, err := os.Open(path)
		if err != nil {
			return Unreadable(path, err)
		}
		_ = f.Close() // nothing was read
	}
	return nil
}

// Unreadable returns the error for a file that was named as an asset.
func Unreadable(path string, err error) error {
	return fault.Invalid("cannot read the asset %q: %w; check its name and permissions", path, disk.Cause(err))
}

// Differences says how a match's assets differ from those asked for, in any order.
func Differences(listed, asked []Listed) []string {
	var found []string
	named := func(list []Listed, name string) int {
		return slices.IndexFunc(list, func(a Listed) bool { return a.Name == name })
	}
	for _, a := range asked {
		if i := named(listed, a.Name); i < 0 {
			found = append(found, fmt.Sprintf("without the asset %q", a.Name))
		} else if listed[i].ID != a.ID {
			found = append(found, fmt.Sprintf("with other contents in the asset %q", a.Name))
		}
	}
	for _, a := range listed {
		if named(asked, a.Name) < 0 {
			found = append(found, fmt.Sprintf("with the further asset %q", a.Name))
		}
	}
	return found
}
