package view

import (
	"log/slog"
	"strings"
	"time"

	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Match is what playback knows of a match, and of the node that has joined it.
type Match struct {
	Terms     ticket.Terms
	Programme *programme.Programme
	Logger    *slog.Logger
	// Uptime is the monotonic clock. HostTime is the host's wall clock, which only countdowns
	// and guesses go by.
	Uptime   func() time.Duration
	HostTime func() time.Time
	// Contact returns why the host is out of touch, or nil.
	Contact func() error
	// HearsPlayers says that players can feed this node while the host is gone.
	HearsPlayers bool
	// StoreError words a [SupplyState]'s error for the user.
	StoreError func(error) error
	// Behind is the spectator's own delay, which the programme's Shown has too.
	Behind time.Duration
}

// A Pick is what to watch. It is node.Pick, field for field.
type Pick struct {
	Match        string
	Seat         string
	Round        int
	FromKeyframe bool
	From         time.Duration
	Speed        float64
}

// target returns the position whose keyframe the round is read from; 0 is its start.
func (p Pick) target() time.Duration {
	if p.FromKeyframe {
		return Live
	}
	return p.From
}

// Resolve fills in the seat and the round that a user's pick means.
func (m *Match) Resolve(pick Pick) (Pick, error) {
	seats := m.Programme.Seats()
	seat, ok := names.Find(strings.TrimSpace(pick.Seat), seats)
	switch {
	case m.Terms.SameGame:
		seat, pick.FromKeyframe = "", false
	case pick.Seat == "" && len(seats) == 1:
		seat = seats[0]
	case pick.Seat == "":
		return Pick{}, fault.Invalid("the match has %d seats: choose one of %s", len(seats), strings.Join(seats, ", "))
	case !ok:
		return Pick{}, ticket.UnknownSeat(pick.Seat, seats)
	}
	if pick.Round < 0 || pick.Round > ticket.MaxPlays {
		return Pick{}, fault.Invalid("there can be no round %d: choose from 1 to %d", pick.Round, ticket.MaxPlays)
	}
	if err := checkSeek(pick.From, pick.Speed); err != nil {
		return Pick{}, err
	}
	if pick.FromKeyframe && pick.From != 0 {
		return Pick{}, fault.Invalid("a viewer starts in one place: choose either the newest keyframe or a position")
	}
	if pick.Seat = seat; pick.Round == 0 {
		pick.Round = m.Programme.Shown().Current(seat)
	}
	return pick, nil
}

// untilAirs returns how long it is until a play's first key, by the host's clock.
func (m *Match) untilAirs(l programme.Listing) time.Duration {
	return time.UnixMilli(l.AirsUnixMs).Sub(m.HostTime())
}

// keyPatience is how long after one key the next is overdue.
func (m *Match) keyPatience() time.Duration { return m.Terms.Interval + time.Second }
