package node

import (
	"fmt"

	"github.com/delaycast/delaycast/blocks"
)

// Revision is the section of a record that cuts the game's file back to [Record.Offset]
// and goes on with its data, as when a game saves its file anew with another ending. It
// comes at its own time, and only from [Viewer.NextEdit] and [Archive.NextEdit].
const Revision = blocks.Revision

func revisedProblem(r Record) string {
	return fmt.Sprintf("the game saved its file anew from byte %d on, which a stream cannot follow; "+
		"missing: all that it saved from then on, which watching to a file gets", r.Offset)
}
