package samegame

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A witness is the host's copy of a play, as the referee sees it.
type witness struct {
	copy *replica.Copy
	// early is set before the referee that judges for casters.
	early bool
	// vote reads as far as the referee has come, and ahead as far as the host has blocks.
	vote, ahead bodyReader
	// endsWhole says that ahead has come to the game's end.
	endsWhole bool
}

type bodyReader struct {
	reader *blocks.Reader
	length uint64
	ended  bool
	// inAside is set from an aside until the body goes on, and asides for good.
	inTail, inAside, asides bool
	trim                    agree.Trim
}

func newWitness(c *replica.Copy, early bool) (*witness, error) {
	reader, err := blocks.NewReader(c.Play)
	return &witness{copy: c, early: early, vote: bodyReader{reader: reader}}, err
}

func (w *witness) Read() (agree.Chunk, bool) { return w.read(&w.vote) }

// read ends a play at a block that cannot be read, or that its seat signed twice.
func (w *witness) read(r *bodyReader) (agree.Chunk, bool) {
	c, n := w.copy, r.reader.Next()
	b, err := c.Store.Get(n)
	if err != nil || r.ended {
		return agree.Chunk{}, false
	}
	chunk := agree.Chunk{Number: n, Clean: r.reader.BetweenRecords() && !r.inTail && !r.inAside}
	if conflict := c.Conflicting(); conflict != 0 && n >= conflict {
		chunk.Last, chunk.Problem, r.ended = true, programme.ConflictProblem(conflict), true
		return chunk, true
	}
	records, err := r.reader.Open(b, w.Key(n))
	for _, record := range records {
		switch record.Section {
		case blocks.Body:
			chunk.Body, r.inAside = append(chunk.Body, record.Data...), r.inAside && len(record.Data) == 0
		case blocks.Tail:
			r.inTail = true
		case blocks.Aside:
			r.inAside, r.asides = true, true
		}
	}
	chunk.Asides = r.asides
	if chunk.Last, chunk.Problem = r.reader.Ended(); err != nil {
		chunk.Last, chunk.Problem = true, err.Error()
	}
	r.trim.Take(records)
	if chunk.Head = r.trim.Head(); chunk.Last {
		chunk.Rewrites = r.trim.EndRewrites()
	}
	r.length, r.ended = r.length+uint64(len(chunk.Body)), chunk.Last
	return chunk, true
}

func (w *witness) Key(block uint64) keys.Key { return w.copy.Key(block) }

// window is how old a block is when it is voted on.
func (w *witness) window() time.Duration {
	t := w.copy.Terms
	if w.early {
		return t.CasterDelay() - min(t.CasterDelay()/4, time.Second)
	}
	return t.Delay - t.Lead
}

// due returns the highest block that is voted on by now.
func (w *witness) due() uint64 {
	_, spread, _ := w.copy.Progress()
	if w.early {
		spread, _ = w.copy.Aged(w.window())
	}
	return spread
}

func (w *witness) Due(block uint64) bool { return block <= w.due() }

// Overdue goes by the blocks' times, which stray a little from whole intervals.
func (w *witness) Overdue(block uint64) bool {
	c := w.copy
	newest := c.Store.Have().Intersect(blocks.Span(1, w.due())).Max()
	return newest > block && c.TimeOf(newest)-c.TimeOf(block) > c.Terms.Interval*3/2
}

func (w *witness) Silent() bool {
	return w.copy.Silence() > max(w.window(), replica.ShortestOutage)
}

func (w *witness) Gone() bool {
	if w.early {
		return w.copy.OverFor(w.copy.Castable(), w.copy.Terms.CasterDelay())
	}
	return w.copy.Over()
}

// Length reads the play a second time, and goes on from where it last stopped.
func (w *witness) Length() (uint64, bool) {
	if w.ahead.reader == nil {
		var err error
		if w.ahead.reader, err = blocks.NewReader(w.copy.Play); err != nil {
			return w.vote.length, w.vote.ended
		}
	}
	for ok := true; ok; {
		var chunk agree.Chunk
		chunk, ok = w.read(&w.ahead)
		w.endsWhole = w.endsWhole || chunk.Last && chunk.Problem == ""
	}
	return w.ahead.length, w.ahead.ended
}

func (w *witness) Whole() bool {
	w.Length()
	return w.endsWhole
}
