// Package raw records a game that has no package, as opaque bytes: the output of a [Program],
// records on a pipe with a [FrameReader], or a finished file with [Replay]. It must not know
// a game's format, or of terminals.
package raw
