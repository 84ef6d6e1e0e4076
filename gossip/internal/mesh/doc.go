// Package mesh finds a node's neighbours in one channel, and takes in those that call: whom to
// dial and whom to drop, when to visit an introducer, and how to reach a peer that cannot be
// dialled. It does not know what neighbours exchange.
package mesh

import (
	"time"

	"github.com/delaycast/delaycast/gossip/internal/neighbour"
)

// The shape of the mesh.
const (
	// A spectator dials wantDialled neighbours and is dialled by as many on
	// average. It dials extraDialled more while they are failing it.
	wantDialled  = 3
	extraDialled = 2
	// playerNeighbours get a player's keys.
	playerNeighbours = 4
	// The host has hostPlaces, and strongPlaces more for spectators with much uplink.
	hostPlaces    = 6
	strongPlaces  = 3
	maxDialling   = 8
	referrals     = 12
	smallBook     = 128
	directoryBook = 16384
)

// Timing.
const (
	// dialGrace is how long a dial counts as a neighbour. Most peers cannot be
	// dialled, so after that another is tried beside it.
	dialGrace = 400 * time.Millisecond
	// trialTime is how long a peer that nobody has dialled before is tried.
	trialTime = 3 * dialGrace
	// A channel that dials a stranger keeps the others from that for strangerTurn. They wait up to strangerWait.
	strangerTurn = 2 * dialGrace
	strangerWait = 2 * time.Second
	// roomyLife is how often a node whose blocks are slow asks who has uplink to spare.
	roomyLife = 5 * time.Second
	// neighbourLease is how long a peer is vouched for after it was last heard.
	neighbourLease = 2 * neighbour.Silence
	// Spectators return to an introducer so rarely that it sees one each
	// visitSpacing, however many there are, but each at most every shortestLease.
	visitSpacing  = 4 * time.Second
	shortestLease = 20 * time.Second
)
