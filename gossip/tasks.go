package gossip

import (
	"context"
	"sync"
)

// tasks owns goroutines: it cancels them and waits for them.
type tasks struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex // orders run against stop
	running sync.WaitGroup
}

func newTasks(parent context.Context) *tasks {
	t := &tasks{}
	t.ctx, t.cancel = context.WithCancel(parent)
	return t
}

// run starts f, or returns false if the tasks have been cancelled.
func (t *tasks) run(f func(context.Context)) bool {
	if !t.enter() {
		return false
	}
	go func() {
		defer t.running.Done()
		f(t.ctx)
	}()
	return true
}

// do is run on the caller's goroutine.
func (t *tasks) do(f func(context.Context)) {
	if t.enter() {
		defer t.running.Done()
		f(t.ctx)
	}
}

func (t *tasks) enter() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.ctx.Err() != nil {
		return false
	}
	t.running.Add(1)
	return true
}

func (t *tasks) stop() {
	t.mu.Lock()
	t.cancel()
	t.mu.Unlock()
	t.running.Wait()
}

// A bell wakes one goroutine. Rings that it has not yet heard count as one.
type bell chan struct{}

func newBell() bell { return make(bell, 1) }

func (b bell) ring() {
	select {
	case b <- struct{}{}:
	default:
	}
}

// A change wakes everybody who is waiting for it. Its owner's lock guards it.
type change struct{ happened chan struct{} }

func (c *change) next() <-chan struct{} {
	if c.happened == nil {
		c.happened = make(chan struct{})
	}
	return c.happened
}

func (c *change) announce() {
	if c.happened != nil {
		close(c.happened)
		c.happened = nil
	}
}
