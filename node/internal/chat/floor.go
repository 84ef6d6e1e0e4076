package chat

import (
	"errors"
	"maps"
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/delaycast/delaycast/node/internal/chatpb"
)

const (
	// LineGap is the least time between a member's lines, and TypingGap between its
	// notices of typing. A notice holds for TypingTime.
	LineGap    = time.Second
	TypingGap  = 3 * time.Second
	TypingTime = 5 * time.Second

	// A message is live from maxLead before its time until maxAge after it.
	maxLead = 5 * time.Second
	maxAge  = 10 * time.Second
	// MemberBurst lines of one member may come at once, when the network has held them up.
	MemberBurst = 4
	maxSlots    = 48

	// The match's cap, in units of unit bytes. The lower half of the burst is kept for
	// members who have rested for rest after each unit, so it takes a hundred to use it up.
	unit           = 512
	unitsPerSecond = 10
	unitBurst      = 60
	rest           = 10 * time.Second
	// Notices of typing have a cap of their own, so they never crowd a line out.
	typingPerSecond = 3
	typingBurst     = 10
)

// Why a message is not admitted.
var (
	ErrUntimely = errors.New("the message is not live")
	ErrTooFast  = errors.New("that is more than one line a second: wait a moment, and say it again")
	errBusy     = errors.New("the chat is at its limit for the match: wait ten seconds, and say it again")
)

// A Floor decides who may speak on one channel. It remembers only the members that it
// has admitted within the last minute, and its caps bound those.
type Floor struct {
	lines, typing *rate.Limiter
	speakers      map[string]*speaker
	sweptAt       time.Duration
}

type speaker struct {
	// slots are those that its live messages have taken. They go by the message's own
	// time, so every node finds the same, in whatever order the messages come.
	slots       []slot
	arrivals    *rate.Limiter
	restedAt    time.Duration
	typingUntil time.Duration
	lineMs      int64 // the time of its latest line
	forgetAt    time.Duration
}

type slot struct {
	typing bool
	number int64
}

// NewFloor returns a floor on which nobody has spoken.
func NewFloor() *Floor {
	return &Floor{
		lines: rate.NewLimiter(unitsPerSecond, unitBurst), typing: rate.NewLimiter(typingPerSecond, typingBurst),
		speakers: map[string]*speaker{},
	}
}

// A Moment is the present by two clocks.
type Moment struct {
	// Host is the host's wall clock, which messages are stamped by.
	Host time.Time
	// Listening is how long this node has been in the chat, by its monotonic clock.
	Listening time.Duration
}

// Admit counts a message of size bytes against its sender and the match, or says why not.
func (f *Floor) Admit(m *chatpb.Said, size int, now Moment) error {
	if host := now.Host.UnixMilli(); m.UnixMs > host+maxLead.Milliseconds() || m.UnixMs < host-min(maxAge, now.Listening).Milliseconds() {
		return ErrUntimely
	}
	f.sweep(now.Listening)
	s := f.speakers[m.From]
	if s == nil {
		s = &speaker{arrivals: rate.NewLimiter(rate.Every(LineGap), MemberBurst)}
	}
	taken, at := slot{m.Typing, m.UnixMs / LineGap.Milliseconds()}, time.Unix(0, 0).Add(now.Listening)
	if m.Typing {
		taken.number = m.UnixMs / TypingGap.Milliseconds()
	}
	cost := (size + unit - 1) / unit
	switch {
	case slices.Contains(s.slots, taken), !m.Typing && s.arrivals.TokensAt(at) < 1:
		return ErrTooFast
	case m.Typing:
		if !f.typing.AllowN(at, cost) {
			return errBusy
		}
		if m.UnixMs > s.lineMs { // or the line has overtaken it
			s.typingUntil = now.Listening + TypingTime
		}
	case now.Listening < s.restedAt && f.lines.TokensAt(at) < float64(unitBurst/2+cost), !f.lines.AllowN(at, cost):
		return errBusy
	default:
		s.arrivals.AllowN(at, 1)
		s.restedAt, s.typingUntil, s.lineMs = now.Listening+time.Duration(cost)*rest, 0, m.UnixMs
	}
	// A slot is live for 15 s, in which time fewer than maxSlots later ones can be taken.
	s.slots = append(s.slots[max(len(s.slots)+1-maxSlots, 0):], taken)
	s.forgetAt = max(s.restedAt, now.Listening+2*(maxLead+maxAge))
	f.speakers[m.From] = s
	return nil
}

func (f *Floor) sweep(now time.Duration) {
	if now-f.sweptAt >= rest {
		f.sweptAt = now
		maps.DeleteFunc(f.speakers, func(_ string, s *speaker) bool { return now > s.forgetAt })
	}
}

// Typing returns who is typing, in order of name.
func (f *Floor) Typing(now Moment) []string {
	var typing []string
	for name, s := range f.speakers {
		if now.Listening < s.typingUntil {
			typing = append(typing, name)
		}
	}
	slices.Sort(typing)
	return typing
}
