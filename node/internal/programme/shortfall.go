package programme

import (
	"fmt"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/units"
)

const (
	DeletedProblem = "its match was deleted"
	LostProblem    = "the host has lost its copy"
)

// A Shortfall is the error for an incomplete round. Viewers, archives and the
// host's status all word it the same way.
type Shortfall struct {
	Seat    string
	Round   int
	Problem string
}

func (s *Shortfall) Error() string {
	return fmt.Sprintf("%s is incomplete: %s", NameRound(s.Seat, s.Round), s.Problem)
}

func NameRound(seat string, round int) string {
	if seat == "" {
		return fmt.Sprint("round ", round)
	}
	return fmt.Sprintf("round %d of %s", round, seat)
}

func (s *Shortfall) Unwrap() error { return fault.ErrIncomplete }

// WhatIsMissing describes a play that r has read as far as it can, or returns ""
// if it is whole. The host holds have, and has heard of the blocks up to known.
func WhatIsMissing(r *blocks.Reader, have blocks.Set, known uint64) string {
	ended, reason := r.Ended()
	holes := blocks.Span(r.Next(), max(known, have.Max())).Minus(have)
	switch {
	case ended && reason == "":
		return ""
	case ended:
		return fmt.Sprintf("the recording stopped %s, before the game ended: %s", Position(r), names.Line(reason))
	case have.Max() > r.Next():
		return fmt.Sprintf("it has a hole %s; missing: %s", Position(r), NameBlocks(holes.Abridged(8)))
	}
	return fmt.Sprintf("it is cut short %s; missing: block %d to the end", Position(r), r.Next())
}

// WhatIsLost is [WhatIsMissing] for a viewer that has all that the host can serve.
func WhatIsLost(r *blocks.Reader, end *pb.RoundEnd) string {
	problem := WhatIsMissing(r, Stored(end), 0)
	if strings.HasPrefix(end.Problem, LostProblem) {
		return LostProblem + ", so " + problem
	}
	return problem
}

func Unreadable(r *blocks.Reader, err error) string {
	return fmt.Sprintf("it cannot be read %s: %v", Position(r), err)
}

func Position(r *blocks.Reader) string {
	length, _ := r.Sum()
	return fmt.Sprintf("after block %d (%s, %d bytes)", r.Next()-1, units.Exact(r.Time().Round(100*time.Millisecond)), length)
}

func NameBlocks(set blocks.Set) string {
	if set.Len() == 1 {
		return "block " + set.String()
	}
	return "blocks " + set.String()
}

func RevisedProblem(r blocks.Record) string {
	return fmt.Sprintf("the game saved its file anew from byte %d on, which a stream cannot follow; "+
		"missing: all that it saved from then on, which watching to a file gets", r.Offset)
}

// ConflictProblem is the problem of a play whose seat has signed a block twice.
func ConflictProblem(block uint64) string {
	return fmt.Sprintf("the seat signed two different blocks numbered %d", block)
}
