package tail

import (
	"bytes"
	"errors"
	"io"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/player"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

const (
	// readSize is the most that is read for one record.
	readSize = 256 << 10
	// trailWindow is how much of a file's start, and of its end, is compared at every look.
	trailWindow = rewrite.Gap
	// trailMemory is how much of its end is kept at hand, and trailReach how far back from
	// there a revision can start.
	trailMemory = 1 << 20
	trailReach  = blocks.MaxRecord - 2*readSize
)

var errReplaced = errors.New("the game's file was truncated or replaced")

// A trail is what has been recorded of a file, to tell what the game has changed since.
// Most of it is in the journal, which is read back to compare.
type trail struct {
	// journal is nil once the trail is detached.
	journal *player.Journal
	outline rewrite.Outline
	// streamed counts the bytes in the play, with those that revisions have cut off.
	streamed uint64
	// read counts the records that have been taken from the file.
	read int
	// revised is set once the game has changed its ending, and brisk while it has written lately.
	revised, brisk bool
	// head is the start. recent is the end: all that the journal may lack, and a window at least.
	head, recent []byte
	// sent are the rewrites that are in the play before its end. They count as recorded.
	sent []blocks.Record

	// A file that is truncated takes its rewrites with it, so they are noted while it is
	// there: found by the last full comparison, and headNow at the last look since.
	found   []blocks.Record
	headNow []byte
	// updated is set once a rewrite has changed more than room that was left for it.
	updated bool
	// scanner is nil unless the file's format is known.
	scanner *scanner
	reserve
	margin
}

func newTrail(journal *player.Journal, format Format) *trail {
	t := &trail{journal: journal, margin: margin{caughtUp: true}}
	if format != nil {
		t.scanner = newScanner(format)
	}
	return t
}

func (t *trail) detached() bool { return t.journal == nil }

func (t *trail) sameGame() bool { return !t.detached() && t.journal.Terms.SameGame }

func (t *trail) length() uint64 { return t.outline.Size() + t.withheld }

// recentAt returns where recent starts.
func (t *trail) recentAt() uint64 { return t.length() - uint64(len(t.recent)) }

// take notes the file's next record, and returns those that go into the play for it.
func (t *trail) take(r blocks.Record) ([]blocks.Record, error) {
	if t.scanner != nil {
		return t.cut(r)
	} else if t.sameGame() {
		return t.withhold(r)
	}
	if t.add(r); t.detached() {
		return nil, nil
	}
	return []blocks.Record{r}, nil
}

// add notes a record that is the same in the file and in the play.
func (t *trail) add(r blocks.Record) {
	if t.store(r); r.Section == blocks.Revision {
		t.sent = rewrite.Before(t.sent, r.Offset)
	}
	t.count(r)
}

// store notes a record of the file.
func (t *trail) store(r blocks.Record) {
	if r.Section == blocks.Revision {
		t.recent, t.head, t.headNow = t.recent[:r.Offset-t.recentAt()], t.head[:min(uint64(len(t.head)), r.Offset)], nil
		t.found, t.revised = rewrite.Before(t.found, r.Offset), true
	}
	t.head = append(t.head, r.Data[:min(len(r.Data), trailWindow-len(t.head))]...)
	t.recent, t.read = append(t.recent, r.Data...), t.read+1
}

// count notes a record of the play.
func (t *trail) count(r blocks.Record) {
	t.outline.Add(r)
	t.streamed += uint64(len(r.Data))
}

// trim lets go of what the journal has, which is the first durable bytes of the play.
func (t *trail) trim(durable uint64) {
	if t.detached() {
		durable = t.streamed
	}
	t.recent = lastOf(t.recent, max(t.streamed-durable, trailMemory)+t.withheld)
}

// lastOf keeps between n and twice n of the last bytes of data.
func lastOf(data []byte, n uint64) []byte {
	if uint64(len(data)) > 2*n {
		return bytes.Clone(data[uint64(len(data))-n:])
	}
	return data
}

// walk gives take the file as it has been recorded, a stretch at a time.
func (t *trail) walk(take func(at uint64, was []byte) error) error {
	var at uint64
	if t.detached() {
		at = t.recentAt()
	} else if t.recentAt() > 0 {
		var was []byte
		remains := t.outline.Remains()
		_, err := t.journal.ReadBack(func(records []blocks.Record) error {
			was = was[:0]
			for _, r := range records {
				_, data := remains(r)
				was = append(was, data...)
			}
			rewrite.Apply(t.sent, at, was)
			at += uint64(len(was))
			return take(at-uint64(len(was)), was)
		})
		if err != nil {
			return err
		}
	}
	if at < t.recentAt() {
		return errors.New("the journal has lost blocks")
	}
	return take(at, t.recent[at-t.recentAt():])
}

// recall reads the head, and at least so many of the last bytes, back from the journal.
func (t *trail) recall(size uint64) error {
	var head, recent []byte
	err := t.walk(func(_ uint64, was []byte) error {
		head = append(head, was[:min(len(was), trailWindow-len(head))]...)
		recent = lastOf(append(recent, was...), max(size, uint64(len(t.recent))))
		return nil
	})
	if err == nil {
		t.head, t.recent = head, recent
	}
	return err
}

// restore rebuilds the trail from the journal, and returns a reader at the end of that.
// It notes the pace at which the file was written.
func (t *trail) restore(pace *pace) (*blocks.Reader, error) {
	var buffer rewrite.Held
	var last time.Duration
	reader, err := t.journal.ReadBack(func(records []blocks.Record) error {
		for _, r := range buffer.Sift(records, false) {
			if t.streamed > 0 && r.Time-last >= filePoll/2 {
				pace.addGap(r.Time - last)
			}
			t.count(r)
			t.revised, last = t.outline.Revised(), r.Time
		}
		return nil
	})
	if t.sent = buffer.Sift(nil, true); err != nil {
		return nil, err
	}
	return reader, t.recall(trailMemory)
}

// compare finds all that the game has rewritten.
func (t *trail) compare(file io.ReaderAt) error {
	var diff rewrite.Diff
	var now []byte
	err := t.walk(func(at uint64, was []byte) error {
		now = slices.Grow(now[:0], len(was))[:len(was)]
		err := readAll(file, now, at)
		diff.Add(at, was, now)
		return err
	})
	if err != nil {
		return err
	}
	if diff.Exceeds(2) {
		return t.overwritten(file)
	}
	t.found, t.headNow, t.updated = diff.Rewrites, nil, t.updated || !diff.Fills()
	return nil
}

// overwritten is for a file that holds another game now. What were taken for rewrites
// are that game's start if they are still there, since truncation would have removed them.
func (t *trail) overwritten(file io.ReaderAt) error {
	var all, kept int
	for _, r := range t.rewrites() {
		now := make([]byte, len(r.Data))
		if all += len(now); readAll(file, now, r.Offset) == nil && bytes.Equal(now, r.Data) {
			kept += len(now)
		}
	}
	if 2*kept > all {
		t.found, t.headNow = nil, nil
	}
	return errReplaced
}

// rewrites returns what is known to have been rewritten.
func (t *trail) rewrites() []blocks.Record {
	if t.headNow == nil {
		return t.found
	}
	var diff rewrite.Diff
	head := bytes.Clone(t.head[:len(t.headNow)])
	rewrite.Apply(t.found, 0, head)
	diff.Add(0, head, t.headNow)
	return slices.Concat(t.found, diff.Rewrites)
}

// readAll returns errSaving if the file is too short: only time tells what that means.
func readAll(file io.ReaderAt, buf []byte, at uint64) error {
	n, err := file.ReadAt(buf, int64(at))
	switch {
	case n == len(buf):
		return nil
	case err == io.EOF:
		return errSaving
	}
	return err
}
