package task

import (
	"context"
	"slices"
	"sync"
	"time"
)

// A Signal wakes everybody who is waiting for something to change. Take Next before
// looking at the thing, and no change is missed.
type Signal struct {
	mu      sync.Mutex
	waiting chan struct{}
	chores  []*Chore
}

// Rings has each Raise ring a chore, until stop is called.
func (s *Signal) Rings(c *Chore) (stop func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.chores = append(s.chores, c)
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.chores = slices.DeleteFunc(s.chores, func(other *Chore) bool { return other == c })
	}
}

// Next returns a channel that the next Raise closes.
func (s *Signal) Next() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting == nil {
		s.waiting = make(chan struct{})
	}
	return s.waiting
}

// Raise never blocks.
func (s *Signal) Raise() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.waiting != nil {
		close(s.waiting)
		s.waiting = nil
	}
	for _, c := range s.chores {
		c.Ring()
	}
}

// A Bell wakes one goroutine. Rings that it has not yet heard count as one.
type Bell chan struct{}

// NewBell returns a bell that has not rung.
func NewBell() Bell { return make(Bell, 1) }

// Ring never blocks.
func (b Bell) Ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// Pause waits for d, or less if wake is ready first, and reports whether ctx is still alive.
// It takes a short d for a millisecond, so that no loop around it spins. Callers look at
// their own clock again afterwards: a timer knows nothing of a suspend.
func Pause(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	return wait(ctx, beatOf(ctx).lengthen(max(d, time.Millisecond)), wake)
}

// Sleep waits for d, if that is positive, and reports whether ctx is still alive.
func Sleep(ctx context.Context, d time.Duration) bool { return wait(ctx, d, nil) }

func wait(ctx context.Context, d time.Duration, wake <-chan struct{}) bool {
	if d > 0 {
		timer := time.NewTimer(d)
		defer timer.Stop()
		select {
		case <-ctx.Done():
		case <-wake:
		case <-timer.C:
		}
	}
	return ctx.Err() == nil
}

// IsClosed reports whether c, on which nothing is ever sent, has been closed.
func IsClosed(c <-chan struct{}) bool {
	select {
	case <-c:
		return true
	default:
		return false
	}
}
