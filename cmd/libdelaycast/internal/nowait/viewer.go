package nowait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/delaycast/delaycast/node"
)

// A Viewer is a [node.Viewer] that is read a little ahead of its caller.
type Viewer struct {
	spectator *Spectator
	round     *opening[*node.Viewer]
	ctx       context.Context
	cancel    context.CancelCauseFunc
	taken     chan struct{} // has a token after a record has left the queue

	mu     sync.Mutex
	queue  []node.Record
	unread int64 // the queue's cost
	err    error // comes after the queue
}

func (v *Viewer) run(pick node.Pick) {
	viewer, err := v.open(pick)
	v.round.finish(viewer, err)
	if err == nil {
		err = v.fill(viewer)
		// Until the game closes it, the viewer goes on serving the round to others.
		context.AfterFunc(v.ctx, func() { _ = viewer.Close() })
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	v.err = err
}

func (v *Viewer) open(pick node.Pick) (*node.Viewer, error) {
	select {
	case <-v.spectator.node.done:
	case <-v.ctx.Done():
		return nil, context.Cause(v.ctx)
	}
	spectator, err := v.spectator.node.wait()
	if err != nil {
		return nil, err
	}
	return spectator.Watch(v.ctx, pick)
}

func (v *Viewer) fill(viewer *node.Viewer) error {
	for {
		record, err := viewer.Next()
		if err != nil {
			return err
		}
		v.mu.Lock()
		v.queue, v.unread = append(v.queue, record), v.unread+cost(record)
		v.mu.Unlock()
		for v.full() {
			select {
			case <-v.taken:
			case <-v.ctx.Done():
				return context.Cause(v.ctx)
			}
		}
	}
}

func (v *Viewer) full() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.unread >= maxUnread
}

// Next takes the next record that is due. One with more than capacity bytes comes with
// [ErrTooSmall], and stays the next. The round ends as in [node.Viewer.Next].
func (v *Viewer) Next(capacity int) (node.Record, error) {
	if err := context.Cause(v.ctx); err != nil {
		return node.Record{}, err
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.queue) == 0 {
		return node.Record{}, cmp.Or(v.err, ErrAgain)
	}
	record := v.queue[0]
	if len(record.Data) > capacity {
		return record, fmt.Errorf("%w: give the next record %d bytes or more", ErrTooSmall, len(record.Data))
	}
	v.queue[0] = node.Record{}
	v.queue, v.unread = v.queue[1:], v.unread-cost(record)
	select {
	case v.taken <- struct{}{}:
	default:
	}
	return record, nil
}

// Poll reports whether the viewer is open. It fails once there is nothing left to
// read but an error.
func (v *Viewer) Poll() error {
	_, err := v.round.poll()
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.queue) == 0 && v.err != io.EOF {
		err = cmp.Or(err, v.err)
	}
	return cmp.Or(context.Cause(v.ctx), err)
}

// Status describes the viewer and its spectator.
func (v *Viewer) Status() Status {
	s := describe(v.Poll(), v.spectator.node, &v.spectator.log)
	if viewer, err := v.round.poll(); err == nil {
		s.Progress = new(viewer.Progress())
	}
	return s
}

// Close stops the viewer.
func (v *Viewer) Close() { v.cancel(errors.New("the viewer is closed: open another")) }
