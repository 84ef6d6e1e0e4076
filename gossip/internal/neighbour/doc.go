// Package neighbour is the peers with which a node keeps a mesh lane in one channel, and the
// exchange of news with each. It does not know how they are found, nor what the news means:
// each subject is a [Conversation]. Those who use the neighbours say here when they need more.
package neighbour

import (
	"errors"
	"time"
)

// Timing that all who deal with neighbours share.
const (
	// Tick is how often something that is under way is looked at, SlowTick how often
	// something that is at rest, and Asleep how often when only an event can bring work.
	Tick     = 100 * time.Millisecond
	SlowTick = 5 * Tick
	Asleep   = time.Hour
	// A neighbour is heard from each Heartbeat, and dropped after Silence.
	Heartbeat = 3 * time.Second
	Silence   = 8 * time.Second
	// Stuck is how long a block may be out of reach before help is sought, and how long
	// one call for help lasts.
	Stuck = time.Second
	// StarveMemory is how long the extra neighbours are kept after trouble.
	StarveMemory = 5 * time.Second
)

// What a neighbour may cost us. An honest one sends a few messages for each block
// of each play.
const (
	newsPerSecond = 200
	newsBurst     = 2000
	requestCost   = 4
	maxTransfers  = 4
	// chatCost lets a page send 40 messages of chat a second, which is three times the chat's own limit.
	chatCost = 5
)

// Room is how many of something a node takes on: usually, and for those in need.
type Room struct{ Usual, Most int }

// ErrFlood is the offence of a peer that sends too much.
var ErrFlood = errors.New("a flood of messages")
