// Package games knows the formats of particular games.
package games

import "github.com/delaycast/delaycast/blocks"

// A Replay is a finished game, as the records that it would have written while it
// was played.
type Replay struct {
	// Format is "spring", "slippi", "quakeworld" or "faf".
	Format string
	// Records are at the game's own pace. None is empty, and their times never fall.
	Records []blocks.Record
	// FirstFrame is the index of the record in which the game proper starts. Those
	// before it hold settings and the lobby. It is len(Records) if the game never started.
	FirstFrame int
}
