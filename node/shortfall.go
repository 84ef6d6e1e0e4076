package node

import (
	"fmt"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/units"
)

const (
	deletedProblem = "its match was deleted"
	lostProblem    = "the host has lost its copy"
)

// A shortfall is the error for an incomplete round. Viewers, archives and the
// host's status all word it the same way.
type shortfall struct {
	seat    string
	round   int
	problem string
}

func (s *shortfall) Error() string {
	return fmt.Sprintf("%s is incomplete: %s", nameRound(s.seat, s.round), s.problem)
}

func nameRound(seat string, round int) string {
	if seat == "" {
		return fmt.Sprint("round ", round)
	}
	return fmt.Sprintf("round %d of %s", round, seat)
}

func (s *shortfall) Unwrap() error { return ErrIncomplete }

// whatIsMissing describes a play that r has read as far as it can, or returns ""
// if it is whole. The host holds have, and has heard of the blocks up to known.
func whatIsMissing(r *blocks.Reader, have blocks.Set, known uint64) string {
	ended, reason := r.Ended()
	holes := blocks.Span(r.Next(), max(known, have.Max())).Minus(have)
	switch {
	case ended && reason == "":
		return ""
	case ended:
		return fmt.Sprintf("the recording stopped %s, before the game ended: %s", position(r), names.Line(reason))
	case have.Max() > r.Next():
		return fmt.Sprintf("it has a hole %s; missing: %s", position(r), nameBlocks(holes.Abridged(8)))
	}
	return fmt.Sprintf("it is cut short %s; missing: block %d to the end", position(r), r.Next())
}

// whatIsLost is whatIsMissing for a viewer that has all that the host can serve.
func whatIsLost(r *blocks.Reader, end *pb.RoundEnd) string {
	problem := whatIsMissing(r, held(end), 0)
	if strings.HasPrefix(end.Problem, lostProblem) {
		return lostProblem + ", so " + problem
	}
	return problem
}

func unreadable(r *blocks.Reader, err error) string {
	return fmt.Sprintf("it cannot be read %s: %v", position(r), err)
}

func position(r *blocks.Reader) string {
	length, _ := r.Sum()
	return fmt.Sprintf("after block %d (%s, %d bytes)", r.Next()-1, units.Exact(r.Time().Round(100*time.Millisecond)), length)
}

func nameBlocks(set blocks.Set) string {
	if set.Len() == 1 {
		return "block " + set.String()
	}
	return "blocks " + set.String()
}
