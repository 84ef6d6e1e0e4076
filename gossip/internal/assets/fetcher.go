package assets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/task"
)

const (
	// Spectators that bring under leanBytes in line.TrickleTime are failing us, and an
	// introducer is asked.
	leanBytes = 32 << 10
	// With under slowBytes they are slow. An introducer is then tried for slowTrial, and
	// kept while it does twice as well.
	slowBytes = 512 << 10
	slowTrial = 4 * time.Second
	// A supplier that would take over holdUp for what it owes loses it to a much faster one.
	holdUp = 2 * time.Second
	// A supplier is asked for askTime's worth of pieces ahead, and at least askBytes.
	askTime  = 500 * time.Millisecond
	askBytes = 128 << 10
	// forgetSpeed is how soon a supplier that was passed over is tried again.
	forgetSpeed = 15 * time.Second
	// A fetch ends when no piece has come for giveUp, or for giveUpLost once the host
	// has said that it lacks them too.
	giveUp     = 5 * time.Minute
	giveUpLost = 10 * time.Second
)

// A fetcher is one run of [Exchange.Fetch]. It decides whom to ask for which piece. Everybody
// takes the lowest first, so one copy from the host flows through the whole swarm.
type fetcher struct {
	session *session.Session
	store   Store
	lines   *task.Group
	wake    task.Bell

	// mu guards what follows and the suppliers.
	mu        sync.Mutex
	suppliers map[*neighbour.Neighbour]*supplier
	pieceAt   time.Time // when the last came
	lostAt    time.Time // since when the host has lacked all that we want
	// Spectators have brought bytes since windowAt, and introducers helped. lean says that
	// introducers are to be asked.
	bytes, helped int
	windowAt      time.Time
	lean          bool
	// behind says that more is on offer than we have room to ask for.
	behind bool
	// An introducer is on trial until trialEnd, against the slow bytes of the window before.
	trialEnd time.Time
	slow     int
	trials   choice.Bar
}

// Fetch fills the store on the shelf from neighbours, until it
// wants no more. It fails with [line.ErrUnreachable] if for long nobody answers, and
// otherwise if the host has lost what is wanted. Calls on one match must not overlap.
func (x *Exchange) Fetch(ctx context.Context) error {
	store, _ := x.shelf.current()
	if store == nil {
		return nil
	}
	now := time.Now()
	f := &fetcher{
		session: x.session, store: store, lines: task.NewGroup(ctx), wake: task.NewBell(),
		suppliers: map[*neighbour.Neighbour]*supplier{}, pieceAt: now, windowAt: now,
	}
	defer f.lines.Stop()
	ticker := time.NewTicker(neighbour.Tick)
	defer ticker.Stop()
	for {
		done, starving, err := f.step(x.neighbours.All(), time.Now())
		if done {
			return err
		}
		if starving {
			x.neighbours.SeekHelp(time.Now())
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-x.session.Tasks.Context().Done():
			return context.Canceled
		case <-f.wake:
		case <-ticker.C:
		}
	}
}

func (f *fetcher) step(neighbours map[peer.ID]*neighbour.Neighbour, now time.Time) (done, starving bool, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	_, wanted, _ := f.store.Pieces()
	switch {
	case wanted.Empty():
		return true, false, nil
	case !f.lostAt.IsZero() && now.Sub(f.lostAt) > giveUpLost:
		return true, false, errors.New("the host's copy is missing or damaged, and no peer has one")
	case now.Sub(f.pieceAt) > giveUp:
		return true, false, fmt.Errorf("%w from the host or any peer that has it", line.ErrUnreachable)
	}
	if now.Sub(f.windowAt) >= line.TrickleTime {
		f.judgeWindow(now)
	}
	for _, n := range neighbours {
		if f.suppliers[n] == nil && !n.Player {
			f.suppliers[n] = &supplier{Neighbour: n}
		}
	}
	open, hasSlot := wanted, false
	for n, p := range f.suppliers {
		if neighbours[n.ID] != n && p.hangUp == nil {
			delete(f.suppliers, n)
			continue
		}
		f.reviewLine(p, wanted, now)
		open, hasSlot = open.Minus(p.asked), hasSlot || p.Introducer && !p.asked.Empty()
	}
	f.assign(open, now)
	return false, f.lean && !hasSlot, nil
}

// judgeWindow decides whether introducers are asked in the next. Trials grow rarer, since
// the slow link may be our own, or the host's slots taken.
func (f *fetcher) judgeWindow(now time.Time) {
	switch {
	case f.bytes >= slowBytes:
		f.trialEnd = time.Time{}
	case now.Before(f.trialEnd):
		if f.helped > 2*max(f.slow, f.bytes) {
			f.trialEnd = now.Add(slowTrial)
		}
	case f.behind && f.bytes >= leanBytes && !f.trials.Holds(now):
		f.trialEnd, f.slow = now.Add(slowTrial), f.bytes
		f.trials.Fail(now, forgetSpeed, giveUp)
	}
	f.lean, f.bytes, f.helped, f.windowAt = f.bytes < leanBytes || now.Before(f.trialEnd), 0, 0, now
}

// reviewLine opens and closes the line to p.
func (f *fetcher) reviewLine(p *supplier, wanted blocks.Set, now time.Time) {
	switch {
	case p.hangUp == nil:
		if (!p.Introducer || f.lean) && !p.bar.Holds(now) {
			f.call(p)
		}
	case p.asked.Empty():
		if p.heard && p.ID == f.session.Host.ID && p.offer.Intersect(wanted).Empty() {
			f.lostAt = cmp.Or(f.lostAt, now)
		}
	case now.Sub(p.windowAt) >= line.TrickleTime:
		p.speed, p.measuredAt = float64(p.bytes)/now.Sub(p.windowAt).Seconds(), now
		if p.bytes < line.TrickleBytes && f.replaceable(p, now) || f.outclassed(p, now) || now.Sub(p.readAt) > 4*neighbour.Silence {
			p.bar.Fail(now, 2*time.Second, time.Minute)
			p.hangUp()
		}
		p.bytes, p.windowAt = 0, now
	}
}

// replaceable reports whether somebody else, who is not as slow, offers what p owes next.
func (f *fetcher) replaceable(p *supplier, now time.Time) bool {
	for _, other := range f.suppliers {
		if other != p && other.offer.Has(p.asked.Min()) && other.promise(now)*line.TrickleTime.Seconds() >= line.TrickleBytes {
			return true
		}
	}
	return false
}

// outclassed reports whether a spectator holds up pieces that an idle supplier would bring
// much sooner. Only an introducer is believed untried, since a piece half sent is lost.
func (f *fetcher) outclassed(p *supplier, now time.Time) bool {
	if p.Introducer || float64(p.askedBytes) < p.speed*holdUp.Seconds() {
		return false
	}
	for _, other := range f.suppliers {
		speed := other.promise(now)
		if other.asked.Empty() && other.offer.Has(p.asked.Min()) && speed > 4*p.speed && (other.Introducer || !math.IsInf(speed, 1)) {
			return true
		}
	}
	return false
}

// assign tops up the requests to the fastest suppliers. The others run dry.
func (f *fetcher) assign(open blocks.Set, now time.Time) {
	ranked := slices.SortedFunc(maps.Values(f.suppliers), func(a, b *supplier) int {
		return cmp.Or(cmp.Compare(b.promise(now), a.promise(now)), cmp.Compare(b.asked.Len(), a.asked.Len()))
	})
	streams := f.session.Fetches.ForAssets(now)
	offer := func(p *supplier) {
		if offered := open.Intersect(p.offer); streams > 0 && (!offered.Empty() || !p.asked.Empty()) {
			open, streams = open.Minus(f.ask(p, offered, now)), streams-1
		}
	}
	f.behind = false
	for _, p := range ranked {
		if !p.Introducer || f.lean {
			offer(p)
			f.behind = f.behind || !open.Intersect(p.offer).Empty()
		}
	}
	// Whoever is ahead of its neighbours keeps its introducer, or the swarm would
	// stall each time that two of the first fed each other.
	for _, p := range ranked {
		if !p.Introducer || f.lean || p.hangUp == nil {
			continue
		}
		if !f.behind && !p.asked.Empty() {
			offer(p)
		} else if p.asked.Empty() {
			p.hangUp()
		}
	}
}

// promise is the speed to expect of p. One that has not been tried lately is hoped to be the best.
func (p *supplier) promise(now time.Time) float64 {
	if now.Sub(p.measuredAt) > forgetSpeed {
		return math.Inf(1)
	}
	return p.speed
}
