package sim

import (
	"runtime"
	"runtime/debug"

	"golang.org/x/sys/unix"
)

// useHugePages asks for them in the next megabytes that the heap grows into. A large audience
// is visited node by node, so with small pages nearly every step misses the processor's
// cache of addresses. The advice outlasts the slices that it is given on.
func useHugePages(megabytes int) {
	// Go clears all of a slice if any of it has been used before, and otherwise touches none.
	pieces := make([][]byte, megabytes/64)
	for i := range pieces {
		pieces[i] = make([]byte, 64<<20)
		_ = unix.Madvise(pieces[i], unix.MADV_HUGEPAGE) // without them it is only slower
	}
	runtime.KeepAlive(pieces)
	debug.FreeOSMemory()
}
