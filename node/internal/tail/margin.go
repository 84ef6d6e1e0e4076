package tail

import (
	"errors"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

const (
	// A file must keep its ending through trustedGrowths before its newest bytes are recorded at once.
	trustedGrowths = 3
	// The margin of a file that has changed its ending is twice the longest change and
	// leastMargin, but at most mostMargin.
	leastMargin = 128
	mostMargin  = trailMemory
)

var errShifted = errors.New("the game has saved its file with a change to what had been sent, which a same-game match cannot carry: " +
	"record such a game in a match without --same-game, or send its finished file with --replay")

// A margin is the end of a file that stays out of a same-game play, since that cannot be
// revised. So the play is at all times the start of what the file holds, but for its header.
type margin struct {
	// withheld is how many of the trail's last bytes are not in the play.
	withheld uint64
	// longest is the longest ending that has been seen to change.
	longest uint64
	// growths counts the looks that found more, and newest is what the last of them found.
	growths, newest uint64
	// caughtUp is set between two looks.
	caughtUp bool
}

func (m *margin) wanted(revised bool) uint64 {
	switch {
	case revised:
		return min(2*m.longest+leastMargin, mostMargin)
	case m.growths <= trustedGrowths:
		return min(m.newest, mostMargin)
	}
	return 0
}

// withhold is [trail.add] for a same-game play. After errShifted the trail is detached.
func (t *trail) withhold(r blocks.Record) (records []blocks.Record, err error) {
	recorded, at := t.outline.Size(), t.length()
	if t.caughtUp {
		t.growths, t.newest, t.caughtUp = t.growths+1, 0, false
	}
	if t.newest += uint64(len(r.Data)); r.Section == blocks.Revision {
		at = r.Offset
		was := t.recent[at-t.recentAt():]
		departure := at + uint64(rewrite.Departure(at, was, r.Data))
		if t.longest = max(t.longest, t.length()-departure); departure < recorded {
			t.detach()
			t.add(r)
			return nil, errShifted
		}
		if at < recorded {
			var header rewrite.Diff
			header.Add(at, was[:recorded-at], r.Data[:recorded-at])
			records, t.sent = header.Rewrites, rewrite.Merge(slices.Concat(t.sent, header.Rewrites))
		}
	}
	t.store(r)
	t.withheld = at + uint64(len(r.Data)) - recorded
	return append(records, t.release(t.wanted(t.revised), blocks.Body)...), nil
}

// release returns the records of all that is withheld but so many bytes.
func (t *trail) release(keep uint64, section blocks.Section) (records []blocks.Record) {
	end := uint64(len(t.recent))
	for data := range slices.Chunk(t.recent[end-t.withheld:end-min(keep, t.withheld)], readSize) {
		records = append(records, blocks.Record{Data: data, Section: section})
		t.count(records[len(records)-1])
	}
	t.withheld = min(keep, t.withheld)
	return records
}

// detach is for a play that has ended before its game. The trail goes on without the journal,
// only to tell when the next game comes.
func (t *trail) detach() {
	t.release(0, blocks.Body)
	t.journal = nil
}
