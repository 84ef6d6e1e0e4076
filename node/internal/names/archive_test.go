package names

import (
	"io/fs"
	"testing"

	"github.com/delaycast/delaycast/blocks/disk"
)

func TestOnlyAnArchiveThatWasMovedAsideIsLeftOut(t *testing.T) {
	for _, seat := range []string{"alice", "mr.old-man", "x.old", "x.old-1", ".old"} {
		for nth := 1; nth <= 2; nth++ {
			name := Archive(seat, 12, nth)
			aside, err := disk.AsideName(name, disk.AsideMark, func(string) (fs.FileInfo, error) { return nil, fs.ErrNotExist })
			if err != nil || !IsArchive(name) || IsArchive(aside) || IsArchive("."+name) || IsArchive(name+".txt") {
				t.Errorf("%s and %s are misjudged: %v", name, aside, err)
			}
		}
	}
}
