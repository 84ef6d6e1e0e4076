package node

import (
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/node/internal/names"
)

// FindFolders returns the folders of the match and of the tournament that have a name, or "" for
// none, in the state folder of a host that need not be running.
func FindFolders(dir, name string) (match, tournament string) {
	find := func(kind string) string {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // there may be none
		for _, e := range entries {
			if names.Same(e.Name(), names.File(name)) {
				return filepath.Join(dir, kind, e.Name())
			}
		}
		return ""
	}
	return find("matches"), find("tournaments")
}
