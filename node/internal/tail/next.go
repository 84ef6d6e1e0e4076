package tail

import (
	"bytes"
	"errors"
	"io"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// This file finds the record that takes a trail a step towards what its file holds now.

var errSaving = errors.New("the game may be half way through saving its file")

// next returns the file's next record, whose data is in buf, which is larger than a window.
// That is read together with the last bytes that were recorded, and so is known to go on
// from those even if the file was written anew between two looks.
func (t *trail) next(file io.ReaderAt, size uint64, buf []byte) (blocks.Record, error) {
	last := t.recent[max(len(t.recent)-trailWindow, 0):]
	from := t.length() - uint64(len(last))
	if size < t.length() {
		return t.resave(file, size)
	}
	head := buf[:len(t.head)]
	if err := readAll(file, head, 0); err != nil {
		return blocks.Record{}, err
	}
	var headNow []byte
	if !bytes.Equal(head, t.head) {
		headNow = bytes.Clone(head)
	}
	buf = buf[:min(uint64(len(buf)), size-from)]
	if err := readAll(file, buf, from); err != nil {
		return blocks.Record{}, err
	}
	if buf = buf[:len(last)+t.unreserved(buf[len(last):], t.length())]; t.reserving {
		// The first reading may have passed a place just before the game filled it.
		if err := readAll(file, buf, from); err != nil {
			return blocks.Record{}, err
		}
	}
	switch {
	case t.continues(last, buf[:len(last)]):
		t.headNow = headNow
		return blocks.Record{Data: buf[len(last):]}, nil
	case size == t.length() && !t.revised:
		return blocks.Record{}, nil // nothing would be spliced, so it is for compare to say
	}
	return t.resave(file, size)
}

// continues reports whether a file's last window, which was once recorded, still leads to what follows it.
func (t *trail) continues(was, now []byte) bool {
	if t.revised {
		return bytes.Equal(was, now)
	}
	// Clear of the header, even a quarter is too much: two games have many bytes in common.
	var diff rewrite.Diff
	share := uint64(2)
	if diff.Add(0, was, now); t.length() >= 2*trailWindow {
		share = 4
	}
	return !diff.Exceeds(share) && rewrite.Continues(was, now) &&
		(!t.sameGame() || rewrite.Departure(t.length()-uint64(len(was)), was, now) == len(was))
}

// resave is for a file whose ending has changed. It returns a revision if that is still
// the same game.
func (t *trail) resave(file io.ReaderAt, size uint64) (blocks.Record, error) {
	if size < t.recentAt()+trailWindow && t.recentAt() > 0 {
		head := make([]byte, min(size, trailWindow))
		if err := readAll(file, head, 0); err != nil {
			return blocks.Record{}, err
		}
		return blocks.Record{}, t.unlessStart(file, t.head, head)
	}
	was := t.recent[max(len(t.recent)-trailReach, 0):]
	from := t.length() - uint64(len(was))
	now := make([]byte, min(size, t.length()+readSize)-from)
	again := make([]byte, len(now))
	if err := errors.Join(readAll(file, now, from), readAll(file, again, from)); err != nil {
		return blocks.Record{}, err
	} else if !bytes.Equal(now, again) {
		return blocks.Record{}, errSaving
	}
	if t.reserving {
		now = bytes.TrimRight(now, "\x00")
	}
	fork := rewrite.Fork(was, now)
	// No game is played so soon after another, and to a greater length.
	switch same := rewrite.IsResave(was, now, fork) || (t.brisk || t.revised) && rewrite.Outgrows(from, was, now); {
	case same && (from == 0 || fork >= trailWindow || t.detached()):
		return blocks.Record{Section: blocks.Revision, Offset: from + uint64(fork), Data: now[fork:]}, nil
	case same && len(was) < trailReach:
		if err := t.recall(trailReach); err != nil {
			return blocks.Record{}, err
		}
		return t.resave(file, size)
	case len(now) < len(was):
		return blocks.Record{}, t.unlessStart(file, was, now)
	}
	return blocks.Record{}, t.overwritten(file)
}

func (t *trail) unlessStart(file io.ReaderAt, was, now []byte) error {
	if rewrite.IsStart(was, now) {
		return errSaving
	}
	return t.overwritten(file)
}

// holds checks that a file has the recorded game, and reports whether it has just that.
// The trail stays as it is.
func (t *trail) holds(file io.ReaderAt, size uint64) (same bool, err error) {
	probe := *t
	r, err := probe.next(file, size, make([]byte, trailWindow+1))
	if err != nil || r.Section == blocks.Revision {
		return false, err
	}
	err = probe.compare(file)
	return err == nil && size == t.length() && len(probe.found) == 0, err
}
