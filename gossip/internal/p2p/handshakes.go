package p2p

import (
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	// quickGreeting is the most that a handshake and the first answer take on a good uplink,
	// with a peer on the same continent.
	quickGreeting = 350 * time.Millisecond
	// thinSpacing is what a handshake, and the parts that are sent again, take of a thin uplink.
	thinSpacing = 1500 * time.Millisecond
)

var errBusy = errors.New("another handshake is under way")

// Handshakes keeps a thin uplink to one handshake at a time. Each is several full packets,
// which are sent again if they wait, so a few at once would never end. It is safe for
// concurrent use.
type Handshakes struct {
	mu        sync.Mutex
	greetings []time.Duration // the last few
	// Callers have turns of their own, or a newcomer would seem to be behind a firewall.
	dialledAt, answeredAt time.Time
}

func (h *Handshakes) greeted(took time.Duration) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.greetings = append(h.greetings[max(len(h.greetings)-7, 0):], took)
}

// Spacing returns how long a handshake keeps the uplink busy; 0 unless that is thin.
func (h *Handshakes) Spacing() time.Duration {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.spacing()
}

func (h *Handshakes) spacing() time.Duration {
	if len(h.greetings) == 0 || slices.Min(h.greetings) <= quickGreeting {
		return 0
	}
	return thinSpacing
}

// tooSoon allows for a caller that read the clock before the last one did.
func (h *Handshakes) tooSoon(last, now time.Time) bool { return max(now.Sub(last), 0) < h.spacing() }

// Busy reports whether a dial should wait.
func (h *Handshakes) Busy(now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.tooSoon(h.dialledAt, now)
}

// Dialling records that a dial begins.
func (h *Handshakes) Dialling(now time.Time) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.dialledAt = now
}

// answer reports whether a caller may be answered now, and takes it that it is.
func (h *Handshakes) answer(now time.Time) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.tooSoon(h.answeredAt, now) {
		return false
	}
	h.answeredAt = now
	return true
}
