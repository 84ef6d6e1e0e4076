package sim

import (
	"os"
	"runtime/debug"
)

// crowd is an audience whose nodes alone take several GiB.
const crowd = 4000

// prepareMemory sets the heap up for an audience. GOMEMLIMIT and GOGC have the last word.
func prepareMemory(spectators int) {
	// Left alone, the collector lets the heap grow to twice what is live. A soft
	// limit trades time for staying within 8 GiB for each thousand spectators.
	if os.Getenv("GOMEMLIMIT") == "" {
		debug.SetMemoryLimit(int64(max(spectators, 1000)) * (7 << 20))
	}
	// A crowd is kept small by its garbage's share. Under a tight limit, the collector
	// would count the gaps between live objects as used, and never rest.
	if os.Getenv("GOGC") == "" && spectators >= crowd {
		debug.SetGCPercent(40)
	}
	useHugePages(2 * spectators)
}
