package view

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A Viewer reads one round; node.Viewer documents how. The methods that read belong to one
// goroutine, and the others may be called from any.
type Viewer struct {
	round  *round
	stop   context.CancelCauseFunc
	passes *task.Group
	// found is closed once first is the play that the round starts in, and done once the
	// plays are released.
	found, done chan struct{}
	first       *Play
	// changed is raised for the reader, and taken for a pass that has run ahead of it.
	changed, taken task.Signal
	// These are for Read.
	unread  []byte
	spliced bool

	mu   sync.Mutex
	pass *pass
	// scout looks for a keyframe after a seek forward. Nothing is read until it has settled.
	scout *pass
	pace  pace
	at    reading
	read  bool // a record has been
}

// Watch returns a viewer of a pick from [Match.Resolve], without waiting for its round. It
// stops when ctx ends or it is closed, releases its plays, and then calls stopped.
func Watch(ctx context.Context, m *Match, open Opener, pick Pick, stopped func(*Viewer)) *Viewer {
	ctx, stop := context.WithCancelCause(ctx)
	r := &round{match: m, pick: pick, ctx: ctx, opener: open, opening: task.NewGroup(ctx), plays: map[string]openPlay{}}
	v := &Viewer{round: r, stop: stop, passes: task.NewGroup(ctx), found: make(chan struct{}), done: make(chan struct{})}
	v.pass, v.pace = v.newPass(pick.target()), pace{from: pick.From, speed: pick.Speed, atFirst: pick.FromKeyframe}
	if err := r.void(); err != nil { // before any of it can be read
		stop(err)
	}
	v.passes.Go(func(context.Context) { stop(r.awaitVoid()) })
	go func() {
		defer close(v.done)
		err := v.receive()
		r.awaitShown(ctx)
		stop(err)
		v.passes.Stop()
		r.close()
		stopped(v)
	}()
	return v
}

// receive keeps the round's plays coming, whether or not they are read.
func (v *Viewer) receive() (err error) {
	r := v.round
	if v.first, err = r.awaitFirst(); err != nil {
		return err
	}
	if close(v.found); r.match.Terms.SameGame {
		return r.prefetch()
	}
	<-r.ctx.Done()
	return r.stopped()
}

// Read reads the records' bytes as one stream, without rewrites.
func (v *Viewer) Read(p []byte) (int, error) {
	for len(v.unread) == 0 && len(p) > 0 && !v.spliced {
		record, err := v.Next()
		if err != nil {
			return 0, err
		}
		if v.spliced = record.Jumped; record.Section != blocks.Rewrite {
			v.unread = record.Data
		}
	}
	if v.spliced {
		return 0, fault.Invalid("a stream of bytes cannot jump to another position: read records from a viewer that seeks")
	}
	n := copy(p, v.unread)
	v.unread = v.unread[n:]
	return n, nil
}

// Next is [Viewer.NextEdit], but ends the round as incomplete at a revision.
func (v *Viewer) Next() (blocks.Record, error) { return v.await(false) }

// NextEdit waits until the next record is due. After the last it returns [io.EOF] if the
// round is whole.
func (v *Viewer) NextEdit() (blocks.Record, error) { return v.await(true) }

// TryNext is [Viewer.Next], but returns false in place of waiting.
func (v *Viewer) TryNext() (_ blocks.Record, ok bool, _ error) {
	record, next, err := v.take(false)
	return record, next.wait <= 0 && err == nil, err
}

func (v *Viewer) await(edits bool) (blocks.Record, error) {
	for {
		changed := v.changed.Next()
		record, next, err := v.take(edits)
		if next.wait <= 0 {
			return record, err
		}
		timer := time.NewTimer(max(next.wait, time.Millisecond))
		select {
		case <-v.round.ctx.Done():
		case <-changed:
		case <-next.moved:
		case <-timer.C:
		}
		timer.Stop()
	}
}

// A hold is how long nothing is due, unless the play moves first.
type hold struct {
	wait  time.Duration
	moved <-chan struct{}
}

// take returns the next record or the round's end, or else how long to wait for that.
func (v *Viewer) take(edits bool) (_ blocks.Record, _ hold, err error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	p := v.pass
	if v.run(p); v.at.finished && len(p.queue) > 0 {
		return blocks.Record{}, hold{}, p.queue[0].err
	}
	for err = v.round.stopped(); err == nil; {
		if v.scout != nil || len(p.queue) == 0 {
			return blocks.Record{}, hold{wait: untimed}, nil
		}
		b := p.queue[0]
		if next := v.holdOn(b); next.wait > 0 {
			return blocks.Record{}, next, nil
		}
		switch {
		case !b.begun:
			v.begin(b)
		case len(b.records) == 0 && b.err != nil:
			v.at.finished = true
			return blocks.Record{}, hold{}, b.err
		case len(b.records) == 0:
			p.queue[0] = nil
			p.queue, p.cost = p.queue[1:], p.cost-b.cost
			v.taken.Raise()
		case b.records[0].Section == blocks.Revision && !edits:
			b.records, b.err = nil, v.round.incomplete(programme.RevisedProblem(b.records[0].Record))
			p.cancel()
		default:
			record := b.records[0].Record
			b.records, record.Jumped, p.jumps, v.read = b.records[1:], p.jumps, false, true
			v.at.count(record)
			return record, hold{}, nil
		}
	}
	p.queue, v.at.finished = nil, true
	return blocks.Record{}, hold{}, err
}

// holdOn returns how long it is until the next step in a batch: its start, or its next record.
// That must have been released, and be due by the viewer's own pace.
func (v *Viewer) holdOn(b *batch) hold {
	m := v.round.match
	state, moved := b.play.watch()
	state = state.shown(m)
	now, lagging := m.Uptime(), m.Behind > 0 && !state.old
	var at, wait time.Duration
	switch {
	case b.begun && len(b.records) > 0:
		if at = b.records[0].Time; !state.old {
			wait = state.origin + b.records[0].played - now
		}
	case b.begun || b.block == nil:
		return hold{}
	case lagging && (state.link < b.block.Number || state.released < min(b.block.Time, b.play.now().released)):
		wait = lagTick
	case !b.placed || v.pace.atFirst && !v.pace.running:
		return hold{}
	default:
		at = b.start()
	}
	if wait <= 0 {
		wait = v.pace.wait(at, now)
	} else if lagging {
		wait = min(wait, lagTick)
	}
	return hold{wait, moved}
}

// start returns the time of the round at which a batch's block starts.
func (b *batch) start() time.Duration {
	at := max(b.block.Time-b.play.Interval+b.shift, 0)
	if len(b.records) > 0 {
		at = min(at, b.records[0].Time)
	}
	return at
}

// begin lets the viewer's progress know of a batch.
func (v *Viewer) begin(b *batch) {
	if b.begun, v.at.play = true, b.play; b.block == nil {
		return
	}
	v.pass.block, v.at.name, v.at.skipped = b.block.Number, cmp.Or(b.name, v.at.name), b.skipped
	if b.placed {
		v.at.position, v.at.shift = max(v.at.position, b.start()), b.shift
	}
	// A leg that is entered halfway says nothing of them at first.
	if b.details != nil || v.pass.jumps {
		v.at.details = b.details
	}
}

// Voided reports whether the viewer has stopped at a void round before any of it was read.
func (v *Viewer) Voided() bool {
	v.mu.Lock()
	defer v.mu.Unlock()
	return !v.read && errors.Is(v.round.stopped(), fault.ErrVoid)
}

// Done is closed once the viewer has stopped, and has said so.
func (v *Viewer) Done() <-chan struct{} { return v.done }

// Stop ends reading with an error, unless the viewer has stopped already. It does not wait.
func (v *Viewer) Stop(err error) { v.stop(err) }

// Close stops the viewer, and waits until it has released its plays.
func (v *Viewer) Close() error {
	v.stop(fs.ErrClosed)
	<-v.done
	return nil
}
