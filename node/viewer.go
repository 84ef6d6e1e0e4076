package node

import (
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Viewer reads one round. It gives what has been released as fast as it is read,
// and then keeps the game's pace. [Viewer.Read] and [Viewer.Next] belong to one
// goroutine; the other methods may be called from any.
type Viewer struct{ viewer *view.Viewer }

// Read reads the records' bytes as one stream, as the game first wrote them: a stream
// cannot take rewrites. It ends as [Viewer.Next] does.
func (v *Viewer) Read(p []byte) (int, error) { return v.viewer.Read(p) }

// Next waits for the next record. After the last it returns [io.EOF] if the round
// is whole, and [ErrIncomplete] if something is missing: it never skips a hole.
//
// Records of the section [Rewrite] come last, in rising order and without overlaps. They
// come only in a whole round that is read from its start. At a [Revision] the round
// ends as incomplete: [Viewer.NextEdit] goes on.
func (v *Viewer) Next() (Record, error) { return recordOf(v.viewer.Next()) }

// NextEdit is [Viewer.Next] for a caller that can also apply a [Revision].
func (v *Viewer) NextEdit() (Record, error) { return recordOf(v.viewer.NextEdit()) }

// Close stops the viewer. A call to Read or Next that is waiting returns an error.
func (v *Viewer) Close() error { return v.viewer.Close() }

// Progress returns where the viewer is.
func (v *Viewer) Progress() Progress { return Progress(v.viewer.Progress()) }

// Progress is where a [Viewer] is. It holds only what has been released.
type Progress struct {
	Seat  string `json:"seat"`
	Round int    `json:"round"`
	Phase Phase  `json:"phase"`
	// Reason explains Waiting, Paused and Stalled, as a sentence without its full stop.
	Reason string `json:"reason,omitempty"`
	// AirsInSeconds is what is left of the countdown.
	AirsInSeconds float64 `json:"airs_in_seconds"`
	// PositionSeconds is the play time of the last record put out, and
	// ReleasedSeconds that of the newest key.
	PositionSeconds float64 `json:"position_seconds"`
	ReleasedSeconds float64 `json:"released_seconds"`
	// Bytes is how many have been put out, without rewrites.
	Bytes uint64 `json:"bytes"`
	// File is a relative path for the round that is safe on any system, such as
	// "alice/002-Game.slp". It ends in the game's own name from the first record on.
	File string `json:"file"`
}

// A Phase is what a [Viewer] is doing.
type Phase = status.Phase

// The phases of a viewer.
const (
	// Waiting is for a round that has not begun.
	Waiting = status.Waiting
	// Counting is down to the round's first key.
	Counting = status.Counting
	// CatchingUp is with what has been released already.
	CatchingUp = status.CatchingUp
	// Playing is at the game's pace.
	Playing = status.Playing
	// Paused is a game that stands still, while its source is known to be there.
	Paused = status.Paused
	// Stalled is for a block or a key that is overdue.
	Stalled = status.Stalled
	// Finished is after the last record, or an error.
	Finished = status.Finished
)
