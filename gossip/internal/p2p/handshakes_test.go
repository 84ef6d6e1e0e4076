package p2p

import (
	"testing"
	"time"
)

func TestHandshakesAreSpacedUntilOneIsQuick(t *testing.T) {
	var h Handshakes
	now := time.Unix(1000, 0)
	both := func() bool {
		now = now.Add(time.Minute)
		h.Dialling(now)
		h.answer(now)
		return h.answer(now) && !h.Busy(now)
	}
	if !both() {
		t.Error("a new node holds back")
	}
	if earlier := now.Add(-time.Nanosecond); h.Busy(earlier) || !h.answer(earlier) {
		t.Error("one is held back for having read the clock first")
	}
	if h.greeted(time.Second); both() || h.Busy(now.Add(thinSpacing)) {
		t.Error("after a slow greeting they are not spaced, or for too long")
	}
	if h.greeted(100 * time.Millisecond); !both() {
		t.Error("one slow peer makes the uplink seem thin")
	}
}
