package host

import (
	"time"
)

const (
	// maxEverSeats counts seats and casters, the removed ones too.
	maxEverSeats = 1024
	// maxMatchEvents are kept of one match.
	maxMatchEvents = 2000
	// The host takes a sample for its diagnostics every sampleEvery, and keeps keptSamples.
	sampleEvery = 5 * time.Second
	keptSamples = 120
	// maxEvents are kept of one play, besides how it ended.
	maxEvents    = 4000
	ticketRelays = 4
	// The host stops naming a relay after relayAbsence. A relay keeps a round open
	// for relayKeep after it was on the air or asked for.
	relayAbsence = 10 * time.Minute
)
