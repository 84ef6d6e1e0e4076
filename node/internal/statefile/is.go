package statefile

import (
	"io"
	"os"
)

// Is reports whether the file at path starts as a state file does.
func Is(path string) bool {
	f, err := os.Open(path)
	if err != nil {
		return false
	}
	defer func() { _ = f.Close() }() // it was only read
	start := make([]byte, len(stateMagic))
	_, err = io.ReadFull(f, start)
	return err == nil && string(start) == stateMagic
}
