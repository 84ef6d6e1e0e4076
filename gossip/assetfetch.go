package gossip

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

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/task"
)

// This file decides whom to ask for which piece. Everybody takes the lowest first,
// so one copy from the host flows through the whole swarm.

const (
	// Spectators that bring under leanBytes in trickleTime are failing us, and an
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

// A taking is one run of [Swarm.FetchAssets].
type taking struct {
	swarm *Swarm
	store AssetStore
	lines *task.Group
	wake  task.Bell

	// mu guards what follows and the suppliers. The swarm's lock is never taken under it.
	mu        sync.Mutex
	suppliers map[*neighbour]*supplier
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

// FetchAssets fills the store given to [Match.ServeAssets] from neighbours, until it
// wants no more. It fails with [ErrUnreachable] if for long nobody answers, and
// otherwise if the host has lost what is wanted. Calls on one match must not overlap.
func (s *Swarm) FetchAssets(ctx context.Context) error {
	store, _ := s.match.assets.current()
	if store == nil {
		return nil
	}
	now := time.Now()
	t := &taking{
		swarm: s, store: store, lines: task.NewGroup(ctx), wake: task.NewBell(),
		suppliers: map[*neighbour]*supplier{}, pieceAt: now, windowAt: now,
	}
	defer t.lines.Stop()
	ticker := time.NewTicker(tick)
	defer ticker.Stop()
	for {
		s.mu.Lock()
		neighbours := map[*neighbour]bool{}
		for _, n := range s.neighbours {
			if !n.player {
				neighbours[n] = n.introducer
			}
		}
		s.mu.Unlock()
		done, starving, err := t.step(neighbours, time.Now())
		if done {
			return err
		}
		if starving {
			s.mu.Lock()
			s.seekHelp(time.Now())
			s.mu.Unlock()
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-s.match.tasks.Context().Done():
			return context.Canceled
		case <-t.wake:
		case <-ticker.C:
		}
	}
}

// step takes the neighbours, each with whether it is an introducer.
func (t *taking) step(neighbours map[*neighbour]bool, now time.Time) (done, starving bool, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	_, wanted, _ := t.store.Pieces()
	switch {
	case wanted.Empty():
		return true, false, nil
	case !t.lostAt.IsZero() && now.Sub(t.lostAt) > giveUpLost:
		return true, false, errors.New("the host's copy is missing or damaged, and no peer has one")
	case now.Sub(t.pieceAt) > giveUp:
		return true, false, fmt.Errorf("%w from the host or any peer that has it", ErrUnreachable)
	}
	if now.Sub(t.windowAt) >= trickleTime {
		t.judgeWindow(now)
	}
	for n, introducer := range neighbours {
		if t.suppliers[n] == nil {
			t.suppliers[n] = &supplier{neighbour: n, introducer: introducer}
		}
	}
	open, seated := wanted, false
	for n, p := range t.suppliers {
		if _, ok := neighbours[n]; !ok && p.hangUp == nil {
			delete(t.suppliers, n)
			continue
		}
		t.tend(p, wanted, now)
		open, seated = open.Minus(p.asked), seated || p.introducer && !p.asked.Empty()
	}
	t.assign(open, now)
	return false, t.lean && !seated, nil
}

// judgeWindow decides whether introducers are asked in the next. Trials grow rarer, since
// the slow link may be our own, or the host's seats taken.
func (t *taking) judgeWindow(now time.Time) {
	switch {
	case t.bytes >= slowBytes:
		t.trialEnd = time.Time{}
	case now.Before(t.trialEnd):
		if t.helped > 2*max(t.slow, t.bytes) {
			t.trialEnd = now.Add(slowTrial)
		}
	case t.behind && t.bytes >= leanBytes && !t.trials.Holds(now):
		t.trialEnd, t.slow = now.Add(slowTrial), t.bytes
		t.trials.Fail(now, forgetSpeed, giveUp)
	}
	t.lean, t.bytes, t.helped, t.windowAt = t.bytes < leanBytes || now.Before(t.trialEnd), 0, 0, now
}

// tend opens and closes the line to p.
func (t *taking) tend(p *supplier, wanted blocks.Set, now time.Time) {
	switch {
	case p.hangUp == nil:
		if (!p.introducer || t.lean) && !p.bar.Holds(now) {
			t.call(p)
		}
	case p.asked.Empty():
		if p.heard && p.id == t.swarm.match.host.ID && p.offer.Intersect(wanted).Empty() {
			t.lostAt = cmp.Or(t.lostAt, now)
		}
	case now.Sub(p.windowAt) >= trickleTime:
		p.speed, p.measuredAt = float64(p.bytes)/now.Sub(p.windowAt).Seconds(), now
		if p.bytes < trickleBytes && t.replaceable(p, now) || t.outclassed(p, now) || now.Sub(p.readAt) > 4*silence {
			p.bar.Fail(now, 2*time.Second, time.Minute)
			p.hangUp()
		}
		p.bytes, p.windowAt = 0, now
	}
}

// replaceable reports whether somebody else, who is not as slow, offers what p owes next.
func (t *taking) replaceable(p *supplier, now time.Time) bool {
	for _, other := range t.suppliers {
		if other != p && other.offer.Has(p.asked.Min()) && other.promise(now)*trickleTime.Seconds() >= trickleBytes {
			return true
		}
	}
	return false
}

// outclassed reports whether a spectator holds up pieces that an idle supplier would bring
// much sooner. Only an introducer is believed untried, since a piece half sent is lost.
func (t *taking) outclassed(p *supplier, now time.Time) bool {
	if p.introducer || float64(p.askedBytes) < p.speed*holdUp.Seconds() {
		return false
	}
	for _, other := range t.suppliers {
		speed := other.promise(now)
		if other.asked.Empty() && other.offer.Has(p.asked.Min()) && speed > 4*p.speed && (other.introducer || !math.IsInf(speed, 1)) {
			return true
		}
	}
	return false
}

// assign tops up the requests to the fastest suppliers. The others run dry.
func (t *taking) assign(open blocks.Set, now time.Time) {
	ranked := slices.SortedFunc(maps.Values(t.suppliers), func(a, b *supplier) int {
		return cmp.Or(cmp.Compare(b.promise(now), a.promise(now)), cmp.Compare(b.asked.Len(), a.asked.Len()))
	})
	streams := t.swarm.match.assets.streams(now)
	offer := func(p *supplier) {
		if offered := open.Intersect(p.offer); streams > 0 && (!offered.Empty() || !p.asked.Empty()) {
			open, streams = open.Minus(t.ask(p, offered, now)), streams-1
		}
	}
	t.behind = false
	for _, p := range ranked {
		if !p.introducer || t.lean {
			offer(p)
			t.behind = t.behind || !open.Intersect(p.offer).Empty()
		}
	}
	// Whoever is ahead of its neighbours keeps its introducer, or the swarm would
	// stall each time that two of the first fed each other.
	for _, p := range ranked {
		if !p.introducer || t.lean || p.hangUp == nil {
			continue
		}
		if !t.behind && !p.asked.Empty() {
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
