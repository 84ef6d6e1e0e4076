package faf

import (
	"context"
	"fmt"
	"io"
	"sync"
)

// A showing is one round as far as it has come. Each game reads it from the start.
type showing struct {
	mu      sync.Mutex
	changed chan struct{}
	state
}

type state struct {
	data     []byte
	ended    bool
	watchers int
	// seen says that a game has been given at least the head.
	seen bool
}

func newShowing() *showing { return &showing{changed: make(chan struct{})} }

func (s *showing) update(change func(*state)) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change(&s.state)
	close(s.changed)
	s.changed = make(chan struct{})
}

// await returns the first state that is ready, or false if ctx ends first.
func (s *showing) await(ctx context.Context, ready func(state) bool) (state, bool) {
	for {
		s.mu.Lock()
		now, changed := s.state, s.changed
		s.mu.Unlock()
		if ready(now) {
			return now, true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return now, false
		}
	}
}

func (s *showing) Write(p []byte) (n int, err error) {
	s.update(func(now *state) {
		if len(now.data)+len(p) > maxReplay {
			err = fmt.Errorf("the round goes on past byte %d, which is the limit", maxReplay)
			return
		}
		now.data, n = append(now.data, p...), len(p)
	})
	return n, err
}

// sendTo returns at the end of the round, or when the game or ctx has gone.
func (s *showing) sendTo(ctx context.Context, game io.Writer) {
	for sent := 0; ; {
		now, ok := s.await(ctx, func(now state) bool { return len(now.data) > sent || now.ended })
		if !ok || sent == len(now.data) {
			return
		}
		if !now.seen {
			s.update(func(now *state) { now.seen = true })
		}
		if _, err := game.Write(now.data[sent:]); err != nil {
			return
		}
		sent = len(now.data)
	}
}
