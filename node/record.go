package node

import (
	"time"

	"github.com/delaycast/delaycast/blocks"
)

// A Record is one write by the game.
type Record struct {
	// Time is how far into the play it was written, to the millisecond.
	Time time.Duration
	Data []byte
	// Keyframe marks a place at which a viewer can start.
	Keyframe bool
	// Section is [Body] for an ordinary write.
	Section Section
	// Offset is where a [Rewrite] or a [Revision] starts, in the game's file.
	Offset uint64
	// Jumped says that [Viewer.Seek] has left the record before it behind. This one is a
	// keyframe or the round's first, so the game starts afresh from it.
	Jumped bool
}

// A Section is a part of a play. Seats that record the same game must agree on the bytes
// of its body. Each may have its own head before that, and its own tail after it.
type Section = blocks.Section

// The sections of a play, for [Record.Section].
const (
	Body = blocks.Body
	Head = blocks.Head
	Tail = blocks.Tail
	// Rewrite replaces earlier bytes, from [Record.Offset] on, as when a game fills in
	// a length in its file's header. It may be written at any time, within what has
	// been recorded and up to 16 MiB in all. Viewers get it at the end of the round.
	Rewrite = blocks.Rewrite
	// Revision cuts the game's file back to [Record.Offset]
	// and goes on with its data, as when a game saves its file anew with another ending. It
	// comes at its own time, and only from [Viewer.NextEdit] and [Archive.NextEdit].
	Revision = blocks.Revision
	// Aside is a seat's own bytes between those of the body, for a game whose seats' files are
	// alike only in places. Viewers get them from the seat that gives the body's next byte, or
	// else the end. A play that has any has no [Rewrite].
	Aside = blocks.Aside
)

func recordOf(r blocks.Record, err error) (Record, error) { return Record(r), err }
