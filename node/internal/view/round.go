package view

import (
	"context"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// A round finds a viewer's plays in the programme, and keeps them open until the viewer stops.
type round struct {
	match *Match
	pick  Pick
	// ctx ends when the viewer stops, with the error that its reader then gets.
	ctx     context.Context
	opener  Opener
	opening *task.Group // the calls of opener
	// oldest is where in the body the first leg may be that the reader can still check.
	oldest atomic.Uint64

	mu    sync.Mutex
	plays map[string]openPlay // by opening
}

type openPlay struct {
	*Play
	release func()
}

// untimed is the pause of a loop that only a change can move on.
const untimed = time.Hour

func (r *round) stopped() error { return context.Cause(r.ctx) }

// incomplete returns the error for a round that ends with a problem.
func (r *round) incomplete(problem string) error {
	return &programme.Shortfall{Seat: r.pick.Seat, Round: r.pick.Round, Problem: problem}
}

// listing has a nil fact while the round is not listed.
func (r *round) listing() programme.Listing {
	l, _ := r.match.Programme.Find(r.pick.Seat, r.pick.Round)
	return l
}

// awaitShown keeps bad news from a spectator that is behind, until the round is over for it too.
func (r *round) awaitShown(ctx context.Context) {
	m := r.match
	for deadline := m.Uptime() + m.Behind; m.Uptime() < deadline; {
		shown := m.Programme.Shown()
		changed := shown.Changed()
		if l, _ := shown.Find(r.pick.Seat, r.pick.Round); l.GetEnd() != nil || shown.Closed() || !task.Pause(ctx, deadline-m.Uptime(), changed) {
			return
		}
	}
}

// void returns the error that ends a void round, or nil.
func (r *round) void() error {
	if r.match.Programme.Shown().IsVoid(r.pick.Seat, r.pick.Round) {
		return fmt.Errorf("%s cannot be watched: %w", programme.NameRound(r.pick.Seat, r.pick.Round), fault.ErrVoid)
	}
	return nil
}

// awaitVoid returns once the round is void, or the viewer has stopped.
func (r *round) awaitVoid() error {
	for shown := r.match.Programme.Shown(); ; {
		changed := shown.Changed()
		if err := r.void(); err != nil || !task.Pause(r.ctx, untimed, changed) {
			return err
		}
	}
}

// awaitFirst waits for the round to be listed, and opens the play that it starts in.
func (r *round) awaitFirst() (*Play, error) {
	for p := r.match.Programme; ; {
		changed, deleted, closed := p.Changed(), p.Deleted(), p.Closed()
		switch l, ok := p.Find(r.pick.Seat, r.pick.Round); {
		case ok && len(l.Opening)+len(l.Legs) == 0:
			return nil, r.incomplete(programme.DescribeRound(l.RoundFact).Problem)
		case ok && !r.match.Terms.SameGame && r.pick.target() > 0:
			return r.open(l, FromLive)
		case ok && !r.match.Terms.SameGame:
			return r.open(l, FromFirst)
		case ok && len(l.Legs) > 0:
			return r.awaitPlay(programme.DecodeLegs(l.Legs)[0].Play)
		case deleted:
			return nil, r.incomplete(programme.DeletedProblem + " before it began")
		case closed:
			return nil, fault.Invalid("the match is closed and has no %s: list its rounds and choose one", programme.NameRound(r.pick.Seat, r.pick.Round))
		}
		if !task.Pause(r.ctx, untimed, changed) {
			return nil, r.stopped()
		}
	}
}

// awaitPlay opens a play of a same-game round, once it is listed.
func (r *round) awaitPlay(id [32]byte) (*Play, error) {
	for p := r.match.Programme; ; {
		changed := p.Changed()
		for _, l := range p.PlaysOf(r.pick.Round) {
			if l.PlayID() == id {
				return r.open(l, FromLive)
			}
		}
		if p.Deleted() || r.listing().GetEnd() != nil {
			return nil, r.incomplete("the host no longer lists the play to follow")
		}
		if !task.Pause(r.ctx, untimed, changed) {
			return nil, r.stopped()
		}
	}
}

// prefetch starts on each leg as the host names it, which is a lead before it is
// needed, and stops taking the play before it. So one copy is downloaded.
func (r *round) prefetch() error {
	for done := 0; ; {
		changed := r.match.Programme.Changed()
		for legs := programme.DecodeLegs(r.listing().GetLegs()); done < len(legs); done++ {
			p, err := r.awaitPlay(legs[done].Play)
			if err != nil {
				return err
			}
			if legs[done].Offset >= r.oldest.Load() { // or else it is joined at the present
				p.supply.CatchUpFrom(legs[done].Block)
			}
			p.setLimit(math.MaxUint64)
			if done > 0 {
				if before, err := r.awaitPlay(legs[done-1].Play); err == nil {
					before.setLimit(legs[done].Left)
				}
			}
		}
		if !task.Pause(r.ctx, untimed, changed) {
			return r.stopped()
		}
	}
}

// open may be called by the reader and by prefetch at once.
func (r *round) open(l programme.Listing, start Start) (*Play, error) {
	if !r.opening.Enter() {
		return nil, r.stopped()
	}
	defer r.opening.Leave()
	key := string(l.Opening)
	r.mu.Lock()
	known, ok := r.plays[key]
	r.mu.Unlock()
	if ok {
		return known.Play, nil
	}
	p, release, err := r.opener(l, start)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	if known, ok = r.plays[key]; !ok {
		r.plays[key] = openPlay{p, release}
	}
	r.mu.Unlock()
	if ok {
		release()
		return known.Play, nil
	}
	return p, nil
}

// close releases the plays, once ctx has ended.
func (r *round) close() {
	r.opening.Stop()
	for _, p := range r.plays {
		p.release()
	}
}
