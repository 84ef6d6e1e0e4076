package mirror

import (
	"log/slog"

	"github.com/delaycast/delaycast/node"
	"github.com/delaycast/delaycast/node/games"
)

// Config says what to write, and whom to tell. Every field is optional.
type Config struct {
	// Match is the only one of a tournament to write.
	Match string
	// Seat is the only seat to write, spelt as the match's status has it. A same-game match's rounds are all written.
	Seat string
	// Game is that of the match, if it names one.
	Game games.Game
	// Logger hears of rounds that cannot be watched or written.
	Logger *slog.Logger
	// OnEvent is called from each round's own goroutine.
	OnEvent func(Event)
	// OnProgress is called four times a second.
	OnProgress func(Tally)
}

// An Event is something that has happened to a round's file.
type Event struct {
	Kind EventKind
	// Match is set in a tournament.
	Match string
	Round node.Progress
	// Path starts with the folder as it was given to [Open].
	Path string
	// Written is the size of a [Whole] file, and Err says what an [Incomplete] one lacks.
	Written uint64
	Err     error
}

// An EventKind says what has happened.
type EventKind int

// The kinds of event.
const (
	Placed     EventKind = iota // the file is at Path: told again if the game renames it
	SetAside                    // a different file was in the way, and is now at Path
	Whole                       // the file is finished, and on the disk
	Incomplete                  // the file holds all that comes before the round's first hole
	Void                        // the organiser has struck the round out, and what there was of it is now at Path
)

// A Tally counts a match's rounds, with those that an earlier run wrote.
type Tally struct {
	// Interrupted rounds were under way when the context ended.
	Whole, Incomplete, Interrupted int
	// Phases counts the rounds that are being written or waited for.
	Phases map[node.Phase]int
	// Problem and Deleted are those of the match's status.
	Problem string
	Deleted bool
	// Assets says why a tournament's match lacks some of its own.
	Assets error
}

// A WriteError is a fault of the folder, and not of a round.
type WriteError struct {
	Path string
	Err  error
}

func (e *WriteError) Error() string { return "cannot write " + e.Path + ": " + e.Err.Error() }

func (e *WriteError) Unwrap() error { return e.Err }
