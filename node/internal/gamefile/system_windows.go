package gamefile

import (
	"io/fs"
	"os"

	"golang.org/x/sys/windows"
)

func changeTime(fs.FileInfo) int64 { return 0 }

var reOpenFile = windows.NewLazySystemDLL("kernel32.dll").NewProc("ReOpenFile")

// HasWriter reports whether a process holds the file open for writing. If none does, it
// keeps writers out for an instant, so ask only about a file that seems finished.
func HasWriter(file *os.File) bool {
	handle, _, err := reOpenFile.Call(file.Fd(), windows.GENERIC_READ, windows.FILE_SHARE_READ|windows.FILE_SHARE_DELETE, 0)
	if windows.Handle(handle) == windows.InvalidHandle {
		return Busy(err)
	}
	_ = windows.CloseHandle(windows.Handle(handle)) // it was not even read
	return false
}
