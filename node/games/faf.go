package games

import "time"

const (
	fafMagic   = "Supreme Commander v"
	fafAdvance = 0
	fafTick    = 100 * time.Millisecond
	// fafNoSource is the source of an army that no player commands.
	fafNoSource = 255
)

func isFAF(head []byte) bool { return startsWith(head, fafMagic) }

func readFAF(file []byte) (*tape, error) {
	t := newTape(file)
	skipFAFHead(t.cursor)
	t.write(t.at, 0)
	for now := time.Duration(0); t.more(); {
		start := t.at
		kind, length := t.number(1), t.number(2) // the length counts these three bytes
		ticks := uint32(0)
		switch {
		case length < 3 || kind == fafAdvance && length != 7:
			t.fail(start, "command %d cannot be %d bytes long", kind, length)
		case kind == fafAdvance:
			ticks = t.number(4)
			t.frame()
		default:
			t.take(length - 3)
		}
		t.write(t.at, now)
		now += time.Duration(ticks) * fafTick
	}
	return t, t.err
}

func skipFAFHead(c *cursor) {
	c.skipString() // the game's version
	c.take(3)
	c.skipString() // the map
	c.take(4)
	c.skipBlob()            // mods
	c.skipBlob()            // the scenario
	for range c.number(1) { // sources
		c.skipString()
		c.take(4)
	}
	c.take(1)               // cheats
	for range c.number(1) { // armies
		c.skipBlob()
		if c.number(1) != fafNoSource {
			c.take(1)
		}
	}
	c.take(4) // the seed
}
