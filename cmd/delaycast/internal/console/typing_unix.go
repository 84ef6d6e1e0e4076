//go:build unix

package console

import (
	"os/signal"
	"syscall"
)

// readInBackground makes a background job's read of its terminal fail. By default it
// would suspend the process, and the game with it.
func readInBackground() { signal.Ignore(syscall.SIGTTIN) }
