package lane

import (
	"time"
)

const (
	// MaxCastLines are open for one caster at once, each with up to maxWants plays.
	MaxCastLines = 8
	MaxWants     = 512
	Member       = "member"
	// A member calls the host about every memberRenewal, and lapses after memberLease.
	MemberRenewal = 4 * time.Minute
	MemberLease   = 10 * time.Minute
)

const Talk = "talk"

const (
	// LastWordTime is how long the news of a deletion has to leave the host.
	LastWordTime = 500 * time.Millisecond
	// RedialEvery is the least time between two calls to the host for one play.
	RedialEvery = time.Second
	// MaxRepairs plays of one seat are delivered at once, besides those being recorded.
	MaxRepairs = 8
	// MaxIdlePlays of a match's finished plays are open for spectators at once.
	MaxIdlePlays = 128
	// FirstContact is how long a spectator tries to reach the host at first.
	FirstContact = 30 * time.Second
	Presence     = "presence"
	Twin         = "twin"
	Cast         = "cast"
	Relay        = "relay"
	Seat         = "seat"
	// Each end speaks at least every seatHeartbeat, so the other can tell a dead line.
	Heartbeat     = 1500 * time.Millisecond
	MaxMessage    = 64 << 10 // a message's size, besides a block
	MaxAges       = 1024
	MaxHaveRanges = 512
)
