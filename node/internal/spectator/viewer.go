package spectator

import (
	"context"
	"io"
	"io/fs"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

// keyframePatience is how long a viewer that has a key waits for a newer one, before
// it chooses its keyframe.
const keyframePatience = 2 * time.Second

// A Viewer reads one round. It gives what has been released as fast as it is read,
// and then keeps the game's pace. [Viewer.Read] and [Viewer.Next] belong to one
// goroutine; the other methods may be called from any.
type Viewer struct {
	spectator *Spectator
	pick      Pick
	ctx       context.Context
	cancel    context.CancelCauseFunc
	// found is closed once the round is listed, and gone once its plays have been let go.
	found, gone chan struct{}
	current     atomic.Pointer[following] // the play being read; set before found
	game        *gameViewer               // nil unless the match is same-game
	clock       programme.RoundClock

	reader *blocks.Reader
	queue  []blocks.Record
	rest   []byte // of the record that Read is in
	err    error  // comes after the queue
	held   rewrite.Held

	opening sync.Mutex
	plays   map[string]*following // by opening

	mu       sync.Mutex
	position time.Duration
	recordAt time.Duration // the position of the last record
	bytes    uint64
	name     string // of the game's file
	awaited  uint64 // the block that the reader is waiting for; 0 if it is not
	finished bool
}

func (s *Spectator) newViewer(ctx context.Context, pick Pick) *Viewer {
	v := &Viewer{spectator: s, pick: pick, found: make(chan struct{}), gone: make(chan struct{}), plays: map[string]*following{}}
	if s.ticket.Terms.SameGame {
		v.game = &gameViewer{Viewer: v, splice: agree.NewSplice(), spent: map[[32]byte]bool{}}
	}
	v.ctx, v.cancel = context.WithCancelCause(ctx)
	s.tasks.Go(func(ctx context.Context) {
		defer close(v.gone)
		defer s.forget(v)
		defer context.AfterFunc(ctx, func() { v.cancel(fault.ErrClosed) })()
		defer v.letGo()
		f, err := v.find()
		if err != nil {
			v.cancel(err)
			return
		}
		v.current.Store(f)
		close(v.found)
		if v.game != nil {
			v.prefetch()
		}
		<-v.ctx.Done()
	})
	return v
}

// open returns a play that the viewer receives until it is closed.
func (v *Viewer) open(l programme.Listing, ownWay bool) (*following, error) {
	v.opening.Lock()
	defer v.opening.Unlock()
	if v.ctx.Err() != nil {
		return nil, v.stopped()
	}
	if f := v.plays[string(l.Opening)]; f != nil {
		return f, nil
	}
	f, err := v.spectator.follow(l, v.pick.FromKeyframe || v.game != nil, ownWay)
	if err == nil {
		v.plays[string(l.Opening)] = f
	}
	return f, err
}

func (v *Viewer) letGo() {
	v.opening.Lock()
	defer v.opening.Unlock()
	for _, f := range v.plays {
		f.leave()
	}
}

func (v *Viewer) stopped() error { return context.Cause(v.ctx) }

// Read reads the records' bytes as one stream, as the game first wrote them: a stream
// cannot take rewrites. It ends as [Viewer.Next] does.
func (v *Viewer) Read(p []byte) (int, error) {
	for len(v.rest) == 0 && len(p) > 0 {
		record, err := v.Next()
		if err != nil {
			return 0, err
		}
		if record.Section != blocks.Rewrite {
			v.rest = record.Data
		}
	}
	n := copy(p, v.rest)
	v.rest = v.rest[n:]
	return n, nil
}

// Next waits for the next record. After the last it returns [io.EOF] if the round
// is whole, and [ErrIncomplete] if something is missing: it never skips a hole.
//
// Records of the section [Rewrite] come last, in rising order and without overlaps. They
// come only in a whole round that is read from its start. At a [Revision] the round
// ends as incomplete: [Viewer.NextEdit] goes on.
func (v *Viewer) Next() (blocks.Record, error) {
	record, err := v.NextEdit()
	if record.Section == blocks.Revision {
		v.queue, v.err = nil, v.short(programme.RevisedProblem(record))
		return v.NextEdit()
	}
	return record, err
}

// NextEdit is [Viewer.Next] for a caller that can also apply a [Revision].
func (v *Viewer) NextEdit() (blocks.Record, error) {
	for len(v.queue) == 0 && v.err == nil {
		v.queue, v.err = v.nextBlock()
		v.queue = v.held.Sift(v.queue, v.err == io.EOF)
	}
	if len(v.queue) > 0 && !v.awaitTime(v.queue[0].Time) {
		v.queue, v.err = nil, context.Cause(v.ctx)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.reader != nil && v.reader.Name() != "" {
		v.name = v.reader.Name()
	}
	if len(v.queue) == 0 {
		v.finished = true
		return blocks.Record{}, v.err
	}
	record := v.queue[0]
	if record.Section == blocks.Revision {
		v.bytes = record.Offset
	}
	if v.queue = v.queue[1:]; record.Section != blocks.Rewrite {
		v.position, v.bytes = record.Time, v.bytes+uint64(len(record.Data))
	}
	v.recordAt = record.Time
	record.Time = v.clock.Place(v.current.Load().play.ID, record.Time)
	return record, nil
}

func (v *Viewer) awaitTime(at time.Duration) bool {
	for {
		view, changed := v.current.Load().look()
		wait := view.origin + at - v.spectator.cfg.Machine.Uptime()
		if wait <= 0 || view.old {
			return v.ctx.Err() == nil
		}
		if !task.Pause(v.ctx, wait, changed) {
			return false
		}
	}
}

// nextBlock returns the next block's records, and the error that follows them.
func (v *Viewer) nextBlock() ([]blocks.Record, error) {
	select {
	case <-v.found:
	case <-v.ctx.Done():
		return nil, v.stopped()
	}
	if v.ctx.Err() != nil {
		return nil, v.stopped()
	}
	if v.game != nil {
		return v.game.nextBlock()
	}
	if v.reader == nil {
		if err := v.start(); err != nil {
			return nil, err
		}
	}
	b, key, err := v.awaitBlock(v.reader.Next(), nil)
	if err != nil {
		return nil, err
	}
	records, err := v.reader.Open(b, key)
	if err != nil {
		return nil, v.short(programme.Unreadable(v.reader, err))
	}
	view, _ := v.current.Load().look()
	if b.Number == view.link || len(records) == 0 {
		v.mu.Lock()
		v.position = max(v.position, b.Time-v.current.Load().play.Interval)
		v.mu.Unlock()
	}
	if ended, _ := v.reader.Ended(); !ended {
		return records, nil
	}
	if problem := programme.WhatIsMissing(v.reader, blocks.Set{}, 0); problem != "" {
		return records, v.short(problem)
	}
	return records, io.EOF
}

func (v *Viewer) start() (err error) {
	f := v.current.Load()
	if v.reader, err = blocks.NewReader(f.play); err != nil || !v.pick.FromKeyframe {
		return err
	}
	defer func() { f.feed.CatchUpFrom(v.reader.Next()) }()
	for began := time.Duration(-1); ; {
		view, changed := f.look()
		now := v.spectator.cfg.Machine.Uptime()
		if view.link == 0 || began < 0 {
			began = now
		}
		if view.link > 0 && (view.link >= v.newestKey(view) || now-began >= keyframePatience) {
			f.feed.CatchUpFrom(view.link)
			b, key, err := v.awaitBlock(view.link, nil)
			if err != nil {
				return err
			}
			if err := v.reader.SeekKeyframe(b, key); err != nil {
				return v.short(programme.Unreadable(v.reader, err))
			}
			return nil
		}
		if view.listing.End != nil && programme.Stored(view.listing.End).Empty() {
			return nil
		}
		if !task.Pause(v.ctx, playoutBuffer, changed) {
			return context.Cause(v.ctx)
		}
	}
}

// newestKey returns the highest key that should be out. The first to come can be
// far older: a key is believed only as far as the blocks that we hold.
func (v *Viewer) newestKey(view playView) uint64 {
	if end := view.listing.End; end != nil {
		return programme.Stored(end).Max()
	}
	onAir := v.spectator.net.HostTime().Sub(time.UnixMilli(view.listing.AirsUnixMs))
	return 1 + uint64(max(onAir, 0)/v.current.Load().play.Interval)
}

func (v *Viewer) short(problem string) error {
	return &programme.Shortfall{Seat: v.pick.Seat, Round: v.pick.Round, Problem: problem}
}

func (v *Viewer) await(n uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited = n
}

// Close stops the viewer. A call to Read or Next that is waiting returns an error.
func (v *Viewer) Close() error {
	v.cancel(fs.ErrClosed)
	<-v.gone
	return nil
}
