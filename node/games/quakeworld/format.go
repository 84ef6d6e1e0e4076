package quakeworld

import (
	"time"

	"github.com/delaycast/delaycast/node/games"
	"github.com/delaycast/delaycast/node/games/internal/tape"
)

// A packet of a multi-view demo is a byte of milliseconds since the last one, and a
// byte whose low three bits are one of these kinds. Most go on with a sized message.
const (
	mvdRead     = 1
	mvdSet      = 2 // two sequence numbers, and no message
	mvdMultiple = 3 // a mask of players comes before the message
	mvdSingle   = 4
	mvdStats    = 5
	mvdAll      = 6

	mvdServerData = 11
	mvdProtocol   = 28
)

// Format is that of a multi-view demo.
var Format = games.Format{Name: "quakeworld", Title: "QuakeWorld", Extension: ".mvd", Is: isReplay, Read: readReplay}

// isReplay looks for the server's greeting, since a demo has no magic number:
// any extensions, each a tag and its flags, and then the protocol's version.
func isReplay(head []byte) bool {
	c := tape.Cursor{Data: head}
	c.Take(1)
	kind := c.Number(1)
	c.Take(4)
	if kind != mvdAll && kind != mvdRead || c.Number(1) != mvdServerData {
		return false
	}
	for {
		switch string(c.Take(4)) {
		case "FTEX", "FTE2", "MVD1":
			c.Take(4)
		case string([]byte{mvdProtocol, 0, 0, 0}):
			return true
		default:
			return false
		}
	}
}

func readReplay(file []byte) (*games.Replay, error) {
	t := tape.New(file)
	for now := time.Duration(0); t.More(); {
		// The clock stands still while the server describes the level.
		if now += time.Duration(t.Number(1)) * time.Millisecond; now > 0 && t.Len() > 0 {
			t.Frame()
		}
		switch kind := t.Number(1) & 7; kind {
		case mvdSet:
			t.Take(8)
		case mvdMultiple:
			t.Take(4)
			t.SkipBlob()
		case mvdRead, mvdSingle, mvdStats, mvdAll:
			t.SkipBlob()
		default:
			t.Fail(t.At-1, "a packet is of the unknown kind %d", kind)
		}
		t.Write(t.At, now)
	}
	return t.Replay()
}
