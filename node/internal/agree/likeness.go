package agree

// A Likeness is how far a newcomer's body has been compared with another play's. It is not
// safe for concurrent use.
type Likeness struct {
	New, Old Side
	// Agreed bytes are the same in both. With Differs, the next is not.
	Agreed  uint64
	Differs bool
}

// A Side is one play in a [Likeness].
type Side struct {
	Source Source
	chunk  Chunk  // its Body is what has not been compared yet
	first  uint64 // the block in which the body begins
}

// Ahead reports whether the play has bytes that the other lacks.
func (s *Side) Ahead() bool { return len(s.chunk.Body) > 0 }

// Over reports whether all of the play has been compared.
func (s *Side) Over() bool { return !s.Ahead() && (s.chunk.Last || s.Source.Gone()) }

// Whole reports whether that was up to the end of its game.
func (s *Side) Whole() bool { return !s.Ahead() && s.chunk.Last && s.chunk.Problem == "" }

// HasAsides reports whether the play is known to have any.
func (s *Side) HasAsides() bool { return s.chunk.Asides }

// Due reports whether the block that the comparison has come to can wait no longer.
func (s *Side) Due() bool { return s.Source.Due(s.chunk.Number) }

// Begun reports that of the block in which the body begins.
func (s *Side) Begun() bool { return s.first != 0 && s.Source.Due(s.first) }

func (s *Side) fill() {
	for !s.Ahead() && !s.chunk.Last {
		chunk, ok := s.Source.Read()
		if !ok {
			return
		}
		if s.chunk = chunk; s.first == 0 && s.Ahead() {
			s.first = chunk.Number
		}
	}
}

// Step compares what has come, up to limit bytes in all.
func (l *Likeness) Step(limit uint64) {
	for !l.Differs {
		l.New.fill()
		l.Old.fill()
		a, b := &l.New.chunk.Body, &l.Old.chunk.Body
		n := int(min(uint64(min(len(*a), len(*b))), limit-min(limit, l.Agreed)))
		if n == 0 {
			return
		}
		same := common((*a)[:n], (*b)[:n])
		*a, *b, l.Agreed, l.Differs = (*a)[same:], (*b)[same:], l.Agreed+uint64(same), same < n
	}
}

// HeadsDiffer reports whether both plays are past their heads, and those are not the same.
func (l *Likeness) HeadsDiffer() bool {
	past := func(s *Side) bool { return l.Agreed > 0 || s.Ahead() || s.chunk.Last }
	return past(&l.New) && past(&l.Old) && l.New.chunk.Head != l.Old.chunk.Head
}
