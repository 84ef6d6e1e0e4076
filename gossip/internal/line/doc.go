// Package line opens and answers the streams on which two nodes talk, and carries bounded
// messages on them. It checks that a caller holds a ticket, and paces bulk transfers. It does
// not know what is said on any lane, nor what part a node has in a match.
package line

import (
	"fmt"
	"time"

	"github.com/libp2p/go-libp2p/core/protocol"
)

// The lanes. Each has its own libp2p protocol id, so none queues behind another.
const (
	Mesh    = "mesh"    // introductions, keys and news of blocks
	Live    = "live"    // each new block, from parent to child
	Pull    = "pull"    // the live blocks of a heavy play, each from whoever has room
	Bulk    = "bulk"    // catch-up
	Log     = "log"     // the match log, for a node that has missed some
	Asset   = "asset"   // pieces of the match's assets
	Park    = "park"    // a spectator that cannot be dialled waits for callers
	Lobby   = "lobby"   // pages find each other
	Circuit = "circuit" // a hidden player's way to a spectator

	Reserve = "reserve" // a host's place at a front
	Tunnel  = "tunnel"  // a caller's way through a front
	Arrival = "arrival" // the rest of that way, from the front to the host
)

// Sizes of messages.
const (
	MaxRequest = 1 << 10
	MaxControl = 64 << 10
	// MaxRanges bounds the set of blocks in one message.
	MaxRanges = 16
)

const (
	protocolPrefix  = "/delaycast/"
	protocolVersion = 1

	// AnswerTimeout is how long a peer may keep a caller waiting for its next byte.
	AnswerTimeout = 4 * time.Second
	// writeTimeout is how long a peer may take to accept one turn's bytes.
	writeTimeout = 10 * time.Second
	// linger keeps a connection that has no lane, in case another follows.
	linger = 3 * time.Second
)

// ProtocolID returns the libp2p name of a lane.
func ProtocolID(lane string) protocol.ID {
	return protocol.ID(fmt.Sprint(protocolPrefix, lane, "/", protocolVersion))
}
