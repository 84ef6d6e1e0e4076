package nowait

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/node"
)

// A Viewer is a [node.Viewer] that can be used before its spectator has joined. Until the
// game closes it, it goes on serving the round to others.
type Viewer struct {
	spectator *Spectator
	round     *opening[*node.Viewer]
	ctx       context.Context
	cancel    context.CancelCauseFunc

	mu   sync.Mutex
	pick node.Pick
	// held records have been looked at, and not taken. There are two only after a seek, and
	// until the second has come it is in doubt whether the first still leads to it.
	held    []node.Record
	inDoubt bool
}

func (v *Viewer) run() {
	spectator, err := v.spectator.await(v.ctx)
	if err != nil {
		v.round.finish(nil, err)
		return
	}
	v.mu.Lock()
	pick := v.pick
	v.mu.Unlock()
	viewer, err := spectator.Watch(v.ctx, pick)
	v.mu.Lock()
	defer v.mu.Unlock()
	if err == nil && v.pick != pick {
		err = viewer.Seek(v.pick.From, v.pick.Speed)
	}
	v.round.finish(viewer, err)
}

// peek returns the next record without taking it. The lock is held.
func (v *Viewer) peek() (node.Record, error) {
	viewer, err := v.round.poll()
	if err = cmp.Or(context.Cause(v.ctx), err); err != nil {
		return node.Record{}, err
	}
	if len(v.held) == 0 || v.inDoubt {
		record, ok, err := viewer.TryNext()
		switch {
		case ok && record.Jumped:
			v.held = []node.Record{record}
		case ok:
			v.held = append(v.held, record)
		case err == nil || len(v.held) == 0:
			return node.Record{}, cmp.Or(err, ErrAgain)
		}
		v.inDoubt = false
	}
	return v.held[0], nil
}

// Next takes the next record that is due. One with more than capacity bytes comes with
// [ErrTooSmall], and stays the next. The round ends as in [node.Viewer.Next].
func (v *Viewer) Next(capacity int) (node.Record, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	record, err := v.peek()
	switch {
	case err != nil:
	case len(record.Data) > capacity:
		err = fmt.Errorf("%w: give the next record %d bytes or more", ErrTooSmall, len(record.Data))
	default:
		v.held = slices.Delete(v.held, 0, 1)
	}
	return record, err
}

// Seek is [node.Viewer.Seek]. Before the viewer is open, it says where that is to start.
func (v *Viewer) Seek(position time.Duration, speed float64) error {
	v.mu.Lock()
	defer v.mu.Unlock()
	viewer, err := v.round.poll()
	if inRange := speed == 0 || speed >= node.MinSpeed && speed <= node.MaxSpeed; position < 0 || !inRange {
		return Invalid("there is no such position or speed: give one from 0 on, and a speed of 0 or from %v to %v", node.MinSpeed, node.MaxSpeed)
	} else if err == ErrAgain {
		v.pick.FromKeyframe, v.pick.From, v.pick.Speed = false, position, speed
		return nil
	}
	if err == nil {
		err = viewer.Seek(position, speed)
	}
	v.inDoubt = v.inDoubt || err == nil
	return err
}

// Detail returns one of the play's details, or "".
func (v *Viewer) Detail(key string) string {
	if viewer, err := v.round.poll(); err == nil {
		return viewer.Progress().Details[key]
	}
	return ""
}

// Poll reports whether the viewer is open. It fails once there is nothing left to
// read but an error.
func (v *Viewer) Poll() error {
	v.mu.Lock()
	defer v.mu.Unlock()
	if _, err := v.peek(); err != ErrAgain && err != io.EOF {
		return err
	}
	_, err := v.round.poll()
	return err
}

// Status describes the viewer and its spectator.
func (v *Viewer) Status() Status {
	s := describe(v.Poll(), v.spectator.node, v.spectator.log)
	if viewer, err := v.round.poll(); err == nil {
		s.Progress = new(viewer.Progress())
	}
	return s
}

// Close stops the viewer.
func (v *Viewer) Close() { v.cancel(errors.New("the viewer is closed: open another")) }
