package ticket

import "time"

// The ranges of the settings.
const (
	minDelay, maxDelay = time.Second, 6 * time.Hour
	minGrace, maxGrace = time.Second, 24 * time.Hour
	minCasterDelay     = 100 * time.Millisecond
)

// The defaults. That of the lead and of the casters' delay is half the delay, up to a limit.
const (
	defaultDelay          = 3 * time.Minute
	defaultInterval       = time.Second
	defaultGrace          = 2 * time.Minute
	maxDefaultLead        = 30 * time.Second
	maxDefaultCasterDelay = 30 * time.Second
)

// The most that one match can have.
const (
	MaxSeats   = 256
	maxCasters = 32
	MaxPlays   = 10_000
	MaxVoids   = 256
	// MaxRelays are in its log. Its tickets name only the first few.
	MaxRelays = 256
)

// MaxMatches is the most that one tournament can have.
const MaxMatches = 4096

// The limits of a match's billing, in characters and in games.
const (
	maxTitle  = 100
	maxScore  = 32
	maxBestOf = 999
)

// MaxGameID is the length of a play's name for its game, in bytes.
const MaxGameID = 256
