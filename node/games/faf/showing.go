package faf

import (
	"context"
	"fmt"
	"io"
	"net"
	"sync"
)

// A showing is one game's stream as far as it has come. Each reader gets it from the start.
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

// sendTo closes game at the end of the stream, or when it or ctx has gone. It reports whether game got all of it.
func (s *showing) sendTo(ctx context.Context, game net.Conn) bool {
	// Nothing is written during a countdown, so only a read notices a game that quits.
	ctx, gone := context.WithCancel(ctx)
	var reader sync.WaitGroup
	reader.Go(func() {
		_, _ = io.Copy(io.Discard, game)
		gone()
	})
	defer reader.Wait()
	defer gone()
	context.AfterFunc(ctx, func() { _ = game.Close() })
	for sent := 0; ; {
		now, ok := s.await(ctx, func(now state) bool { return len(now.data) > sent || now.ended })
		if !ok || sent == len(now.data) {
			return ok
		}
		if !now.seen {
			s.update(func(now *state) { now.seen = true })
		}
		if _, err := game.Write(now.data[sent:]); err != nil {
			return false
		}
		sent = len(now.data)
	}
}
