package games

import (
	"context"
	"io"
	"sync"

	"github.com/delaycast/delaycast/node"
)

// A Sequence hands a bridge one round after another. Its Next is a [Rounds].
type Sequence struct {
	Spectator *node.Spectator
	// Pick is the first round. If it has a number, that is the only one.
	Pick node.Pick
	// OnEnd must not be nil. It is told once how each round has ended: [io.EOF] if whole.
	OnEnd func(node.Progress, error)

	mu     sync.Mutex
	latest *node.Viewer
	ended  error
}

// Latest returns the newest round's viewer, if there is one, and what it has ended with.
func (s *Sequence) Latest() (*node.Viewer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest, s.ended
}

// Next returns [io.EOF] once the match will have no further round.
func (s *Sequence) Next(ctx context.Context) (Round, error) {
	pick := s.Pick
	if last, _ := s.Latest(); last != nil {
		if pick.Round != 0 {
			return nil, io.EOF
		}
		pick.FromKeyframe, pick.From = false, 0 // only the first is joined in the middle
		if pick.Round = last.Progress().Round + 1; isOver(s.Spectator.Status().Matches[0], pick.Round) {
			return nil, io.EOF
		}
	}
	viewer, err := s.Spectator.Watch(ctx, pick)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest, s.ended = viewer, nil
	return &sequenceRound{sequence: s, viewer: viewer}, nil
}

// isOver says whether a match will never have the given round.
func isOver(match node.MatchStatus, round int) bool {
	for _, r := range match.Rounds {
		if r.Number >= round {
			return false
		}
	}
	return match.Closed
}

// A sequenceRound reports its end, and closes its viewer then.
type sequenceRound struct {
	sequence *Sequence
	viewer   *node.Viewer
	over     bool
}

func (r *sequenceRound) Next() (node.Record, error) {
	record, err := r.viewer.Next()
	if err == nil || r.over {
		return record, err
	}
	r.over = true
	defer func() { _ = r.viewer.Close() }()
	s := r.sequence
	s.OnEnd(r.viewer.Progress(), err)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.latest == r.viewer {
		s.ended = err
	}
	return record, err
}
