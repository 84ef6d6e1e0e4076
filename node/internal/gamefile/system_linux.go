package gamefile

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
)

func changeTime(info fs.FileInfo) int64 { return info.Sys().(*syscall.Stat_t).Ctim.Nano() }

// HasWriter reports whether a process is known to hold the file open for writing.
// Those of other users are known only to root.
func HasWriter(file *os.File) bool {
	info, err := file.Stat()
	if err != nil {
		return false
	}
	name, _ := os.Readlink(fmt.Sprint("/proc/self/fd/", file.Fd()))
	links, _ := filepath.Glob("/proc/[0-9]*/fd/*")
	for _, link := range links {
		// The name comes first: to look at another's file can hang on a network drive.
		if target, err := os.Readlink(link); err != nil || filepath.Base(target) != filepath.Base(name) {
			continue
		}
		if mode, err := os.Lstat(link); err != nil || mode.Mode()&0o200 == 0 {
			continue
		}
		if open, err := os.Stat(link); err == nil && os.SameFile(open, info) {
			return true
		}
	}
	return false
}
