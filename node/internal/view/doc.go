// Package view plays one round back: in order, at the game's pace, and whole or with an error
// that names what is missing.
//
// A [Play] follows what a [Supply] has brought, and sets the pace. A [Viewer] reads a round
// from one play or, in a same-game match, from the legs of several. It does so in passes: each
// opens blocks a little ahead of the reader, and a seek may start another.
//
// It does not know where blocks and keys come from or are kept: it opens no file and calls nobody.
package view
