package names

import (
	"fmt"
	"regexp"
	"strings"
)

// ArchiveExtension ends the name of an archive.
const ArchiveExtension = ".dcast"

// movedAside needs the round's number before the mark, since a seat's name can hold the mark too.
var movedAside = regexp.MustCompile(`-\d+(\.\d+)?\.old-\d+$`)

// Archive returns the file name of a seat's nth play in a round.
func Archive(seat string, round uint32, nth int) string {
	name := fmt.Sprint(File(seat), "-", round)
	if nth > 1 {
		name += fmt.Sprint(".", nth)
	}
	return name + ArchiveExtension
}

// IsArchive reports whether a file's name is that of an archive which the host has neither moved aside nor is writing.
func IsArchive(name string) bool {
	stem, ok := strings.CutSuffix(name, ArchiveExtension)
	return ok && !strings.HasPrefix(name, ".") && !movedAside.MatchString(stem)
}
