package nowait

import "sync"

// An opening is a value that is being made in the background.
type opening[T any] struct {
	done  chan struct{} // closed once the rest is set
	value T
	err   error
}

func newOpening[T any]() *opening[T] { return &opening[T]{done: make(chan struct{})} }

func (o *opening[T]) finish(value T, err error) {
	o.value, o.err = value, err
	close(o.done)
}

func (o *opening[T]) wait() (T, error) {
	<-o.done
	return o.value, o.err
}

func (o *opening[T]) poll() (value T, err error) {
	select {
	case <-o.done:
		return o.value, o.err
	default:
		return value, ErrAgain
	}
}

// closing holds the nodes that have been closed and have yet to stop. A new node
// waits for them, since it may want their port, or their journals.
var closing sync.Map // of the channel that is closed when one has stopped

func closingNow() (stopped []chan struct{}) {
	for c := range closing.Range {
		stopped = append(stopped, c.(chan struct{}))
	}
	return stopped
}

func stopInBackground(stop func()) {
	stopped := make(chan struct{})
	closing.Store(stopped, nil)
	go func() {
		defer close(stopped)
		defer closing.Delete(stopped)
		stop()
	}()
}

// openNode starts a node in the background.
func openNode[T any](open func() (T, error)) *opening[T] {
	o, earlier := newOpening[T](), closingNow()
	go func() {
		for _, stopped := range earlier {
			<-stopped
		}
		o.finish(open())
	}()
	return o
}
