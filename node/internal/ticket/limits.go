package ticket

import (
	"time"
)

const (
	MinDelay              = time.Second
	maxDelay              = 6 * time.Hour
	defaultDelay          = 3 * time.Minute
	maxDefaultLead        = 30 * time.Second
	defaultInterval       = time.Second
	minGrace              = time.Second
	maxGrace              = 24 * time.Hour
	defaultGrace          = 2 * time.Minute
	maxDefaultCasterDelay = 30 * time.Second
	minCasterDelay        = 100 * time.Millisecond
	MaxSeats              = 256
	maxCasters            = 32
	MaxPlays              = 10_000 // in one match
	// MaxRelays are in a match's log, and the first ticketRelays of them in its tickets.
	MaxRelays = 256
	MaxGameID = 256
)
