// Package nowait holds package node's player and spectator in a form fit for a frame
// loop. No method waits for the disk or the network: each object has one goroutine
// that does, and a method whose answer is not ready returns [ErrAgain]. All methods
// are safe for concurrent use. It must not know of C.
package nowait

// The limits that package node does not set.
const (
	// maxQueued bytes of one player's records wait for their plays to open.
	maxQueued = 64 << 20
	// maxUnsaved plays of one player are open or on their way to the disk.
	maxUnsaved = 256
	// recordCost is what a record counts besides its data, so that empty ones are bounded too.
	recordCost = 64
	maxGameID  = 256
	logLines   = 16
)
