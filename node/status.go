package node

import (
	"time"

	"github.com/delaycast/delaycast/gossip"
)

// Status is what a node is doing. A spectator's holds only what has been released.
// It is made to be encoded as JSON.
type Status struct {
	// Role is "host", "player", "spectator", "caster" or "relay".
	Role    string        `json:"role"`
	Addrs   []string      `json:"addrs"`
	Matches []MatchStatus `json:"matches"`
	Traffic gossip.Stats  `json:"traffic"`
}

// MatchStatus is one match as a node sees it.
type MatchStatus struct {
	Name         string  `json:"name"`
	DelaySeconds float64 `json:"delay_seconds"`
	// CasterDelaySeconds is set on the host of a match with casters, and on a caster.
	CasterDelaySeconds float64 `json:"caster_delay_seconds,omitempty"`
	// Seats includes those that have been removed and have rounds to watch.
	Seats []string `json:"seats"`
	// Roster is what the match log says of the members. A player has none.
	Roster []Member `json:"roster,omitempty"`
	// Viewers is set on a spectator or a caster: one for each viewer that is open.
	Viewers []Progress `json:"viewers,omitempty"`
	// Closed says that no new round will start. Spectators learn it once every round
	// is off the air.
	Closed bool `json:"closed"`
	// Deleted says that nothing more of the match can be had. Closed is then set too.
	Deleted bool `json:"deleted,omitempty"`
	// Audience is an estimate of how many are watching.
	Audience int `json:"audience"`
	// Problem is why the host cannot be reached or, on the host, why it cannot save, or that
	// another copy of it is running.
	Problem string  `json:"problem,omitempty"`
	Rounds  []Round `json:"rounds"`
	// Owed is how many journals of earlier recordings a player has yet to deliver.
	Owed int `json:"owed,omitempty"`
	// Assets is set on a spectator, if the match has any.
	Assets *AssetStatus `json:"assets,omitempty"`
	// Chat is set on every node but a player.
	Chat *ChatStatus `json:"chat,omitempty"`
}

// AssetStatus sums up a match's assets.
type AssetStatus struct {
	Count int `json:"count"`
	// Whole are in the cache, and Failed cannot be had.
	Whole  int `json:"whole"`
	Failed int `json:"failed"`
	// Size is their bytes in all, of which Held are in the cache.
	Size int64 `json:"size"`
	Held int64 `json:"held"`
}

func hostProblem(err error) string { return "out of touch with the host: " + err.Error() }

// A RoundState is how far a round has come, for spectators.
type RoundState string

// The states of a round.
const (
	// Countdown is a round that has begun and whose first key is not out.
	Countdown RoundState = "countdown"
	// OnAir is a round whose keys are coming out.
	OnAir RoundState = "on air"
	// Whole is a round whose last key is out, with nothing missing.
	Whole RoundState = "whole"
	// Incomplete is a round that is off the air, cut short or with a hole. It can
	// still become whole if its player comes back.
	Incomplete RoundState = "incomplete"
)

// A Round is one seat's nth play or, in a same-game match, all the plays of one game.
type Round struct {
	Seat string `json:"seat"`
	// Number counts from 1. On a player it is 0 until the host has answered.
	Number int        `json:"number"`
	State  RoundState `json:"state"`
	// Airs is when its first key is due, by this node's wall clock.
	Airs time.Time `json:"airs"`
	// Problem says what is missing from an incomplete round.
	Problem string `json:"problem,omitempty"`
	// Recording is set on the player and the host only.
	Recording *Recording `json:"recording,omitempty"`
	// Plays is set on the host of a same-game match. Seat is then empty, and
	// Recording is that of the play being followed.
	Plays []RoundPlay `json:"plays,omitempty"`
}

// A RoundPlay is one seat's part in a round of a same-game match.
type RoundPlay struct {
	Seat     string `json:"seat"`
	Followed bool   `json:"followed"`
	// Diverged says where its copy parts from the round's; empty if it does not.
	Diverged  string     `json:"diverged,omitempty"`
	Recording *Recording `json:"recording,omitempty"`
}

// Recording is the present of a play, which spectators must not see.
type Recording struct {
	// Sealed is the highest block known to exist, Spread the highest that
	// spectators may hold, and Released the highest that they can read.
	Sealed   uint64 `json:"sealed"`
	Spread   uint64 `json:"spread"`
	Released uint64 `json:"released"`
	// Missing lists the sealed blocks that the host lacks, as in "4-9, 12".
	Missing string `json:"missing,omitempty"`
	// RepairSeconds is set on the host while blocks are missing or the player is out
	// of touch: how long until spectators would stall. It is negative once they do. In a
	// same-game round it is set only if no other seat can take over.
	RepairSeconds *float64 `json:"repair_seconds,omitempty"`
	// Paused says that a pause is being held.
	Paused bool `json:"paused,omitempty"`
	// Resent counts the blocks that the host had to ask for.
	Resent uint64 `json:"resent"`
	// Connected says that the player and the host are in touch about this play.
	Connected bool `json:"connected"`
	// Ended says that the last block has been sealed.
	Ended bool `json:"ended"`
	// Confirmed says that the host has every block, on its disk.
	Confirmed bool `json:"confirmed"`
}

// A Phase is what a [Viewer] is doing.
type Phase string

// The phases of a viewer.
const (
	// Waiting is for a round that has not begun.
	Waiting Phase = "waiting"
	// Counting is down to the round's first key.
	Counting Phase = "countdown"
	// CatchingUp is with what has been released already.
	CatchingUp Phase = "catching up"
	// Playing is at the game's pace.
	Playing Phase = "playing"
	// Paused is a game that stands still, while its source is known to be there.
	Paused Phase = "paused"
	// Stalled is for a block or a key that is overdue.
	Stalled Phase = "stalled"
	// Finished is after the last record, or an error.
	Finished Phase = "finished"
)

// Progress is where a [Viewer] is. It holds only what has been released.
type Progress struct {
	Seat  string `json:"seat"`
	Round int    `json:"round"`
	Phase Phase  `json:"phase"`
	// Reason explains Waiting, Paused and Stalled, as a sentence without its full stop.
	Reason string `json:"reason,omitempty"`
	// AirsInSeconds is what is left of the countdown.
	AirsInSeconds float64 `json:"airs_in_seconds"`
	// PositionSeconds is the play time of the last record put out, and
	// ReleasedSeconds that of the newest key.
	PositionSeconds float64 `json:"position_seconds"`
	ReleasedSeconds float64 `json:"released_seconds"`
	// Bytes is how many have been put out, without rewrites.
	Bytes uint64 `json:"bytes"`
	// File is a relative path for the round that is safe on any system, such as
	// "alice/002-Game.slp". It ends in the game's own name from the first record on.
	File string `json:"file"`
}

// A Report is an archive's account of its round, for settling a dispute.
type Report struct {
	Match string `json:"match"`
	// Host is the key that signed the archive, in hexadecimal.
	Host         string       `json:"host"`
	DelaySeconds float64      `json:"delay_seconds"`
	Round        int          `json:"round"`
	Plays        []PlayReport `json:"plays"`
	// Bytes and SHA256 describe what [Archive.Export] writes.
	Bytes  uint64 `json:"bytes"`
	SHA256 string `json:"sha256"`
	// Problem says what is missing; it is empty if the round is whole.
	Problem string `json:"problem,omitempty"`
}

// A PlayReport is one seat's part in a [Report].
type PlayReport struct {
	Seat string `json:"seat"`
	// SeatKey signed every block. It and Play, the play's id, are in hexadecimal.
	SeatKey string `json:"seat_key"`
	Play    string `json:"play"`
	// Started is by the player's clock.
	Started time.Time `json:"started"`
	Seconds float64   `json:"seconds"`
	// Blocks lists those in the archive, as in "1-310".
	Blocks string  `json:"blocks"`
	Events []Event `json:"events"`
	// Diverged says where the seat's copy parts from the round's; empty if it does not.
	Diverged string `json:"diverged,omitempty"`
}

// An Event is something that the host saw happen to a play.
type Event struct {
	// Time is by the host's clock.
	Time time.Time `json:"time"`
	// Kind is "opened", "outage", "resend", "release", "restart", "confirmed",
	// "cut" or "conflict". Later versions may add others.
	Kind string `json:"kind"`
	// Blocks lists the blocks concerned, as in "4-9".
	Blocks string `json:"blocks,omitempty"`
	// Seconds is an outage's length, or the least age of a block at its release.
	Seconds float64 `json:"seconds,omitempty"`
	// Text says all of it in words.
	Text string `json:"text"`
}
