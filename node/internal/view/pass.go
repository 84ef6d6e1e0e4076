package view

import (
	"context"
	"io"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/rewrite"
)

const (
	// readAhead bytes are opened before they are read, so that a frame loop catches up quickly.
	readAhead = 512 << 10
	// itemCost is what a record or a batch counts besides its data.
	itemCost = 128
)

// A blockReader puts a round's blocks in order, without regard to pace.
type blockReader interface {
	// start finds the first block that is needed for a position. It is called first.
	start(target time.Duration) (first uint64, err error)
	// nextBlock waits for more records, which may be none, and returns the error that follows them.
	nextBlock() ([]blocks.Record, error)
}

// A pass is one reading of a round, from some place to its end. A goroutine of its own opens
// the blocks. The viewer's lock guards all but its cursor.
type pass struct {
	*cursor
	cancel context.CancelFunc
	target time.Duration

	running bool
	queue   []*batch
	cost    int    // of the queue
	block   uint64 // the last that the reader has come to
	jumps   bool   // its next record does not follow the last that was read
}

// A batch is what one step of a [blockReader] gave.
type batch struct {
	records []timed
	err     error // follows them
	cost    int
	play    *Play
	// block is nil if none was opened. Its time is shift before the round's, if it is placed.
	block   *blocks.Block
	shift   time.Duration
	placed  bool
	name    string
	details map[string]string
	skipped bool
	// begun says that the reader has come to it.
	begun bool
}

// A timed record has the round's time, and played is the time in its play.
type timed struct {
	blocks.Record
	played time.Duration
}

func (v *Viewer) newPass(target time.Duration) *pass {
	ctx, cancel := context.WithCancel(v.round.ctx)
	return &pass{cursor: &cursor{round: v.round, ctx: ctx}, cancel: cancel, target: target}
}

// run starts a pass, unless it is running. The viewer's lock is held.
func (v *Viewer) run(p *pass) {
	if !p.running {
		p.running = true
		v.passes.TryGo(func(context.Context) { v.fill(p) })
	}
}

func (v *Viewer) fill(p *pass) {
	select {
	case <-v.found:
	case <-p.ctx.Done():
		return
	}
	p.play.Store(v.first)
	var reader blockReader = seatReader{p.cursor}
	if p.match.Terms.SameGame {
		reader = &gameReader{cursor: p.cursor, splice: agree.NewSplice(), spent: map[[32]byte]bool{}}
	}
	first, err := reader.start(p.target)
	if !v.settle(p, first) {
		return
	}
	var maker batcher
	for more := true; more && v.awaitRoom(p); more = err == nil {
		var records []blocks.Record
		if err == nil {
			records, err = reader.nextBlock()
		}
		b := maker.batch(p.cursor, records, err)
		if b.block == nil && err != nil && err != io.EOF {
			p.awaitShown(p.ctx)
		}
		if b.block != nil || len(b.records) > 0 || err != nil {
			v.push(p, b)
		}
	}
}

// A batcher is what one batch of a pass leaves for the next.
type batcher struct {
	rewrites rewrite.Held
	clock    programme.RoundClock
	shift    time.Duration
	shiftOf  *Play
}

func (m *batcher) batch(c *cursor, records []blocks.Record, err error) *batch {
	b := &batch{err: err, cost: itemCost, play: c.play.Load(), block: c.opened}
	if c.opened = nil; b.block != nil {
		b.name, b.details = c.reader.Name(), c.reader.Details()
		b.skipped, b.cost = c.reader.Skipped() && !c.match.Terms.SameGame, b.cost+len(b.block.Bytes())
	}
	for _, r := range m.rewrites.Sift(records, err == io.EOF) {
		played := r.Time
		r.Time = m.clock.Place(b.play.ID, played)
		m.shift, m.shiftOf = r.Time-played, b.play
		b.records, b.cost = append(b.records, timed{r, played}), b.cost+len(r.Data)+itemCost
	}
	b.shift, b.placed = m.shift, m.shiftOf == nil || m.shiftOf == b.play
	return b
}

func (v *Viewer) awaitRoom(p *pass) bool {
	for {
		taken := v.taken.Next()
		v.mu.Lock()
		full := p.cost >= readAhead
		v.mu.Unlock()
		if !full {
			return p.ctx.Err() == nil
		}
		select {
		case <-taken:
		case <-p.ctx.Done():
			return false
		}
	}
}

func (v *Viewer) push(p *pass, b *batch) {
	defer v.changed.Raise()
	v.mu.Lock()
	defer v.mu.Unlock()
	p.queue, p.cost = append(p.queue, b), p.cost+b.cost
}
