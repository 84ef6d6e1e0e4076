package node

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/keys"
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
	// found is closed once following is set, and gone once it has been let go.
	found, gone chan struct{}
	following   *following

	reader *blocks.Reader
	queue  []Record
	rest   []byte // of the record that Read is in
	err    error  // comes after the queue

	mu       sync.Mutex
	position time.Duration
	bytes    uint64
	awaited  uint64 // the block that the reader is waiting for; 0 if it is not
	finished bool
}

func (s *Spectator) newViewer(ctx context.Context, pick Pick) *Viewer {
	v := &Viewer{spectator: s, pick: pick, found: make(chan struct{}), gone: make(chan struct{})}
	v.ctx, v.cancel = context.WithCancelCause(ctx)
	s.crew.run(func(ctx context.Context) {
		defer close(v.gone)
		defer context.AfterFunc(ctx, func() { v.cancel(errClosed) })()
		f, err := v.find()
		if err != nil {
			v.cancel(err)
			return
		}
		v.following = f
		close(v.found)
		<-v.ctx.Done()
		f.leave()
	})
	return v
}

// find waits for the round to be listed, and starts to receive it.
func (v *Viewer) find() (*following, error) {
	s := v.spectator
	for {
		changed, p := s.changed.next(), s.listings()
		if l, ok := p.find(v.pick.Seat, v.pick.Round); ok {
			return s.follow(l, v.pick.FromKeyframe)
		}
		if p.closed {
			return nil, invalid("the match is closed and %s has no round %d: list its rounds and choose one", v.pick.Seat, v.pick.Round)
		}
		if !pause(v.ctx, time.Hour, changed) {
			return nil, context.Cause(v.ctx)
		}
	}
}

// Read reads the records' bytes as one stream. It ends as [Viewer.Next] does.
func (v *Viewer) Read(p []byte) (int, error) {
	for len(v.rest) == 0 && len(p) > 0 {
		record, err := v.Next()
		if err != nil {
			return 0, err
		}
		v.rest = record.Data
	}
	n := copy(p, v.rest)
	v.rest = v.rest[n:]
	return n, nil
}

// Next waits for the next record. After the last it returns [io.EOF] if the round
// is whole, and [ErrIncomplete] if something is missing: it never skips a hole.
func (v *Viewer) Next() (Record, error) {
	for len(v.queue) == 0 && v.err == nil {
		v.queue, v.err = v.nextBlock()
	}
	if len(v.queue) > 0 && !v.awaitTime(v.queue[0].Time) {
		v.queue, v.err = nil, context.Cause(v.ctx)
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	if len(v.queue) == 0 {
		v.finished = true
		return Record{}, v.err
	}
	record := v.queue[0]
	v.queue, v.position, v.bytes = v.queue[1:], record.Time, v.bytes+uint64(len(record.Data))
	return record, nil
}

func (v *Viewer) awaitTime(at time.Duration) bool {
	for {
		view, changed := v.following.look()
		wait := view.origin + at - v.spectator.cfg.Machine.Uptime()
		if wait <= 0 || view.old {
			return v.ctx.Err() == nil
		}
		if !pause(v.ctx, wait, changed) {
			return false
		}
	}
}

// nextBlock returns the next block's records, and the error that follows them.
func (v *Viewer) nextBlock() ([]Record, error) {
	if v.reader == nil {
		if err := v.start(); err != nil {
			return nil, err
		}
	}
	b, key, err := v.awaitBlock(v.reader.Next())
	if err != nil {
		return nil, err
	}
	records, err := v.reader.Open(b, key)
	if err != nil {
		return nil, v.short(unreadable(v.reader, err))
	}
	view, _ := v.following.look()
	if b.Number == view.link || len(records) == 0 {
		v.mu.Lock()
		v.position = max(v.position, b.Time-v.following.play.Interval)
		v.mu.Unlock()
	}
	if ended, _ := v.reader.Ended(); !ended {
		return records, nil
	}
	if problem := whatIsMissing(v.reader, blocks.Set{}, 0); problem != "" {
		return records, v.short(problem)
	}
	return records, io.EOF
}

func (v *Viewer) start() (err error) {
	select {
	case <-v.found:
	case <-v.ctx.Done():
		return context.Cause(v.ctx)
	}
	f := v.following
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
			b, key, err := v.awaitBlock(view.link)
			if err != nil {
				return err
			}
			if err := v.reader.SeekKeyframe(b, key); err != nil {
				return v.short(unreadable(v.reader, err))
			}
			return nil
		}
		if view.listing.End != nil && held(view.listing.End).Empty() {
			return nil
		}
		if !pause(v.ctx, playoutBuffer, changed) {
			return context.Cause(v.ctx)
		}
	}
}

// newestKey returns the highest key that should be out. The first to come can be
// far older: a key is believed only as far as the blocks that we hold.
func (v *Viewer) newestKey(view playView) uint64 {
	if end := view.listing.End; end != nil {
		return held(end).Max()
	}
	onAir := v.spectator.net.HostTime().Sub(time.UnixMilli(view.listing.AirsUnixMs))
	return 1 + uint64(max(onAir, 0)/v.following.play.Interval)
}

// awaitBlock waits for block n and its key, until it is clear that they will not come.
func (v *Viewer) awaitBlock(n uint64) (*blocks.Block, keys.Key, error) {
	s, f := v.spectator, v.following
	v.await(n)
	defer v.await(0)
	for {
		view, changed := f.look()
		if conflict := view.listing.Conflict; conflict != 0 && n >= conflict {
			return nil, keys.Key{}, v.short(conflictProblem(conflict))
		}
		if errors.Is(view.err, blocks.ErrConflict) {
			return nil, keys.Key{}, v.short(unreadable(v.reader, view.err))
		}
		if n <= view.link {
			b, err := f.store.Get(n)
			if err == nil {
				link, _ := f.feed.Link(n)
				return b, link.Key(s.ticket.secret.ForPlay(f.play.ID)), nil
			}
			if !errors.Is(err, fs.ErrNotExist) && v.ctx.Err() == nil {
				s.cfg.Logger.Warn("A block in the cache is damaged, and is fetched again.", "error", err)
			}
		}
		if view.err != nil && !view.have.Has(n) {
			return nil, keys.Key{}, s.cfg.diskError(view.err)
		}
		if end := view.listing.End; end != nil && !held(end).Has(n) && v.quiet(view, n) {
			return nil, keys.Key{}, v.short(whatIsMissing(v.reader, held(end), 0))
		}
		if !pause(v.ctx, playoutBuffer, changed) {
			return nil, keys.Key{}, context.Cause(v.ctx)
		}
	}
}

// quiet reports whether nothing more is coming. The host's word is not enough: a
// player that it cannot hear may still be feeding the spectators.
func (v *Viewer) quiet(view playView, n uint64) bool {
	t := v.spectator.ticket.terms
	patience := 2*t.interval + 2*time.Second
	if view.have.Has(n) {
		patience += t.lead
	}
	return v.spectator.cfg.Machine.Uptime()-view.movedAt >= patience
}

func (v *Viewer) short(problem string) error { return &shortfall{v.pick.Seat, v.pick.Round, problem} }

func (v *Viewer) await(n uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.awaited = n
}

// Progress returns where the viewer is.
func (v *Viewer) Progress() Progress {
	s := v.spectator
	v.mu.Lock()
	p := Progress{Seat: v.pick.Seat, Round: v.pick.Round, PositionSeconds: v.position.Seconds(), Bytes: v.bytes}
	position, awaited, finished := v.position, v.awaited, v.finished
	v.mu.Unlock()
	select {
	case <-v.found:
	default:
		return v.waiting(p, finished)
	}
	view, _ := v.following.look()
	interval, quiet := s.ticket.terms.interval, s.cfg.Machine.Uptime()-view.movedAt
	airsIn := time.UnixMilli(view.listing.AirsUnixMs).Sub(s.net.HostTime())
	p.ReleasedSeconds = view.released.Seconds()
	switch {
	case finished:
		p.Phase = Finished
	case view.link == 0 && airsIn > -time.Second:
		// Round n is listed a lead before it airs, which would give away the end of n-1.
		if before, ok := s.listings().find(p.Seat, p.Round-1); ok && before.End == nil {
			return v.waiting(p, false)
		}
		p.Phase, p.AirsInSeconds = Counting, max(airsIn, 0).Seconds()
	case awaited > view.link && quiet > interval+time.Second:
		p.Phase, p.Reason = Stalled, "the next key is overdue: the player, or the way to it, is cut off"
		if s.net.Contact() != nil {
			p.Reason = "the next key is overdue, and the host cannot be reached"
		}
	case awaited != 0 && awaited <= view.link && !view.have.Has(awaited) && position > 0 && view.released-position < 5*interval:
		p.Phase, p.Reason = Stalled, fmt.Sprintf("block %d has not come yet", awaited)
	case view.link == 0 || view.released-position > 2*interval+time.Second:
		p.Phase = CatchingUp
	default:
		p.Phase = Playing
	}
	return p
}

func (v *Viewer) waiting(p Progress, finished bool) Progress {
	p.Phase, p.Reason = Waiting, fmt.Sprintf("round %d of %s has not begun", p.Round, p.Seat)
	if before, ok := v.spectator.listings().find(p.Seat, p.Round-1); ok && before.End != nil {
		p.Reason += fmt.Sprintf("; round %d is over and can be watched by its number", p.Round-1)
	}
	if finished {
		p.Phase, p.Reason = Finished, ""
	}
	return p
}

// Close stops the viewer. A call to Read or Next that is waiting returns an error.
func (v *Viewer) Close() error {
	v.cancel(fs.ErrClosed)
	<-v.gone
	return nil
}
