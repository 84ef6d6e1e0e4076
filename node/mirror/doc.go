// Package mirror writes every round of a match into a folder, as files that grow at the
// game's pace, or those of a tournament into a folder for each match. Started again, it goes
// on where it stopped.
//
//	folder, err := mirror.Open("replays", ticket)
//	tally, err := folder.Follow(ctx, spectator, mirror.Config{})
//
// [Copy] writes one round to any output.
//
// It reads rounds through a [node.Spectator], as any game could. It must not know of blocks,
// keys or peers, nor of flags and terminals: its caller is told what happens, and finds the words.
package mirror

import "time"

const (
	// maxOldRounds that are off the air are fetched at once, in the whole match.
	maxOldRounds = 4
	// maxOldMatches of a tournament that are closed are fetched at once.
	maxOldMatches = 2
	// maxSeatRounds of one seat are written at once, however many its player opens.
	maxSeatRounds = 64
	// tick is how often new rounds are looked for, and progress is told.
	tick = 250 * time.Millisecond
)
