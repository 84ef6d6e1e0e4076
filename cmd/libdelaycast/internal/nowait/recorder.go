package nowait

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node"
)

var errClosedRecorder = errors.New("the recorder is closed: open another")

// A Recorder is a [node.Recorder] that takes records before its journal is open.
// Those get their times only then, which errs late.
type Recorder struct {
	player *Player
	play   *opening[*node.Recorder]
	ending chan struct{} // closed when err is set

	mu      sync.Mutex
	live    *node.Recorder // set once the queue has been emptied into it
	queue   []node.Record
	paused  bool
	details map[string]string // until it is live; replaced, and never changed
	err     error             // why no more records are taken
	reason  error             // what spectators are told; nil if the game ended
}

// run is the play's life, until its last block is on the disk.
func (r *Recorder) run(cfg node.PlayConfig) error {
	var play *node.Recorder
	player, err := r.player.node.wait()
	if err == nil {
		play, err = player.Record(cfg)
	}
	if err != nil {
		_ = r.end(err, nil) // the caller gets the error, if the game has stopped listening
	}
	unheard := r.drain(play, cfg.Details)
	r.play.finish(play, err)
	if err != nil {
		return err
	}
	<-r.ending
	err = play.CloseWithError(r.reason)
	if unheard != nil {
		return Invalid("a record was refused after its play had been ended: %v", unheard)
	}
	return err
}

// drain empties the queue into play, or drops it if that is nil. It copies outside
// the lock, so that the game does not wait for it. It returns a refusal that came too
// late for the recorder to report.
func (r *Recorder) drain(play *node.Recorder, began map[string]string) (unheard error) {
	refused := play == nil
	for {
		r.mu.Lock()
		queue := r.queue
		if r.queue = nil; len(queue) == 0 {
			if r.live = play; play != nil && r.paused {
				play.SetPaused(true)
			}
			if play != nil {
				changeDetails(play, began, r.details)
			}
			r.mu.Unlock()
			return unheard
		}
		r.mu.Unlock()
		for _, record := range queue {
			r.player.queued.Add(-cost(record))
			if refused {
				continue
			}
			if err := play.WriteRecord(record); err != nil {
				if refused = true; r.end(err, nil) != nil {
					unheard = err
				}
			}
		}
	}
}

// changeDetails removes first, so that what fits as a whole fits at each step.
func changeDetails(play *node.Recorder, from, to map[string]string) {
	// Both have been checked, so only a play that has ended refuses.
	for key, value := range from {
		if to[key] != value {
			_ = play.SetDetail(key, "")
		}
	}
	for key, value := range to {
		_ = play.SetDetail(key, value)
	}
}

func cost(r node.Record) int64 { return int64(len(r.Data)) + recordCost }

// Write copies a record. One that is refused ends the play as incomplete.
func (r *Recorder) Write(record node.Record) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.err != nil:
	case r.live != nil:
		if err := r.live.WriteRecord(record); err != nil {
			r.stop(err, nil)
		}
	case len(record.Data) > blocks.MaxRecord:
		r.stop(endedEarly(blocks.ErrTooLarge.Error()), blocks.ErrTooLarge)
	case r.player.queued.Add(cost(record)) > maxQueued:
		r.player.queued.Add(-cost(record))
		reason := fmt.Errorf("%d MiB were recorded before the journal was open", maxQueued>>20)
		r.stop(endedEarly(reason.Error()), reason)
	default:
		record.Data = slices.Clone(record.Data)
		r.queue = append(r.queue, record)
	}
	return r.err
}

// SetDetail changes one of the play's details.
func (r *Recorder) SetDetail(key, value string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.err
	} else if r.live != nil {
		return r.live.SetDetail(key, value)
	}
	details := map[string]string{}
	maps.Copy(details, r.details)
	details[key] = value
	if err := checkDetails(details); err != nil {
		return err
	}
	maps.DeleteFunc(details, func(_, value string) bool { return value == "" })
	r.details = details
	return nil
}

// SetPaused says whether the game is paused.
func (r *Recorder) SetPaused(paused bool) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.err
	}
	if r.paused = paused; r.live != nil {
		r.live.SetPaused(paused)
	}
	return nil
}

// Abort ends the play as incomplete.
func (r *Recorder) Abort(reason string) error {
	if reason == "" {
		return Invalid("there is no reason: say what spectators should be told")
	}
	return r.end(endedEarly(reason), errors.New(reason))
}

// Close ends the play as whole, unless it has ended already.
func (r *Recorder) Close() { _ = r.end(errClosedRecorder, nil) }

// end stops the play, or returns why it had stopped before.
func (r *Recorder) end(err, reason error) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err != nil {
		return r.err
	}
	r.stop(err, reason)
	return nil
}

// stop is called once, with r.mu held.
func (r *Recorder) stop(err, reason error) {
	r.err, r.reason = err, reason
	close(r.ending)
}

// Poll reports whether the play is open, and still takes records.
func (r *Recorder) Poll() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.err == nil && r.live == nil {
		return ErrAgain
	}
	return r.err
}

// Status describes the recorder and its player.
func (r *Recorder) Status() Status { return describe(r.Poll(), r.player.node, &r.player.log) }
