package main

import (
	"fmt"
	"io"
	"log"
	"os"
)

// The game's standard error is not ours to write on, and quic-go would give advice there.
func init() { log.SetOutput(io.Discard) }

// main runs only if the library was built as a program by mistake.
func main() {
	fmt.Fprintln(os.Stderr, "libdelaycast is a C library: build it with a C compiler installed and -buildmode=c-shared")
	os.Exit(2)
}
