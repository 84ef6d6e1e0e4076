package host

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"maps"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// A match that is over sleeps until somebody asks for it: it has no goroutine, no open file and
// no part in the network, and its store has a summary that stands in for it.

func (m *Match) running() *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.session
}

func (m *Match) isAwake() bool { return m.running() != nil }

// use calls f with the match's session, which stays awake meanwhile.
func (m *Match) use(f func(*session) error) error {
	s, done, err := m.wake()
	if err != nil {
		return err
	}
	defer done()
	return f(s)
}

// wake returns the match's session, which stays awake until done.
func (m *Match) wake() (s *session, done func(), err error) {
	if s = m.enter(); s == nil {
		defer m.waking.Take()()
		if s = m.enter(); s == nil {
			err = m.start(false)
			s = m.enter()
		}
	}
	if s == nil {
		return nil, nil, cmp.Or(err, fault.ErrClosed)
	}
	return s, func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.users--
	}, nil
}

func (m *Match) enter() *session {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.session == nil || m.stopped {
		return nil
	}
	m.users++
	return m.session
}

// awaitCallers has a ticket's holder wake the match.
func (m *Match) awaitCallers() {
	m.host.node.Sleep(m.terms.ID, m.admission(), func() {
		_ = m.use(func(*session) error { return nil }) // the status has the problem
	})
}

// start runs a session. It is the first if the match has not slept since the host started.
func (m *Match) start(first bool) error {
	h := m.host
	if m.isStopped() || !h.tasks.Enter() {
		return fault.ErrClosed
	}
	defer h.tasks.Leave()
	s, err := startSession(m, first)
	m.mu.Lock()
	news := err != nil && m.failure == nil && !first
	if m.session, m.failure = s, err; err == nil {
		m.status = nil
	}
	m.mu.Unlock()
	if news {
		h.cfg.Logger.Error("A closed match cannot be woken.", "error", err)
	}
	if err != nil {
		return err
	}
	h.setAwake(m, s)
	h.tasks.Go(func(ctx context.Context) {
		for task.Pause(ctx, upkeepEvery, s.Tasks.Context().Done()) && s.Tasks.Context().Err() == nil {
			if s.isOver() && s.Net.Idle() {
				m.sleep(s)
			}
		}
	})
	return nil
}

func (m *Match) isStopped() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.stopped
}

func (m *Match) sleep(s *session) {
	defer m.waking.Take()()
	last, relays := s.status(), s.Net.Relays()
	m.mu.Lock()
	free := m.session == s && m.users == 0
	if free {
		m.session, m.relays, m.status = nil, relays, &last
	}
	m.mu.Unlock()
	if free {
		m.awaitCallers()
		_ = m.end(s) // without its summary, the next host wakes it once
	}
}

// stop ends the match for good. Unless lastWord is nil, it is called first, if the match is awake.
func (m *Match) stop(lastWord func(*session)) error {
	defer m.waking.Take()()
	m.mu.Lock()
	s, again := m.session, m.stopped
	m.stopped = true
	m.mu.Unlock()
	if s == nil || again {
		return nil
	}
	if lastWord != nil {
		lastWord(s)
	}
	return m.end(s)
}

func (m *Match) end(s *session) error {
	m.host.setAwake(m, nil)
	over, err := s.stop()
	if !over {
		return errors.Join(err, m.store.Close(nil))
	}
	last := s.status()
	last.Audience, last.Presence = 0, nil
	m.mu.Lock()
	m.status = &last
	m.mu.Unlock()
	encoded, _ := json.Marshal(last) // without it the match is woken for its status
	return errors.Join(err, m.store.Close(&pb.Summary{WatchTicket: m.watchTicket(nil).String(), Status: encoded}))
}

func (h *Host) setAwake(m *Match, s *session) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.awake[m.terms.ID] = s; s == nil {
		delete(h.awake, m.terms.ID)
	}
}

func (h *Host) sessions() map[[16]byte]*session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return maps.Clone(h.awake)
}

func (h *Host) session(id [16]byte) *session {
	h.mu.Lock()
	defer h.mu.Unlock()
	return h.awake[id]
}
