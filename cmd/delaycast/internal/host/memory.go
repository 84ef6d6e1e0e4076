package host

import (
	"os"
	"runtime/debug"
)

// gcPercent is a third of Go's own. Nearly all of a host's memory is connections and their stacks,
// which stay, so it has little use for as much again.
const gcPercent = 33

// noOffload keeps quic-go from handing Linux several packets in one call. For that it takes 20 kB for
// whatever waits to be sent, and a host sends one small packet each to a thousand peers when their games end.
const noOffload = "QUIC_GO_DISABLE_GSO"

// prepareMemory sets the process up for many quiet connections, before any socket opens.
// The environment has the last word.
func prepareMemory() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	if os.Getenv(noOffload) == "" {
		_ = os.Setenv(noOffload, "true") // the name is valid
	}
}
