package gamefile

import (
	"io/fs"
	"os"
	"syscall"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctimespec.Nano() }

// HasWriter reports whether a process is known to hold the file open for writing,
// which here none is.
func HasWriter(*os.File) bool { return false }
