//go:build !linux && !darwin && !windows

package gamefile

import (
	"io/fs"
	"os"
)

func changeTime(fs.FileInfo) int64 { return 0 }

// HasWriter reports whether a process is known to hold the file open for writing,
// which here none is.
func HasWriter(*os.File) bool { return false }
