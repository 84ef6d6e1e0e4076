package spectator

import (
	"context"
	"errors"
	"io/fs"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/view"
)

// A Viewer is node.Viewer. One whose pick names no round moves on from a round that is
// declared void, as long as nothing of that has been read.
type Viewer struct {
	stop  context.CancelCauseFunc
	round atomic.Pointer[view.Viewer]
}

// read repeats a call that has ended at a void round, in the round that follows.
func read[T any](v *Viewer, call func(*view.Viewer) (T, error)) (T, error) {
	for {
		round := v.round.Load()
		result, err := call(round)
		if !errors.Is(err, fault.ErrVoid) {
			return result, err
		}
		if <-round.Done(); v.round.Load() == round {
			return result, err
		}
	}
}

func (v *Viewer) Read(p []byte) (int, error) {
	return read(v, func(round *view.Viewer) (int, error) { return round.Read(p) })
}

// Next is [view.Viewer.Next].
func (v *Viewer) Next() (blocks.Record, error) { return read(v, (*view.Viewer).Next) }

// NextEdit is [view.Viewer.NextEdit].
func (v *Viewer) NextEdit() (blocks.Record, error) { return read(v, (*view.Viewer).NextEdit) }

// TryNext is [view.Viewer.TryNext].
func (v *Viewer) TryNext() (blocks.Record, bool, error) {
	round := v.round.Load()
	record, ok, err := round.TryNext()
	if errors.Is(err, fault.ErrVoid) && (!task.IsClosed(round.Done()) || v.round.Load() != round) {
		return record, false, nil
	}
	return record, ok, err
}

// Seek is [view.Viewer.Seek].
func (v *Viewer) Seek(position time.Duration, speed float64) error {
	_, err := read(v, func(round *view.Viewer) (struct{}, error) { return struct{}{}, round.Seek(position, speed) })
	return err
}

// Progress is [view.Viewer.Progress].
func (v *Viewer) Progress() status.Progress { return v.round.Load().Progress() }

// Close stops the viewer, and waits until it has released its plays.
func (v *Viewer) Close() error {
	v.stop(fs.ErrClosed)
	for round := (*view.Viewer)(nil); round != v.round.Load(); {
		round = v.round.Load()
		<-round.Done()
	}
	return nil
}
