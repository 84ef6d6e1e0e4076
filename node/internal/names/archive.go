package names

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// ArchiveExtension ends the name of an archive.
const ArchiveExtension = ".dcast"

// ArchiveFolder is where a match's folder has its archives.
const ArchiveFolder = "archive"

// Archive returns the file name of a seat's nth play in a round.
func Archive(seat string, round uint32, nth int) string {
	name := fmt.Sprint(File(seat), "-", round)
	if nth > 1 {
		name += fmt.Sprint(".", nth)
	}
	return name + ArchiveExtension
}

// ArchivesIn returns the paths of a folder's archives, without those that are hidden or being written.
func ArchivesIn(folder string) (paths []string) {
	entries, _ := os.ReadDir(folder) // there may be none yet
	for _, e := range entries {
		if name := e.Name(); strings.HasSuffix(name, ArchiveExtension) && !strings.HasPrefix(name, ".") {
			paths = append(paths, filepath.Join(folder, name))
		}
	}
	return paths
}
