package replica

import (
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// maxEvents are kept of one play, besides how it ended.
const maxEvents = 4000

// Record adds an event to the play's history.
func (c *Copy) Record(kind string, set blocks.Set, d time.Duration) {
	event := &pb.Event{
		UnixMs: c.match.Now().UnixMilli(), Kind: kind,
		Blocks: set.Abridged(16).Pack(), DurationMs: uint64(d.Milliseconds()),
	}
	c.mu.Lock()
	limit := maxEvents
	if kind == "conflict" || kind == "confirmed" || kind == "cut" || kind == "void" {
		limit *= 2
	}
	room := len(c.events) < limit
	if room {
		c.events = append(c.events, event)
	}
	c.mu.Unlock()
	if room {
		_ = c.Store.Note(pb.Marshal(&pb.Note{Event: event})) // it is still in memory for the archive
	}
}

// History returns what the archive tells of the play.
func (c *Copy) History() *pb.PlayHistory {
	known, _, _ := c.Progress()
	c.mu.Lock()
	defer c.mu.Unlock()
	return &pb.PlayHistory{Known: known, Events: slices.Clone(c.events)}
}
