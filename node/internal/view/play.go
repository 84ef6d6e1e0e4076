package view

import (
	"context"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// playoutBuffer is how long after its key a block starts to play, so that the
// next key may be that much later without a stutter.
const playoutBuffer = 250 * time.Millisecond

// A Play is one that is being received, whether or not anybody is reading it. Viewers may
// share it, and then keep the same pace.
type Play struct {
	*blocks.Play
	match            *Match
	store            blocks.Source
	supply           Supply
	tasks            *task.Group
	changed, limited task.Signal
	// pausedFor is the block whose key was last seen to wait for a held pause.
	pausedFor atomic.Uint64

	mu    sync.Mutex
	state playState
	limit uint64 // the last block that viewers need, unless any keeps the play
	kept  int
}

// A playState is what viewers may use of a play at one moment.
type playState struct {
	listing programme.Listing
	have    blocks.Set
	link    uint64
	err     error
	// released is the play time of block link, and movedAt the uptime when that or
	// the listing's end last changed.
	released, movedAt time.Duration
	// gainedAt is the uptime when a block last came.
	gainedAt time.Duration
	// A record is due at the uptime origin plus its time, unless the play is old.
	origin time.Duration
	old    bool
	// past is what a spectator that is behind goes by.
	past history
}

// NewPlay follows what a supply brings into a store, until [Play.Close].
func NewPlay(m *Match, l programme.Listing, play *blocks.Play, store blocks.Source, supply Supply) *Play {
	p := &Play{Play: play, match: m, store: store, supply: supply, tasks: task.NewGroup(context.Background()), limit: math.MaxUint64}
	p.state = playState{listing: l, movedAt: m.Uptime()}
	p.state.old = l.End != nil && m.HostTime().Sub(l.Listed) > m.Behind+play.Interval+playoutBuffer
	p.tasks.Go(p.track)
	return p
}

// Supply returns what brings the play.
func (p *Play) Supply() Supply { return p.supply }

// Listing returns what the programme last said of the play.
func (p *Play) Listing() programme.Listing { return p.now().listing }

// Close closes the supply, and leaves the store open.
func (p *Play) Close() {
	p.supply.Close()
	p.tasks.Stop()
}

func (p *Play) now() playState {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.state
}

// watch returns the state, and a channel that is closed when that or the programme changes.
func (p *Play) watch() (playState, <-chan struct{}) {
	changed := p.changed.Next()
	return p.now(), changed
}

// setLimit says up to which block the play is of use.
func (p *Play) setLimit(last uint64) {
	p.mu.Lock()
	p.limit = last
	p.mu.Unlock()
	p.limited.Raise()
}

// keep lifts every limit until ctx ends or release is called.
func (p *Play) keep(ctx context.Context) (release func()) {
	add := func(n int) {
		p.mu.Lock()
		p.kept += n
		p.mu.Unlock()
		p.limited.Raise()
	}
	add(1)
	ctx, release = context.WithCancel(ctx)
	context.AfterFunc(ctx, func() { add(-1) })
	return release
}

// highest returns the highest block that we have, or nil.
func (p *Play) highest() *blocks.Block {
	b, _ := p.store.Get(p.now().have.Max()) // one that is damaged is fetched again
	return b
}

// track keeps the state up to date with the supply and the programme. It is its only writer.
func (p *Play) track(ctx context.Context) {
	m, state := p.match, p.now()
	var recent origin
	timed, ended := uint64(0), state.listing.End != nil // timed is the link that released is of
	for {
		limited, listed := p.limited.Next(), m.Programme.Changed()
		supplied, now := p.supply.State(), m.Uptime()
		if l, ok := m.Programme.Refresh(state.listing); ok {
			if (l.End == nil) != (state.listing.End == nil) {
				state.movedAt = now
			}
			state.listing = l
		}
		if supplied.Link > state.link {
			m.Logger.Debug("A key has come.", "play", p.Play, "block", supplied.Link)
			if m.Terms.HoldPauses && now-state.movedAt > m.keyPatience() {
				recent = origin{} // a held pause moves the pace for good
			}
			state.link, state.movedAt = supplied.Link, now
		}
		if state.link > timed && supplied.Have.Has(state.link) {
			if b, err := p.store.Get(state.link); err == nil {
				came := now - time.Since(supplied.LinkAt)
				if ended && m.Behind > 0 { // it was out long before we asked
					came = min(came, now-m.HostTime().Sub(state.listing.Listed))
				}
				timed, state.released, state.origin = state.link, b.Time, recent.add(came, b.Time, p.Interval)+p.Interval+playoutBuffer
			}
		}
		if m.Behind > 0 && timed > 0 {
			state.past = state.past.with(moment{now, state.link, state.released, state.origin}, now-m.Behind, p.Interval)
		}
		if supplied.Have.Len() > state.have.Len() {
			state.gainedAt = now
		}
		state.have, state.err = supplied.Have, supplied.Err

		p.mu.Lock()
		p.state = state
		limit := p.limit
		if p.kept > 0 {
			limit = math.MaxUint64
		}
		p.mu.Unlock()
		last := p.MaxNumber()
		if end := state.listing.End; end != nil {
			last = programme.Stored(end).Max()
		}
		p.supply.Expect(min(last, limit), limit < last)
		p.changed.Raise()
		select {
		case <-ctx.Done():
			return
		case <-listed:
		case <-limited:
		case <-supplied.Changed:
		}
	}
}
