package games

import (
	"context"
	"fmt"
	"io"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/node"
)

// A Sequence hands a [Game] one round after another, from match to match in a tournament. It
// shows what [node.Spectator.Following] says: it finishes a round before it goes on by
// itself, and drops one for a choice by [node.Spectator.Follow]. Its Next is a [Rounds].
type Sequence struct {
	Spectator *node.Spectator
	// Pick is the first round, and its match and seat are followed. If it has a number, that is
	// the only round, and with a match the sequence ends with that one.
	Pick node.Pick
	// OnEnd must not be nil. It is told once how each round has ended: [io.EOF] if whole.
	OnEnd func(node.Progress, error)
	// OnMatch, if set, is told whenever a round of a tournament's match is waited for.
	OnMatch func(name string)

	mu     sync.Mutex
	round  *sequenceRound
	latest *node.Viewer
	ended  error
	over   bool
	// These belong to the round that is being read.
	pinned place         // the pick's match, as the host spells it
	begun  bool          // the pick has been followed
	last   place         // of the newest round that was begun
	shown  map[place]int // the highest round that has been read to its end
	before listing       // as it was when the wait for this round began
}

// A listing has the matches that have not been deleted, and says of each whether it is closed.
type listing map[string]bool

// A place is a seat of a match.
type place struct{ match, seat string }

// errDropped ends a round for which the user has chosen another.
var errDropped = fmt.Errorf("%w: another match or seat was chosen", node.ErrIncomplete)

// ContextOf returns a context that ends with the one that a round was asked for with, or
// sooner if its [Sequence] drops it. A [Game] then goes on to the next without more ado.
func ContextOf(ctx context.Context, round Round) context.Context {
	if r, ok := round.(*sequenceRound); ok {
		return r.ctx
	}
	return ctx
}

// Latest returns the newest round's viewer, if there is one, and what it has ended with.
func (s *Sequence) Latest() (*node.Viewer, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.latest, s.ended
}

// Next returns [io.EOF] once there will be no further round. The round before must not be read
// any more. Which one comes is settled only when it begins, and if none does it is empty.
func (s *Sequence) Next(ctx context.Context) (Round, error) {
	s.mu.Lock()
	before, over := s.round, s.over
	s.mu.Unlock()
	if before != nil {
		if before.close(); over || s.Pick.Round != 0 {
			return nil, io.EOF
		}
	}
	r := &sequenceRound{sequence: s}
	r.ctx, r.drop = context.WithCancelCause(ctx)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.round = r
	return r, nil
}

// followPick waits for the pick's match, and has the spectator follow it.
func (s *Sequence) followPick(ctx context.Context) error {
	if s.begun {
		return nil
	}
	s.begun, s.shown = true, map[place]int{}
	name := ""
	if s.Pick.Match != "" || s.Spectator.Ticket().Match() != "" {
		match, err := s.Spectator.Match(ctx, s.Pick.Match)
		if err != nil {
			return err
		}
		name = match.Ticket().Match()
		_ = match.Close() // only the first spectator's can fail
	} else if s.Pick.Seat == "" {
		return nil
	}
	err := s.Spectator.Follow(name, s.Pick.Seat)
	if name != "" {
		s.pinned = place{name, s.Spectator.Following().Seat}
	}
	return err
}

// mayShow reports whether the sequence goes where the spectator does. One with a match of its
// own leaves that only for a choice, and only with the tournament's spectator.
func (s *Sequence) mayShow(now node.Following) bool {
	return s.pinned.match == "" || now.Match == s.pinned.match || now.ChosenMatch != "" && s.Spectator.Ticket().IsTournament()
}

// wanted returns the place that is to be shown, which has no match while none is listed.
func (s *Sequence) wanted(now node.Following) place {
	if s.mayShow(now) {
		return place{now.Match, now.Seat}
	} else if s.last.match == s.pinned.match {
		return s.last
	}
	return s.pinned
}

// An attempt is a viewer of the round that should come next, and the match that it is in.
type attempt struct {
	place
	match  *node.Spectator
	viewer *node.Viewer
}

// open returns no attempt if there is nothing to show now, and [io.EOF] if there never will be.
func (s *Sequence) open(ctx context.Context, now node.Following) (*attempt, error) {
	if err := s.Spectator.Withdrawn(); err != nil {
		return nil, err
	}
	whole, _ := s.Spectator.Changes(node.NoHistory)
	at, matches := s.wanted(now), s.listing()
	// A reader that has fallen behind gets the rest of its match first.
	_, listed := matches[s.last.match]
	if _, finished := s.shown[s.last]; finished && listed && at != s.last && now.ChosenMatch == "" && now.ChosenSeat == "" {
		if a, _ := s.openAt(ctx, s.last, true); a != nil {
			return a, nil
		}
	}
	// A match that was over before we came is not replayed while others are to come, unless it is asked for.
	asked := at == s.last || at.match == now.ChosenMatch || at.match == s.pinned.match || whole.Closed
	if closed, listed := matches[at.match]; listed && (asked || !closed || s.isNew(at.match)) {
		if a, err := s.openAt(ctx, at, false); a != nil || err != nil {
			return a, err
		}
	}
	if whole.Closed || at.match != "" && at.match == s.pinned.match {
		return nil, io.EOF
	}
	return nil, nil
}

// isNew reports whether a match has been listed during this wait. Its first rounds may be over
// all the same, if it was held back. One that the user turns to starts with what is on.
func (s *Sequence) isNew(match string) bool {
	_, known := s.before[match]
	return s.Spectator.Ticket().IsTournament() && !known && (match == s.pinned.match || s.Spectator.Following().ChosenMatch == "")
}

func (s *Sequence) listing() listing {
	matches := listing{}
	for _, match := range s.Spectator.Status().Matches {
		matches[match.Name] = match.Closed
	}
	return matches
}

// openAt returns no attempt if the match is over, or with listedOnly if its next round has not begun.
func (s *Sequence) openAt(ctx context.Context, at place, listedOnly bool) (a *attempt, err error) {
	match, err := s.Spectator.Match(ctx, at.match)
	if err != nil {
		return nil, err
	}
	defer func() {
		if a == nil {
			_ = match.Close() // only the first spectator's can fail
		}
	}()
	pick := s.Pick
	if pick.Match, pick.Seat = "", at.seat; s.last != (place{}) && pick.From != node.Live {
		pick.From = 0 // a position is one in the first round
	}
	if status, _ := match.Changes(0); pick.Round == 0 {
		var listed bool
		if pick.Round, listed = s.nextRound(status, at); !listed && (listedOnly || status.Closed) {
			return nil, nil
		}
	}
	viewer, err := match.Watch(ctx, pick)
	if err != nil {
		return nil, err
	}
	if s.OnMatch != nil && s.Spectator.Ticket().IsTournament() {
		s.OnMatch(at.match)
	}
	return &attempt{at, match, viewer}, nil
}

// nextRound goes on in order where it has been and in a new match, and elsewhere starts with what is on.
func (s *Sequence) nextRound(match node.MatchStatus, at place) (number int, listed bool) {
	shown, known := s.shown[at]
	inOrder := known && at == s.last || match.Closed || s.isNew(at.match)
	number = shown + 1
	slices.SortStableFunc(match.Rounds, func(a, b node.Round) int { return a.Number - b.Number })
	for _, r := range match.Rounds {
		switch {
		case r.Seat != at.seat || r.Number < number:
		case r.State == node.Void:
			number = r.Number + 1
		case inOrder || r.State == node.Countdown || r.State == node.OnAir:
			return r.Number, true
		default:
			number = r.Number + 1
		}
	}
	return number, false
}
