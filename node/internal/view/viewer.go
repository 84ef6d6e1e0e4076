package view

import (
	"context"
	"io"
	"io/fs"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// A Viewer reads one round; node.Viewer documents how. [Viewer.Read], [Viewer.Next] and
// [Viewer.NextEdit] belong to one goroutine, and the other methods may be called from any.
type Viewer struct {
	cursor *cursor
	blocks blockReader
	stop   context.CancelCauseFunc
	// found is closed once the cursor has a play, and done once the plays are released.
	found, done chan struct{}

	queue    []blocks.Record
	err      error  // comes after the queue
	unread   []byte // of the record that Read is in
	rewrites rewrite.Held
	clock    programme.RoundClock
}

// A blockReader puts a round's blocks in order, without regard to pace.
type blockReader interface {
	// nextBlock waits for more records, which may be none, and returns the error that follows them.
	nextBlock() ([]blocks.Record, error)
}

// Watch returns a viewer of a pick from [Match.Resolve], without waiting for its round. It
// stops when ctx ends or it is closed, releases its plays, and then calls stopped.
func Watch(ctx context.Context, m *Match, open Opener, pick Pick, stopped func(*Viewer)) *Viewer {
	ctx, stop := context.WithCancelCause(ctx)
	r := &round{match: m, pick: pick, ctx: ctx, opener: open, opening: task.NewGroup(ctx), plays: map[string]openPlay{}}
	v := &Viewer{cursor: &cursor{round: r}, stop: stop, found: make(chan struct{}), done: make(chan struct{})}
	if v.blocks = (seatReader{v.cursor}); m.Terms.SameGame {
		v.blocks = &gameReader{cursor: v.cursor, splice: agree.NewSplice(), spent: map[[32]byte]bool{}}
	}
	go func() {
		defer close(v.done)
		stop(v.receive())
		r.close()
		stopped(v)
	}()
	return v
}

// receive keeps the round's plays coming, whether or not they are read.
func (v *Viewer) receive() error {
	c := v.cursor
	p, err := c.awaitFirst()
	if err != nil {
		return err
	}
	c.play.Store(p)
	close(v.found)
	if c.match.Terms.SameGame {
		return c.prefetch()
	}
	<-c.ctx.Done()
	return c.stopped()
}

// Read reads the records' bytes as one stream, without rewrites.
func (v *Viewer) Read(p []byte) (int, error) {
	for len(v.unread) == 0 && len(p) > 0 {
		record, err := v.Next()
		if err != nil {
			return 0, err
		}
		if record.Section != blocks.Rewrite {
			v.unread = record.Data
		}
	}
	n := copy(p, v.unread)
	v.unread = v.unread[n:]
	return n, nil
}

// Next is [Viewer.NextEdit], but ends the round as incomplete at a revision.
func (v *Viewer) Next() (blocks.Record, error) {
	record, err := v.NextEdit()
	if record.Section == blocks.Revision {
		v.queue, v.err = nil, v.cursor.incomplete(programme.RevisedProblem(record))
		return v.NextEdit()
	}
	return record, err
}

// NextEdit waits until the next record is due. After the last it returns [io.EOF] if the
// round is whole.
func (v *Viewer) NextEdit() (blocks.Record, error) {
	c := v.cursor
	for len(v.queue) == 0 && v.err == nil {
		v.queue, v.err = v.nextBlock()
		v.queue = v.rewrites.Sift(v.queue, v.err == io.EOF)
	}
	if len(v.queue) > 0 && !v.awaitTime(v.queue[0].Time) {
		v.queue, v.err = nil, c.stopped()
	}
	if c.reader != nil {
		c.meter.setName(c.reader.Name())
	}
	if len(v.queue) == 0 {
		c.meter.finish()
		return blocks.Record{}, v.err
	}
	record := v.queue[0]
	v.queue = v.queue[1:]
	c.meter.count(record)
	record.Time = v.clock.Place(c.play.Load().ID, record.Time)
	return record, nil
}

func (v *Viewer) nextBlock() ([]blocks.Record, error) {
	select {
	case <-v.found:
	case <-v.cursor.ctx.Done():
	}
	if err := v.cursor.stopped(); err != nil {
		return nil, err
	}
	return v.blocks.nextBlock()
}

// awaitTime keeps the pace. It returns false if the viewer has stopped.
func (v *Viewer) awaitTime(at time.Duration) bool {
	for c := v.cursor; ; {
		state, changed := c.play.Load().watch()
		wait := state.origin + at - c.match.Uptime()
		if wait <= 0 || state.old {
			return c.ctx.Err() == nil
		}
		if !task.Pause(c.ctx, wait, changed) {
			return false
		}
	}
}

// Stop ends reading with an error, unless the viewer has stopped already. It does not wait.
func (v *Viewer) Stop(err error) { v.stop(err) }

// Close stops the viewer, and waits until it has released its plays.
func (v *Viewer) Close() error {
	v.stop(fs.ErrClosed)
	<-v.done
	return nil
}
