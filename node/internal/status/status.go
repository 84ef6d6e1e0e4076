package status

import (
	"time"

	"github.com/delaycast/delaycast/gossip"
)

// Node is node.Status.
type Node struct {
	Role          string
	Addrs         []string
	Matches       []Match
	Traffic       gossip.Stats
	Tournaments   []Match
	Following     *Following
	BehindSeconds float64
}

// Following is node.Following.
type Following struct {
	Match       string
	Seat        string
	ChosenMatch string
	ChosenSeat  string
}

// Match is node.MatchStatus.
type Match struct {
	Name               string
	DelaySeconds       float64
	CasterDelaySeconds float64
	Seats              []string
	Roster             []Member
	Viewers            []Progress
	Closed             bool
	Deleted            bool
	Audience           int
	Problem            string
	Rounds             []Round
	Owed               int
	Assets             *Assets
	Chat               *Chat
	Tournament, Title  string
	BestOf             int
	Score, Headline    string
	Presence           []Presence
	Next               string
	ID                 string
	MissingUplink      int
}

// Presence is node.Presence.
type Presence struct {
	Kind             MemberKind
	Name             string
	Connected, Ready bool
}

// Assets is node.AssetStatus.
type Assets struct {
	Count  int
	Whole  int
	Failed int
	Size   int64
	Held   int64
}

// HostProblem words a [Match]'s problem when the host is out of touch.
func HostProblem(err error) string { return "out of touch with the host: " + err.Error() }

// A RoundState is how far a round has come, for spectators.
type RoundState string

// The states of a round.
const (
	Countdown  RoundState = "countdown"
	OnAir      RoundState = "on air"
	Whole      RoundState = "whole"
	Incomplete RoundState = "incomplete"
	Void       RoundState = "void"
	Unsent     RoundState = "unsent"
)

// Round is node.Round.
type Round struct {
	Seat      string
	Number    int
	State     RoundState
	Airs      time.Time
	Problem   string
	Recording *Recording
	Plays     []RoundPlay
}

// RoundPlay is node.RoundPlay.
type RoundPlay struct {
	Seat      string
	Followed  bool
	Diverged  string
	Recording *Recording
}

// Recording is node.Recording.
type Recording struct {
	Sealed        uint64
	Spread        uint64
	Released      uint64
	AiredSeconds  float64
	Missing       string
	RepairSeconds *float64
	Paused        bool
	Resent        uint64
	Connected     bool
	Ended         bool
	Confirmed     bool
	CutShort      string
}

// A Phase is what a viewer is doing.
type Phase string

// The phases of a viewer.
const (
	Waiting    Phase = "waiting"
	Counting   Phase = "countdown"
	CatchingUp Phase = "catching up"
	Playing    Phase = "playing"
	Paused     Phase = "paused"
	Stalled    Phase = "stalled"
	Finished   Phase = "finished"
)

// Progress is node.Progress.
type Progress struct {
	Seat            string
	Round           int
	Phase           Phase
	Reason          string
	AirsInSeconds   float64
	PositionSeconds float64
	ReleasedSeconds float64
	Bytes           uint64
	File            string
	Skipped         bool
	Details         map[string]string
}

// Asset is node.Asset.
type Asset struct {
	Name    string
	Size    int64
	Hash    string
	Held    int64
	Path    string
	Problem string
}

// Chat is node.ChatStatus.
type Chat struct {
	Name    string
	Muted   bool
	Typing  []string
	Heard   uint64
	Refused uint64
	Missed  uint64
	Latest  uint64

	SlowSeconds float64
	Closed      bool
}

// A MemberKind is what a [Member] is in a match for. Later versions may add others.
type MemberKind string

// The kinds of member.
const (
	SeatMember   MemberKind = "seat"
	CasterMember MemberKind = "caster"
	RelayMember  MemberKind = "relay"
	ChatMember   MemberKind = "chat"
)

// Member is node.Member.
type Member struct {
	Kind  MemberKind
	Name  string
	Left  bool
	Muted bool
	Since time.Time
}

// Event is node.MatchEvent.
type Event struct {
	Number uint64
	Time   time.Time
	Kind   string
	Public bool
	Name   string
	Round  int
	Text   string
}
