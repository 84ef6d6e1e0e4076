package node

import (
	"time"

	"github.com/delaycast/delaycast/node/internal/spectator"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Viewer reads one round. It gives what has been released as fast as it is read,
// and then keeps the game's pace. The methods that read belong to one
// goroutine; the other methods may be called from any.
type Viewer struct{ viewer *spectator.Viewer }

// Read reads the records' bytes as one stream, as the game first wrote them: a stream
// cannot take rewrites. It ends as [Viewer.Next] does, and fails at a [Record.Jumped].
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

// TryNext is [Viewer.Next] for a frame loop: it never waits, and returns false if no record
// is due.
func (v *Viewer) TryNext() (_ Record, ok bool, _ error) {
	record, ok, err := v.viewer.TryNext()
	return Record(record), ok, err
}

// Live is the position of whatever has been released last, for [Viewer.Seek] and [Pick.From].
const Live = view.Live

// MinSpeed and MaxSpeed bound a speed that is not 0.
const (
	MinSpeed = view.MinSpeed
	MaxSpeed = view.MaxSpeed
)

// Seek moves to a position in the round, and returns at once. The records before it come as
// fast as they are read, from the newest keyframe if that saves any; after going back in a
// round with none, that is all of them again. The first that does not follow the last one read
// is marked [Record.Jumped].
//
// From the position on, what has been released plays at speed times the game's pace, or with 0
// as fast as it is read. No speed gets ahead of [Live]. A round that has ended can be read again.
func (v *Viewer) Seek(position time.Duration, speed float64) error {
	return v.viewer.Seek(position, speed)
}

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
	// Skipped says that the viewer has started at a keyframe, or jumped to one. What it puts
	// out is then not the game's whole file.
	Skipped bool `json:"skipped,omitempty"`
	// Details are the play's [PlayConfig.Details] at this position.
	Details map[string]string `json:"details,omitempty"`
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
