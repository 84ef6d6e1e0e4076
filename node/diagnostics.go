package node

import (
	"time"

	"github.com/delaycast/delaycast/node/internal/status"
)

// Diagnostics returns the samples of the match and of each of its seats.
func (m *Match) Diagnostics() Diagnostics {
	d := m.match.Diagnostics()
	return Diagnostics{
		each(d.Samples, func(s status.MatchSample) MatchSample { return MatchSample(s) }),
		each(d.Seats, func(s status.SeatDiagnostics) SeatDiagnostics {
			return SeatDiagnostics{s.Seat, each(s.Samples, seatSampleOf)}
		}),
	}
}

func seatSampleOf(s status.SeatSample) SeatSample {
	return SeatSample{s.Time, s.Gaps, s.RoundTripSeconds, s.ClockOffsetSeconds, s.Path, SeatCounts(s.SeatCounts)}
}

// Diagnostics are the host's samples of a match: one every five seconds, for ten
// minutes, oldest first. They are kept in memory only, apart from the replay, and
// tell the game's present. The node's own counters are in [Status.Traffic].
type Diagnostics struct {
	Samples []MatchSample     `json:"samples"`
	Seats   []SeatDiagnostics `json:"seats"`
}

// A MatchSample is a match at one moment. Its bytes are of blocks, since the host started.
type MatchSample struct {
	Time          time.Time `json:"time"`
	Audience      int       `json:"audience"`
	BytesReceived uint64    `json:"bytes_received"`
	BytesSent     uint64    `json:"bytes_sent"`
	// MissingUplink is as in [MatchStatus].
	MissingUplink int `json:"missing_uplink_bytes_per_second"`
}

// SeatDiagnostics are one seat's samples.
type SeatDiagnostics struct {
	Seat    string       `json:"seat"`
	Samples []SeatSample `json:"samples"`
}

// A SeatSample is a seat at one moment. What could not be measured then is nil or
// empty, never zero.
type SeatSample struct {
	Time time.Time `json:"time"`
	// Gaps is how many blocks the host knows of and lacks. It is nil if the seat has
	// no play to deliver, or is out of touch, so that the host cannot know.
	Gaps             *uint64  `json:"gaps"`
	RoundTripSeconds *float64 `json:"round_trip_seconds"`
	// ClockOffsetSeconds is the player's wall clock minus the host's.
	ClockOffsetSeconds *float64 `json:"clock_offset_seconds"`
	// Path is the multiaddr at which the host sees the player.
	Path string `json:"path,omitempty"`
	SeatCounts
}

// SeatCounts are of a seat's blocks, since the host started.
type SeatCounts struct {
	ResendsAsked    uint64 `json:"resends_asked"`
	ResendsAnswered uint64 `json:"resends_answered"`
	// ResendsFailed had to be asked for again, or were outstanding when the line broke.
	ResendsFailed uint64 `json:"resends_failed"`
	// Duplicates came when the host had them already.
	Duplicates uint64 `json:"duplicates"`
}
