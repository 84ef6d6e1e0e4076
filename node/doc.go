// Package node holds delaycast's roles: the API that a game or a tournament embeds.
//
// A [Host] runs matches and hands out each [Ticket]. A [Player] opens a [Recorder]
// for each play and writes the game's replay to it. A [Spectator] opens a [Viewer]
// and reads the same bytes, one delay later; with a caster's ticket, sooner. A [Relay]
// helps to carry them.
//
// [OpenArchive] reads what the host keeps of a finished round.
package node

import "time"

// The limits that package blocks does not set.
const (
	minDelay        = time.Second
	maxDelay        = 6 * time.Hour
	defaultDelay    = 3 * time.Minute
	maxDefaultLead  = 30 * time.Second
	defaultInterval = time.Second
	minGrace        = time.Second
	maxGrace        = 24 * time.Hour
	defaultGrace    = 2 * time.Minute

	maxDefaultCasterDelay = 30 * time.Second
	minCasterDelay        = 100 * time.Millisecond

	maxSeats   = 256
	maxCasters = 32
	// maxEverSeats counts seats and casters, the removed ones too.
	maxEverSeats = 1024
	// maxMatchEvents are kept of one match.
	maxMatchEvents = 2000
	// The host takes a sample for its diagnostics every sampleEvery, and keeps keptSamples.
	sampleEvery = 5 * time.Second
	keptSamples = 120
	maxPlays    = 10_000 // in one match
	// maxRepairs plays of one seat are delivered at once, besides those being recorded.
	maxRepairs = 8
	// maxEvents are kept of one play, besides how it ended.
	maxEvents = 4000
	// maxIdlePlays of a match's finished plays are open for spectators at once.
	maxIdlePlays = 128

	// A folder's journals, and apart from them its cached plays, are kept for at
	// most keepTime and up to keepBytes.
	keepTime  = 7 * 24 * time.Hour
	keepBytes = 1 << 30

	// maxRelays are in a match's log, and the first ticketRelays of them in its tickets.
	maxRelays    = 256
	ticketRelays = 4
	// The host stops naming a relay after relayAbsence. A relay keeps a round open
	// for relayKeep after it was on the air or asked for.
	relayAbsence = 10 * time.Minute
	relayKeep    = 30 * time.Minute
	// maxManifest is several times what maxEvents can fill.
	maxManifest = 1 << 20

	hostPort  = 7347
	relayPort = 7348
	// firstContact is how long a spectator tries to reach the host at first.
	firstContact = 30 * time.Second
)

// The lanes to the host: a caster is fed, a relay enlists, a player says that it is
// there and delivers a play, and another copy of the host makes itself known.
const (
	lanePresence = "presence"
	laneTwin     = "twin"
	laneCast     = "cast"
	laneRelay    = "relay"
	laneSeat     = "seat"
	// Each end speaks at least every seatHeartbeat, so the other can tell a dead line.
	seatHeartbeat = 1500 * time.Millisecond
	maxSeatExtra  = 64 << 10 // a message's size, besides a block
	maxAges       = 1024
	maxHaveRanges = 512
)
