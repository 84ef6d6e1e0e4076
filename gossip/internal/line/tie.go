package line

import (
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A Tie is what the mesh lanes of one connection share, so that many cost no more at rest
// than one. It is safe for concurrent use.
type Tie struct {
	mu               sync.Mutex
	heardAt, spokeAt time.Time
	chosen           int
}

// Tie returns that of the line's connection.
func (l *Line) Tie() *Tie { return l.end.conns.tie(l.Conn()) }

// ShareSilence has the receiver count, as a sign of life, what comes on any line of the
// connection for which it has been called.
func (l *Line) ShareSilence() { l.source.tie = l.Tie() }

func (t *Tie) hear(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.heardAt = now
}

func (t *Tie) lastHeard() time.Time {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.heardAt
}

// Speak takes it that something is sent now.
func (t *Tie) Speak(now time.Time) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.spokeAt = now
}

// Beat is [Tie.Speak] unless something was sent within gap. It then returns what is left of that.
func (t *Tie) Beat(now time.Time, gap time.Duration) (wait time.Duration) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if wait = gap - now.Sub(t.spokeAt); wait > 0 {
		return wait
	}
	t.spokeAt = now
	return 0
}

// Choose counts the connection among [Endpoint.Chosen], until done is called.
func (t *Tie) Choose() (done func()) {
	count := func(delta int) {
		t.mu.Lock()
		defer t.mu.Unlock()
		t.chosen += delta
	}
	count(1)
	return func() { count(-1) }
}

func (t *Tie) isChosen() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.chosen > 0
}

// Chosen returns the connections to the spectators that the node has picked as neighbours, in
// any channel of any match.
func (e *Endpoint) Chosen() (chosen []network.Conn) {
	e.conns.mu.Lock()
	defer e.conns.mu.Unlock()
	for conn, u := range e.conns.usage {
		if u.tie.isChosen() {
			chosen = append(chosen, conn)
		}
	}
	return chosen
}
