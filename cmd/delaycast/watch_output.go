package main

import (
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node/mirror/sink"
	"github.com/delaycast/delaycast/node/units"
)

func (a *app) openOutput(path, input string) (*output.File, error) {
	out, err := output.Open(path, input, a.tellSetAside)
	if err == nil && out.IsStdout() {
		a.console.Yield()
	}
	return out, err
}

func (a *app) tellSetAside(path string) {
	a.console.Event("set_aside", map[string]string{"path": path}, "A different file was in the way, and has been renamed to %s.", path)
}

func (a *app) tellMissed(missed sink.Missed, out *output.File, framed bool) {
	remedy := "give -o a file"
	if framed {
		remedy += ", without --framed,"
	}
	if missed.Bytes > 0 {
		a.console.Event("unapplied", missed, "The game rewrote %s in place, from byte %d on. That could not be applied to %s, "+
			"which has the bytes as first written: %s to get the finished replay.", units.Size(missed.Bytes), missed.Offset, out, remedy)
	}
}

func noFrames(game string) error {
	return usage("a round of %s is written as the game's own replay file: leave out --framed", game)
}
