package gossip

import (
	"maps"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/gossip/internal/line"
)

// A directory is the matches that a node knows of. It hands each call to the right one.
type directory struct {
	mu      sync.Mutex
	joined  map[[16]byte]int
	started map[[16]byte]*Match
	absent  map[[16]byte]absence
	closing bool
}

// An absence stands for a match that is asleep, or without wake, deleted.
type absence struct {
	admission [32]byte
	wake      func()
	noun      string // of one that is deleted
}

func newDirectory() *directory {
	return &directory{joined: map[[16]byte]int{}, started: map[[16]byte]*Match{}, absent: map[[16]byte]absence{}}
}

// join records a match until leave is called.
func (d *directory) join(id [16]byte) (leave func()) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.joined[id]++
	return sync.OnceFunc(func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		if d.joined[id]--; d.joined[id] == 0 {
			delete(d.joined, id)
		}
	})
}

func (d *directory) start(m *Match) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.started[m.session.Match] = m
}

func (d *directory) stop(m *Match) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.started[m.session.Match] == m {
		delete(d.started, m.session.Match)
	}
}

func (d *directory) setAbsent(id [16]byte, a absence) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.absent[id] = a
}

// knows reports whether peers may subscribe to a match's topics. They do so once, when they
// connect, which is before they wake a match that is asleep.
func (d *directory) knows(id [16]byte) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.joined[id] > 0 || d.absent[id].wake != nil
}

// close refuses callers from now on, and returns the matches that are started.
func (d *directory) close() []*Match {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.closing = true
	return slices.Collect(maps.Values(d.started))
}

// find returns the started match of a caller, or else what stands for it. Without the
// proof of a ticket, it gets neither.
func (d *directory) find(c line.Call) (_ *Match, _ *absence, closing bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.closing {
		return nil, nil, true
	}
	if m := d.started[c.Match]; m != nil && c.Proves(m.session.Admission) {
		return m, nil, false
	}
	if a, ok := d.absent[c.Match]; ok && c.Proves(a.admission) {
		return nil, &a, false
	}
	return nil, nil, false
}

func (d *directory) answer(c line.Call) {
	m, absent, closing := d.find(c)
	if absent != nil && absent.wake != nil {
		absent.wake()
		m, absent, closing = d.find(c)
	}
	switch {
	case m != nil:
		m.serve(c)
	case closing: // its matches are gone only until it is started again
		c.Refuse(false, "it is shutting down")
	case absent != nil && absent.wake == nil:
		c.RefuseWith(Refusal{Final: true, NoMatch: true, Deleted: true, Reason: "the " + absent.noun + " has been deleted; ask the organiser what takes its place"})
	default: // it is not final, or a caller that knows no better would never come back
		c.RefuseWith(Refusal{NoMatch: true, Reason: "it has no match for this ticket; check that the host runs on the right folder, or ask the organiser for a new ticket"})
	}
}
