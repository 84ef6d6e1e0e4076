package line

import (
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
)

// A Presence is what the mesh lanes of one connection share, so that many cost no more at rest
// than one. It is safe for concurrent use.
type Presence struct {
	mu               sync.Mutex
	heardAt, spokeAt time.Time
	chosen           int
}

// Presence returns that of the line's connection.
func (l *Line) Presence() *Presence { return l.end.conns.presence(l.Conn()) }

// ShareSilence has the receiver count, as a sign of life, what comes on any line of the
// connection for which it has been called.
func (l *Line) ShareSilence() { l.source.presence = l.Presence() }

func (p *Presence) hear(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.heardAt = now
}

func (p *Presence) lastHeard() time.Time {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.heardAt
}

// Speak takes it that something is sent now, unless something was within gap. It then returns
// what is left of that.
func (p *Presence) Speak(now time.Time, gap time.Duration) (wait time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if wait = gap - now.Sub(p.spokeAt); wait > 0 {
		return wait
	}
	p.spokeAt = now
	return 0
}

// Choose counts the connection among [Endpoint.Chosen], until done is called.
func (p *Presence) Choose() (done func()) {
	count := func(delta int) {
		p.mu.Lock()
		defer p.mu.Unlock()
		p.chosen += delta
	}
	count(1)
	return func() { count(-1) }
}

func (p *Presence) isChosen() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.chosen > 0
}

// Chosen returns the connections to the spectators that the node has picked as neighbours, in
// any channel of any match.
func (e *Endpoint) Chosen() (chosen []network.Conn) {
	e.conns.mu.Lock()
	defer e.conns.mu.Unlock()
	for conn, u := range e.conns.usage {
		if u.presence.isChosen() {
			chosen = append(chosen, conn)
		}
	}
	return chosen
}

// A Floor is held by one of a node's channels at a time. It is safe for concurrent use.
type Floor struct {
	mu     sync.Mutex
	holder any
	until  time.Time
}

// Take gives who the floor until some time, unless another has it.
func (f *Floor) Take(who any, now, until time.Time) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.holder != who && now.Before(f.until) {
		return false
	}
	if f.holder = who; until.After(f.until) {
		f.until = until
	}
	return true
}
