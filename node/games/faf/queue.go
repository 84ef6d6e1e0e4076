package faf

import (
	"bytes"
	"errors"
	"sync"
)

// maxQueued is more than an hour of a busy game.
const maxQueued = 8 << 20

var errBehind = errors.New("too much of the game's stream is waiting")

// A queue is a pipe whose writer never waits: it gives up on a reader that is too far
// behind. The game is thus held up by neither the recording nor the replay server.
type queue struct {
	changed *sync.Cond
	data    bytes.Buffer
	err     error // comes after the data
}

func newQueue() *queue { return &queue{changed: sync.NewCond(new(sync.Mutex))} }

func (q *queue) put(p []byte) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	if q.err == nil && q.data.Len()+len(p) > maxQueued {
		q.err = errBehind
	}
	if q.err == nil {
		q.data.Write(p)
	}
	q.changed.Signal()
}

// end drops whatever is put later. Only the first call counts.
func (q *queue) end(err error) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	if q.err == nil {
		q.err = err
	}
	q.changed.Signal()
}

func (q *queue) Read(p []byte) (int, error) {
	q.changed.L.Lock()
	defer q.changed.L.Unlock()
	for q.data.Len() == 0 {
		if q.err != nil {
			return 0, q.err
		}
		q.changed.Wait()
	}
	return q.data.Read(p)
}
