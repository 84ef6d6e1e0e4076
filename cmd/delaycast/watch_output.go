package main

import (
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/cmd/delaycast/internal/units"
	"github.com/delaycast/delaycast/node/games"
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

// writeRound writes a round as its game's replay file, or as frames.
func writeRound(out output.Sink, bridge games.Bridge, round output.Round, framed bool) (output.Missed, error) {
	if bridge != nil {
		return output.Missed{}, bridge.Export(out, round)
	}
	return output.Copy(out, round, framed)
}

func (a *app) tellMissed(missed output.Missed, out *output.File, framed bool) {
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
