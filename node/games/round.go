package games

import (
	"cmp"
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node"
)

// A sequenceRound is whichever round begins next. It reports its end, and closes its viewer then.
type sequenceRound struct {
	sequence *Sequence
	ctx      context.Context
	drop     context.CancelCauseFunc
	// switched says that it was dropped for the user's choice.
	switched atomic.Bool

	// reading is held by a call of Next, and guards the rest.
	reading sync.Mutex
	attempt *attempt // set once it has begun
	leave   func()   // ends that attempt's watching
	err     error
}

func (r *sequenceRound) Next() (record node.Record, err error) {
	r.reading.Lock()
	defer r.reading.Unlock()
	switch {
	case r.err != nil:
		return node.Record{}, r.err
	case r.attempt == nil:
		record, err = r.begin()
	default:
		record, err = r.attempt.viewer.Next()
	}
	if err != nil {
		r.end(err)
	}
	return record, err
}

// begin returns the first record of the round that is wanted when that comes.
func (r *sequenceRound) begin() (node.Record, error) {
	s := r.sequence
	s.before = s.listing()
	if err := s.followPick(r.ctx); err != nil {
		return node.Record{}, err
	}
	for r.ctx.Err() == nil {
		if record, settled, err := r.try(); settled {
			return record, err
		}
	}
	return node.Record{}, context.Cause(r.ctx)
}

// try waits for the round that is wanted now, until it begins or another is.
func (r *sequenceRound) try() (_ node.Record, settled bool, _ error) {
	s := r.sequence
	changed, asked := s.Spectator.Changed(), s.Spectator.Following()
	ctx, cancel := context.WithCancel(r.ctx)
	w := &watcher{round: r, asked: asked, wanted: s.wanted(asked), cancel: cancel}
	var watching sync.WaitGroup
	if s.Pick.Round == 0 {
		watching.Go(func() { w.run(ctx, changed) })
	}
	leave := func() {
		cancel()
		watching.Wait()
	}
	a, err := s.open(ctx, asked)
	var record node.Record
	switch {
	case a != nil:
		w.set(a)
		s.note(a.viewer, nil)
		record, err = a.viewer.Next()
	case err == nil:
		task.Pause(ctx, time.Hour, changed)
	}
	// A match that closes says so to whoever waits for one more round.
	unplayed := a != nil && s.Pick.Round == 0 && errors.Is(err, node.ErrInvalid) && a.viewer.Progress().Phase == node.Finished
	voided := a != nil && s.Pick.Round == 0 && errors.Is(err, node.ErrVoid)
	if voided { // the game has had nothing of it, and so goes on waiting
		s.OnEnd(a.viewer.Progress(), err)
	}
	if a != nil && !unplayed && !voided && w.begin(ctx) {
		r.attempt, r.leave = a, leave
		return record, true, err
	}
	interrupted := ctx.Err() != nil
	if leave(); a != nil {
		_ = a.match.Close() // only the first spectator's can fail
		if s.note(nil, nil); unplayed {
			task.Pause(r.ctx, time.Second, changed)
		}
	}
	return node.Record{}, a == nil && err != nil && !interrupted, err
}

func (s *Sequence) note(viewer *node.Viewer, ended error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.latest, s.ended = viewer, ended
}

func (r *sequenceRound) end(err error) {
	s, a := r.sequence, r.attempt
	if r.err = err; a == nil {
		s.mu.Lock()
		s.over, s.ended = r.ctx.Err() == nil, err
		s.mu.Unlock()
		if err == io.EOF {
			r.drop(err)
		}
		return
	}
	p := a.viewer.Progress()
	// A round that the game has left counts as shown, and one that the user may come back to does not.
	if s.last, s.shown[a.place] = a.place, p.Round; r.switched.Load() {
		delete(s.shown, a.place)
	}
	if r.ctx.Err() == nil {
		s.OnEnd(p, err)
	}
	s.note(a.viewer, err)
	_ = a.match.Close() // only the first spectator's can fail
}

// close ends a round that the game has done with.
func (r *sequenceRound) close() {
	r.drop(errDropped)
	r.reading.Lock()
	defer r.reading.Unlock()
	if r.err == nil && r.attempt != nil {
		r.end(errDropped)
	}
	if r.err = cmp.Or(r.err, errDropped); r.leave != nil {
		r.leave()
	}
}

// A watcher ends one attempt when another place is wanted.
type watcher struct {
	round  *sequenceRound
	asked  node.Following
	wanted place
	cancel context.CancelFunc

	mu      sync.Mutex
	attempt *attempt
	begun   bool
}

func (w *watcher) set(a *attempt) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.attempt = a
}

// begin reports whether the attempt, whose context is ctx, is still wanted.
func (w *watcher) begin(ctx context.Context) bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.begun = ctx.Err() == nil
	return w.begun
}

func (w *watcher) run(ctx context.Context, changed <-chan struct{}) {
	spectator := w.round.sequence.Spectator
	for task.Pause(ctx, time.Hour, changed) {
		changed = spectator.Changed()
		w.judge(spectator.Following())
	}
}

func (w *watcher) judge(now node.Following) {
	w.mu.Lock()
	defer w.mu.Unlock()
	shown, listed := w.wanted, false
	if a := w.attempt; a != nil {
		shown, listed = a.place, a.viewer.Progress().Phase != node.Waiting
	}
	isNew := now.ChosenMatch != w.asked.ChosenMatch || now.ChosenSeat != w.asked.ChosenSeat
	chosen := isNew && (now.ChosenMatch != "" || now.ChosenSeat != "")
	switch w.asked = now; {
	case now.Match == "" || shown == place{now.Match, now.Seat} || !w.round.sequence.mayShow(now):
	case chosen && w.begun:
		w.round.switched.Store(true)
		w.round.drop(errDropped)
	case chosen || !listed && !w.begun:
		w.cancel()
	}
}
