// Package gossip moves blocks, keys, assets, chat and the match log between peers,
// over libp2p.
//
// A [Node] joins a [Match]. Within it, a [Swarm] is the peers that follow one
// channel, and a [Feed] is one play flowing through a swarm. Neighbours push each
// new key to each other at once. Blocks travel once: a node takes them from one
// neighbour, its parent, and turns to another when they are late.
//
// The package never sees plaintext and knows nothing of games.
package gossip

import "time"

// The lanes. Each has its own libp2p protocol id, so none queues behind another.
const (
	laneMesh = "mesh" // introductions, keys and news of blocks
	laneLive = "live" // each new block, from parent to child
	laneBulk = "bulk" // catch-up
	laneLog  = "log"  // the match log, for a node that has missed some

	protocolPrefix  = "/delaycast/"
	protocolVersion = 1
)

// Sizes of messages.
const (
	maxHello   = 1 << 10
	maxControl = 64 << 10
	maxLog     = 16 << 20
	// maxTopicMessage is the largest entry that goes over GossipSub. Neighbours
	// fetch a larger one from each other.
	maxTopicMessage = 256 << 10
	// logHorizon is how many entries follow a snapshot before the next.
	logHorizon = 256
	// maxRanges bounds the set of blocks in one message.
	maxRanges = 16
)

// The shape of the mesh.
const (
	// A spectator dials wantDialled neighbours and is dialled by as many on
	// average. It dials extraDialled more while they are failing it.
	wantDialled  = 3
	extraDialled = 2
	// playerNeighbours get a player's keys; sourceChildren of them get its blocks.
	playerNeighbours = 4
	sourceChildren   = 2
	maxDialling      = 8
	referrals        = 12
	smallBook        = 128
	directoryBook    = 16384
	maxBanned        = 4096
	maxMalformedLog  = 64
)

// room is how many of something a node takes on: usually, and for those in need.
type room struct{ usual, most int }

// Timing.
const (
	tick = 100 * time.Millisecond
	// A neighbour is heard from each heartbeat, and dropped after silence.
	heartbeat = 3 * time.Second
	silence   = 8 * time.Second
	// answerTimeout is how long a peer may keep a caller waiting for its next byte.
	answerTimeout = 4 * time.Second
	// linger keeps a connection that has no lane, in case another follows.
	linger = 3 * time.Second
	// keyOverdue is how far past its cadence a key may be before help is sought.
	keyOverdue = 400 * time.Millisecond
	// stuck is how long a block may be out of reach before help is sought.
	stuck = time.Second
	// Spectators return to an introducer so rarely that it sees one each
	// visitSpacing, however many there are, but each at most every shortestLease.
	visitSpacing  = 4 * time.Second
	shortestLease = 20 * time.Second
	banTime       = 10 * time.Minute
)
