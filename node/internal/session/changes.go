package session

import (
	"context"
	"encoding/hex"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Changed returns a channel that is closed when the programme changes, or a round goes on the air.
func (s *Session) Changed() <-chan struct{} { return s.changed.Next() }

// Announce tells of a change that the programme knows nothing of.
func (s *Session) Announce() { s.changed.Raise() }

func (s *Session) tellOfChanges(ctx context.Context) {
	p := s.Match.Programme.Shown()
	for going := true; going; {
		changed, wait := p.Changed(), time.Hour
		if s.changed.Raise(); s.tournament != nil { // whose status shows the match as this session has it
			s.tournament.Announce()
		}
		var rounds []*pb.RoundFact
		for _, l := range p.OnAir() {
			rounds = append(rounds, l.RoundFact)
		}
		for _, match := range p.Pairings() {
			rounds = append(rounds, match.Rounds...)
		}
		for _, r := range rounds {
			if until := time.UnixMilli(r.AirsUnixMs).Sub(s.net.HostTime()) + s.cfg.Behind; until > 0 {
				wait = min(wait, until)
			}
		}
		going = task.Pause(ctx, wait, changed)
	}
}

// Pairings returns a tournament's matches, oldest first. It asks joined for the session of
// each, which is nil if the node is not in it.
func (s *Session) Pairings(joined func(id [16]byte) *Session) []status.Match {
	now, skew := s.Clock()
	matches := []status.Match{}
	for _, p := range s.Match.Programme.Shown().Pairings() {
		match := p.Status(now, skew)
		if in := joined(p.Terms.ID); in != nil {
			match, _ = in.Status(0)
		}
		match.ID = hex.EncodeToString(p.Terms.ID[:])
		matches = append(matches, match)
	}
	return matches
}

// newsTime is how long a match's neighbours have to bring what its tournament's log has told of.
const newsTime = 4 * time.Second

// logReaches waits up to newsTime for an entry of the match's log, and reports whether it has come.
func (s *Session) logReaches(ctx context.Context, head uint64) bool {
	for began := time.Now(); ; {
		changed := s.Match.Programme.Changed()
		if s.net.Log().Head() >= head {
			return true
		}
		if left := newsTime - time.Since(began); left <= 0 || !task.Pause(ctx, left, changed) {
			return false
		}
	}
}

// followPairing fetches a match's log when its tournament's says that there is news, unless the
// node's neighbours in the match bring that. A relay may answer before it has the news itself.
func (s *Session) followPairing(ctx context.Context) {
	p, log := s.tournament.Match.Programme, s.net.Log()
	for known, _ := p.Pairing(s.Ticket.Terms.ID); ; {
		changed, wait := p.Changed(), time.Hour
		switch now, _ := p.Pairing(s.Ticket.Terms.ID); {
		case now.GetMatch().GetDeleted() || p.Deleted():
			s.Match.Programme.Disown()
			return
		case now.Pairing == known.Pairing && log.Head() >= now.GetLogHead():
		case !s.swarms.isEmpty() && s.logReaches(ctx, now.GetLogHead()), log.Sync(ctx) == nil && log.Head() >= now.GetLogHead():
			known = now
		default:
			wait = 5 * lane.RedialEvery
		}
		if !task.Pause(ctx, wait, changed) {
			return
		}
	}
}
