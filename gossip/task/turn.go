package task

import "context"

// A Turn lets one goroutine at a time do some slow work, such as writing a file. It guards no
// memory, so nobody takes it only to read.
type Turn chan struct{}

// NewTurn returns a turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// NewTurns returns one that so many goroutines can have at once.
func NewTurns(count int) Turn { return make(Turn, count) }

// Take waits for the turn, and returns the function that gives it up.
func (t Turn) Take() (done func()) {
	t <- struct{}{}
	return func() { <-t }
}

// TakeUnless is [Turn.Take], but gives up when ctx ends.
func (t Turn) TakeUnless(ctx context.Context) (done func(), ok bool) {
	select {
	case t <- struct{}{}:
		return func() { <-t }, true
	case <-ctx.Done():
		return nil, false
	}
}
