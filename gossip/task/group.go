package task

import (
	"context"
	"sync"
)

// A Group is goroutines that are cancelled and waited for together.
type Group struct {
	ctx    context.Context
	cancel context.CancelFunc

	mu      sync.Mutex // orders Enter against Stop
	running sync.WaitGroup
}

// NewGroup returns a group that is also cancelled when parent ends.
func NewGroup(parent context.Context) *Group {
	g := &Group{}
	g.ctx, g.cancel = context.WithCancel(parent)
	return g
}

// Context ends when the group is cancelled.
func (g *Group) Context() context.Context { return g.ctx }

// Go starts f even in a cancelled group, so f may be relied on to clean up. The caller
// must know that Stop has not returned.
func (g *Group) Go(f func(context.Context)) { g.running.Go(func() { f(g.ctx) }) }

// TryGo starts f, or returns false if the group is cancelled. It may be called at any time.
func (g *Group) TryGo(f func(context.Context)) bool {
	if !g.Enter() {
		return false
	}
	go func() {
		defer g.Leave()
		f(g.ctx)
	}()
	return true
}

// Enter counts the caller's own goroutine in until Leave, or returns false if the group is cancelled.
func (g *Group) Enter() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.ctx.Err() != nil {
		return false
	}
	g.running.Add(1)
	return true
}

// Leave ends an Enter.
func (g *Group) Leave() { g.running.Done() }

// Cancel tells the goroutines to return.
func (g *Group) Cancel() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.cancel()
}

// Wait returns once they all have.
func (g *Group) Wait() { g.running.Wait() }

// Stop is Cancel and then Wait.
func (g *Group) Stop() {
	g.Cancel()
	g.Wait()
}
