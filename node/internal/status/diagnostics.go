package status

import (
	"time"
)

// Diagnostics is node.Diagnostics.
type Diagnostics struct {
	Samples []MatchSample
	Seats   []SeatDiagnostics
}

// MatchSample is node.MatchSample.
type MatchSample struct {
	Time          time.Time
	Audience      int
	BytesReceived uint64
	BytesSent     uint64
	MissingUplink int
}

// SeatDiagnostics is node.SeatDiagnostics.
type SeatDiagnostics struct {
	Seat    string
	Samples []SeatSample
}

// SeatSample is node.SeatSample.
type SeatSample struct {
	Time               time.Time
	Gaps               *uint64
	RoundTripSeconds   *float64
	ClockOffsetSeconds *float64
	Path               string
	SeatCounts
}

// SeatCounts is node.SeatCounts.
type SeatCounts struct {
	ResendsAsked    uint64
	ResendsAnswered uint64
	ResendsFailed   uint64
	Duplicates      uint64
}
