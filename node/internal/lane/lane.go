package lane

import "time"

// The lanes on which the host takes calls.
const (
	// Seat delivers one play, and Presence says that its player is there between plays.
	Seat     = "seat"
	Presence = "presence"
	// Stripe carries a share of a play's blocks, beside its seat lane.
	Stripe = "stripe"
	// Place tells a tournament's player which match a play belongs to.
	Place = "place"
	// Twin is where a host looks for another copy of itself.
	Twin = "twin"
	// Cast feeds a caster, and Talk carries its chat.
	Cast = "cast"
	Talk = "talk"
	// Relay keeps a relay listed, and Member a member of the chat.
	Relay  = "relay"
	Member = "member"
)

// NoStripe is the host's refusal of one.
const NoStripe = "it takes only a few stripes, from the player of a play that has a line"

// Timing.
const (
	// Heartbeat is the longest that either end is silent, so the other can tell a dead line.
	Heartbeat = 1500 * time.Millisecond
	// Patience is how long it takes to tell.
	Patience = 4 * time.Second
	// RedialEvery is the least time between two calls to the host for one purpose.
	RedialEvery = time.Second
	// FirstContact is how long a spectator tries to reach the host at first.
	FirstContact = 30 * time.Second
	// LastWordTime is how long the news of a deletion has to leave a node.
	LastWordTime = 500 * time.Millisecond
	// A member calls the host about every MemberRenewal, and lapses after MemberLease.
	MemberRenewal = 4 * time.Minute
	MemberLease   = 10 * time.Minute
)

// Limits on one message.
const (
	// MaxMessage is its size, besides a block.
	MaxMessage = 64 << 10
	// MaxAges is how many ages of blocks it has, and MaxHaveRanges how many runs in a set of them.
	MaxAges       = 1024
	MaxHaveRanges = 512
	// PieceSize is how much of a block it has on a stripe.
	PieceSize = 4 << 10
	// MaxWants is how many plays a caster asks for in it.
	MaxWants = 512
)

// Limits on what is open at once.
const (
	// MaxLive is the plays of one seat that the host takes while they are recorded, and MaxRepairs
	// those that are delivered besides. More wait in their journals.
	MaxLive    = 64
	MaxRepairs = 8
	// MaxCastLines is the lines of one caster.
	MaxCastLines = 8
	// MaxIdlePlays is a match's finished plays that are served to spectators.
	MaxIdlePlays = 128
)
