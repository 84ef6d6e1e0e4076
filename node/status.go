package node

import (
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Status is what a node is doing. A spectator's holds only what has been released.
// It is made to be encoded as JSON.
type Status struct {
	// Role is "host", "player", "spectator", "caster", "relay" or "front".
	Role    string        `json:"role"`
	Addrs   []string      `json:"addrs"`
	Matches []MatchStatus `json:"matches"`
	Traffic gossip.Stats  `json:"traffic"`
	// Tournaments have the shape of matches, with their players as seats. Their own matches are
	// among Matches. Only a player's has rounds: its plays that are in no match, or not yet.
	Tournaments []MatchStatus `json:"tournaments,omitempty"`
	// Following is set on a spectator or a caster.
	Following *Following `json:"following,omitempty"`
	// BehindSeconds is their [Config.Behind].
	BehindSeconds float64 `json:"behind_seconds,omitempty"`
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
	// Problem is why the host cannot be reached or, on the host, why it cannot save, that
	// another copy of it is running, or that a front is down.
	Problem string  `json:"problem,omitempty"`
	Rounds  []Round `json:"rounds"`
	// Owed is how many journals of earlier recordings a player has yet to deliver.
	Owed int `json:"owed,omitempty"`
	// Assets is set on a spectator, if the match has any.
	Assets *AssetStatus `json:"assets,omitempty"`
	// Chat is set on every node but a player.
	Chat *ChatStatus `json:"chat,omitempty"`

	// Tournament names the one that the match is of.
	Tournament string `json:"tournament,omitempty"`
	Title      string `json:"title,omitempty"`
	BestOf     int    `json:"best_of,omitempty"`
	// Score is as in "1-0". A spectator's is as old as what it can watch.
	Score string `json:"score,omitempty"`
	// Headline is as in "Semi-final: Ann v Bob, game 2, 1-0", and so tells a latecomer results.
	Headline string `json:"headline,omitempty"`
	// Presence is set on the host: one for each seat and caster that has a ticket.
	Presence []Presence `json:"presence,omitempty"`
	// Next is set on a tournament's player: the match that a game would go to if it began now.
	Next string `json:"next,omitempty"`
	// ID is set in a spectator's list of a tournament's matches. It tells one from a deleted one of the same name.
	ID string `json:"id,omitempty"`
	// MissingUplink is set on the host: the bytes a second that it and its relays send because the audience
	// lacks the uplink. It is measured every five seconds, and is 0 while only a block now and then is late.
	MissingUplink int `json:"missing_uplink_bytes_per_second,omitempty"`
}

// Presence says whether a seat's recorder, or a caster, is there.
type Presence struct {
	Kind      MemberKind `json:"kind"`
	Name      string     `json:"name"`
	Connected bool       `json:"connected"`
	// Ready is connected, and not in the middle of a game.
	Ready bool `json:"ready"`
}

// A Member is one entry of a match's roster. Everybody else is only counted, in
// [MatchStatus.Audience]. Whether a seat is connected is a passing state and a
// spoiler, so it is not here.
type Member struct {
	Kind  MemberKind `json:"kind"`
	Name  string     `json:"name"`
	Left  bool       `json:"left"`
	Muted bool       `json:"muted"`
	// Since is when that last changed, by the host's clock.
	Since time.Time `json:"since"`
}

// A MemberKind is what a [Member] is in a match for. Later versions may add others.
type MemberKind = status.MemberKind

// The kinds of member.
const (
	SeatMember   = status.SeatMember
	CasterMember = status.CasterMember
	RelayMember  = status.RelayMember
	ChatMember   = status.ChatMember
)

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

// A RoundState is how far a round has come, for spectators.
type RoundState = status.RoundState

// The states of a round.
const (
	// Countdown is a round that has begun and whose first key is not out.
	Countdown = status.Countdown
	// OnAir is a round whose keys are coming out.
	OnAir = status.OnAir
	// Whole is a round whose last key is out, with nothing missing.
	Whole = status.Whole
	// Incomplete is a round that is off the air, cut short or with a hole. It can
	// still become whole if its player comes back.
	Incomplete = status.Incomplete
	// Void is a round that the organiser has struck out. A spectator's status leaves it out,
	// and only [Spectator.Changes] tells of it.
	Void = status.Void
	// Unsent is a play that stays on its player's machine: see [UnsentPlays].
	Unsent = status.Unsent
)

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
	// AiredSeconds is set on the host: how much of the play spectators can read, up to its first gap.
	AiredSeconds float64 `json:"aired_seconds,omitempty"`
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
	// CutShort is set on the host: why the play will air without its end. It is taken back if the player returns.
	CutShort string `json:"cut_short,omitempty"`
}

// The literals below name no fields, so that the compiler notices one that is added.

func statusOf(s status.Node) Status {
	return Status{s.Role, s.Addrs, each(s.Matches, matchStatusOf), s.Traffic, each(s.Tournaments, matchStatusOf), (*Following)(s.Following), s.BehindSeconds}
}

func matchStatusOf(m status.Match) MatchStatus {
	return MatchStatus{
		m.Name, m.DelaySeconds, m.CasterDelaySeconds, m.Seats,
		each(m.Roster, func(who status.Member) Member { return Member(who) }),
		each(m.Viewers, func(p status.Progress) Progress { return Progress(p) }),
		m.Closed, m.Deleted, m.Audience, m.Problem, each(m.Rounds, roundOf), m.Owed, (*AssetStatus)(m.Assets), (*ChatStatus)(m.Chat),
		m.Tournament, m.Title, m.BestOf, m.Score, m.Headline, each(m.Presence, func(p status.Presence) Presence { return Presence(p) }), m.Next, m.ID,
		m.MissingUplink,
	}
}

func roundOf(r status.Round) Round {
	plays := each(r.Plays, func(p status.RoundPlay) RoundPlay {
		return RoundPlay{p.Seat, p.Followed, p.Diverged, (*Recording)(p.Recording)}
	})
	return Round{r.Seat, r.Number, r.State, r.Airs, r.Problem, (*Recording)(r.Recording), plays}
}

// each converts a list. One that is nil stays so, as JSON tells that from an empty one.
func each[From, To any](list []From, convert func(From) To) []To {
	if list == nil {
		return nil
	}
	converted := make([]To, len(list))
	for i, item := range list {
		converted[i] = convert(item)
	}
	return converted
}
