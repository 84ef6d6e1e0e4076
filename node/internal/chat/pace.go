package chat

import (
	"crypto/ed25519"
	"maps"
	"time"
)

// The range of slow mode's time between a member's lines.
const (
	MinSlow = 2 * LineGap
	MaxSlow = 10 * time.Minute
)

// A Pace holds members to slow mode. It goes by a member's key, so another name is no way
// round it, and by the lines' own times, so every node finds the same. It is told of lines while the
// chat is not slowed too, since nodes hear of that at different times. The match's cap bounds it.
type Pace struct {
	latest  map[string]pacedLine
	sweptAt time.Duration
}

type pacedLine struct {
	unixMs  int64
	heardAt time.Duration
}

// Wait returns by how much a member's line at unixMs is too soon, in whole seconds, or 0.
func (p *Pace) Wait(key ed25519.PublicKey, unixMs int64, slow time.Duration, now Moment) time.Duration {
	last, spoke := p.latest[string(key)]
	// The second bound holds even if the host's clock has been set back.
	wait := min(slow-time.UnixMilli(unixMs).Sub(time.UnixMilli(last.unixMs)), last.heardAt+slow+maxLead+maxAge-now.Listening)
	if slow == 0 || !spoke || wait <= 0 {
		return 0
	}
	return (wait + time.Second - 1).Truncate(time.Second)
}

// Note counts a line against its sender.
func (p *Pace) Note(key ed25519.PublicKey, unixMs int64, now Moment) {
	if p.latest == nil {
		p.latest = map[string]pacedLine{}
	}
	if now.Listening-p.sweptAt >= time.Minute {
		p.sweptAt = now.Listening
		maps.DeleteFunc(p.latest, func(_ string, l pacedLine) bool { return now.Listening-l.heardAt > MaxSlow+maxLead+maxAge })
	}
	p.latest[string(key)] = pacedLine{unixMs, now.Listening}
}
