package games

import "time"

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

// isQuakeWorld looks for the server's greeting, since a demo has no magic number:
// any extensions, each a tag and its flags, and then the protocol's version.
func isQuakeWorld(head []byte) bool {
	c := cursor{data: head}
	c.take(1)
	kind := c.number(1)
	c.take(4)
	if kind != mvdAll && kind != mvdRead || c.number(1) != mvdServerData {
		return false
	}
	for {
		switch string(c.take(4)) {
		case "FTEX", "FTE2", "MVD1":
			c.take(4)
		case string([]byte{mvdProtocol, 0, 0, 0}):
			return true
		default:
			return false
		}
	}
}

func readQuakeWorld(file []byte) (*tape, error) {
	t := newTape(file)
	for now := time.Duration(0); t.more(); {
		// The clock stands still while the server describes the level.
		if now += time.Duration(t.number(1)) * time.Millisecond; now > 0 && t.end > 0 {
			t.frame()
		}
		switch kind := t.number(1) & 7; kind {
		case mvdSet:
			t.take(8)
		case mvdMultiple:
			t.take(4)
			t.skipBlob()
		case mvdRead, mvdSingle, mvdStats, mvdAll:
			t.skipBlob()
		default:
			t.fail(t.at-1, "a packet is of the unknown kind %d", kind)
		}
		t.write(t.at, now)
	}
	return t, t.err
}
