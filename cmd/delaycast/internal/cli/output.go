package cli

import (
	"github.com/delaycast/delaycast/cmd/delaycast/internal/output"
	"github.com/delaycast/delaycast/node/mirror"
	"github.com/delaycast/delaycast/node/units"
)

// OpenOutput opens the file of -o, which must not be input.
func (a *App) OpenOutput(path, input string) (*output.File, error) {
	out, err := output.Open(path, input, a.TellSetAside)
	if err == nil && out.IsStdout() {
		a.Console.Yield()
	}
	return out, err
}

// TellSetAside says where a file that was in the way has gone.
func (a *App) TellSetAside(path string) {
	a.Console.Event("set_aside", map[string]string{"path": path}, "A different file was in the way, and has been renamed to %s.", path)
}

// TellMissed says which rewrites an output could not take, if any.
func (a *App) TellMissed(missed mirror.Missed, out *output.File, framed bool) {
	remedy := "give -o a file"
	if framed {
		remedy += ", without --framed,"
	}
	if missed.Bytes > 0 {
		a.Console.Event("unapplied", missed, "The game rewrote %s in place, from byte %d on. That could not be applied to %s, "+
			"which has the bytes as first written: %s to get the finished replay.", units.Size(missed.Bytes), missed.Offset, out, remedy)
	}
}
