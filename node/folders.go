package node

import (
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/node/internal/names"
)

// FindFolder returns the folder of the match or, with none, the tournament of a name, in the
// state folder of a host that need not be running.
func FindFolder(dir, name string) (folder string, found bool) {
	for _, kind := range []string{"matches", "tournaments"} {
		entries, _ := os.ReadDir(filepath.Join(dir, kind)) // there may be none
		for _, e := range entries {
			if names.Same(e.Name(), names.File(name)) {
				return filepath.Join(dir, kind, e.Name()), true
			}
		}
	}
	return "", false
}
