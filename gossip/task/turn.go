package task

// A Turn lets one goroutine at a time do some slow work, such as writing a file. It guards no
// memory, so nobody takes it only to read.
type Turn chan struct{}

// NewTurn returns a turn that nobody has.
func NewTurn() Turn { return make(Turn, 1) }

// Take waits for the turn, and returns the function that gives it up.
func (t Turn) Take() (done func()) {
	t <- struct{}{}
	return func() { <-t }
}
