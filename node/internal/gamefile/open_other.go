//go:build !windows

package gamefile

import (
	"os"
	"syscall"
)

// Open opens a file for reading. It does not wait if a named pipe has taken the file's place.
func Open(path string) (*os.File, error) {
	return os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
}

// Busy reports whether Open failed because the game keeps the file to itself for now.
func Busy(error) bool { return false }
