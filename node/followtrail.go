package node

import (
	"bytes"
	"errors"
	"io"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// trailWindow is how much of a file's start, and of its end, is compared at every look.
const trailWindow = 4096

var errReplaced = errors.New("the game's file was truncated or replaced")

// A trail is what has been recorded of a file, to tell what the game has changed since.
// Most of it is in the journal, which is read back to compare.
type trail struct {
	journal *holder
	secret  keys.Secret // the play's
	length  uint64
	// head is the start. recent is the end: all that the journal may lack, and a window more.
	head, recent []byte
	// sent are the rewrites that were sealed before a crash. They count as recorded.
	sent []Record

	// A file that is truncated takes its rewrites with it, so they are noted while it is
	// there: found by the last full comparison, and headNow at the last look since.
	found   []Record
	headNow []byte
}

func (t *trail) add(data []byte) {
	t.head = append(t.head, data[:min(len(data), trailWindow-len(t.head))]...)
	t.recent, t.length = append(t.recent, data...), t.length+uint64(len(data))
}

// trim lets go of what the journal has, which is the first durable bytes.
func (t *trail) trim(durable uint64) {
	if keep := max(t.length-durable, trailWindow); uint64(len(t.recent)) > 2*keep {
		t.recent = bytes.Clone(t.recent[uint64(len(t.recent))-keep:])
	}
}

// readJournal gives take the records of each block that has been sealed.
func (t *trail) readJournal(take func([]Record) error) (*blocks.Reader, error) {
	reader, err := blocks.NewReader(t.journal.play)
	for last := t.journal.store.Have().Max(); err == nil && reader.Next() <= last; {
		var b *blocks.Block
		var records []Record
		if b, err = t.journal.store.Get(reader.Next()); err == nil {
			link, _ := t.journal.chain.Link(b.Number)
			records, err = reader.Open(b, link.Key(t.secret))
		}
		if err == nil {
			err = take(records)
		}
	}
	return reader, err
}

// restore rebuilds the trail from the journal, and returns a reader at the end of that.
func (t *trail) restore() (*blocks.Reader, error) {
	var held rewrite.Held
	reader, err := t.readJournal(func(records []Record) error {
		for _, r := range held.Sift(records, false) {
			t.add(r.Data)
		}
		t.trim(t.length)
		return nil
	})
	t.sent = held.Sift(nil, true)
	rewrite.Apply(t.sent, 0, t.head)
	rewrite.Apply(t.sent, t.length-uint64(len(t.recent)), t.recent)
	return reader, err
}

// next returns the file's next bytes, in buf, which is larger than a window. They are read
// together with the last that were recorded, and so are known to go on from those even if
// the file was written anew between two looks.
func (t *trail) next(file io.ReaderAt, buf []byte) ([]byte, error) {
	head := buf[:len(t.head)]
	if err := readAll(file, head, 0); err != nil {
		return nil, err
	}
	var headNow []byte
	if !bytes.Equal(head, t.head) {
		headNow = bytes.Clone(head)
	}
	last := t.recent[max(len(t.recent)-trailWindow, 0):]
	n, err := file.ReadAt(buf, int64(t.length)-int64(len(last)))
	if err != nil && err != io.EOF {
		return nil, err
	} else if n < len(last) {
		return nil, errReplaced
	}
	// Clear of the header, even a quarter is too much: two games have many bytes in common.
	var diff rewrite.Diff
	share := uint64(2)
	if diff.Add(0, last, buf[:len(last)]); t.length >= 2*trailWindow {
		share = 4
	}
	switch fresh := buf[len(last):n]; {
	case !diff.Exceeds(share):
		t.headNow = headNow
		return fresh, nil
	case len(fresh) > 0:
		return nil, t.overwritten(file)
	}
	return nil, nil // nothing would be spliced, so it is for compare to say
}

// compare finds all that the game has rewritten.
func (t *trail) compare(file io.ReaderAt) error {
	var diff rewrite.Diff
	var at uint64
	var now []byte
	check := func(was []byte) error {
		now = slices.Grow(now[:0], len(was))[:len(was)]
		if err := readAll(file, now, at); err != nil {
			return err
		}
		diff.Add(at, was, now)
		at += uint64(len(was))
		return nil
	}
	if t.length > uint64(len(t.recent)) {
		var was []byte
		_, err := t.readJournal(func(records []Record) error {
			was = was[:0]
			for _, r := range records {
				if r.Section != Rewrite {
					was = append(was, r.Data...)
				}
			}
			rewrite.Apply(t.sent, at, was)
			return check(was)
		})
		if err != nil {
			return err
		}
	}
	if t.length-at > uint64(len(t.recent)) {
		return errors.New("the journal has lost blocks")
	}
	if err := check(t.recent[uint64(len(t.recent))-(t.length-at):]); err != nil {
		return err
	}
	if diff.Exceeds(2) {
		return t.overwritten(file)
	}
	t.found, t.headNow = diff.Rewrites, nil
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
func (t *trail) rewrites() []Record {
	if t.headNow == nil {
		return t.found
	}
	var diff rewrite.Diff
	head := bytes.Clone(t.head[:len(t.headNow)])
	rewrite.Apply(t.found, 0, head)
	diff.Add(0, head, t.headNow)
	return slices.Concat(t.found, diff.Rewrites)
}

func readAll(file io.ReaderAt, buf []byte, at uint64) error {
	n, err := file.ReadAt(buf, int64(at))
	switch {
	case n == len(buf):
		return nil
	case err == io.EOF:
		return errReplaced
	}
	return err
}
