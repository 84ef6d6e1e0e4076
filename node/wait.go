package node

import (
	"context"
	"sync"
	"time"
)

// A signal wakes everybody who is waiting for something to change. Take next
// before looking at the thing, and no change is missed.
type signal struct {
	mu      sync.Mutex
	waiting chan struct{}
}

func (s *signal) next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

func (s *signal) raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
}

// pause waits for d, or less if wake is ready first. It reports whether ctx is
// still alive. Callers look at their own clock again afterwards: a timer knows
// nothing of a suspend.
func pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	timer := time.NewTimer(max(d, time.Millisecond))
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-wake:
	case <-timer.C:
	}
	return ctx.Err() == nil
}

// A crew is goroutines that are stopped and waited for together.
type crew struct {
	ctx    context.Context
	cancel context.CancelFunc
	sync.WaitGroup
}

func newCrew(parent context.Context) *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(parent)
	return c
}

func (c *crew) run(f func(context.Context)) { c.Go(func() { f(c.ctx) }) }

func (c *crew) stop() {
	c.cancel()
	c.Wait()
}

func isClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
