package spectator

import (
	"context"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/session"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// linger is how long a node stays in a match that nobody is using, so that the next round
// finds its neighbours in place.
const linger = 30 * time.Second

// A tournament is a node's sessions in the matches of one. A caster stays in all that are open.
type tournament struct {
	own     *session.Session
	node    *gossip.Node
	role    gossip.Role
	refused func(error)
	tasks   *task.Group

	mu      sync.Mutex
	matches map[[16]byte]*visit
}

// A visit is the node's part in one match.
type visit struct {
	// turn is to join the match or leave it, and net belongs to whoever has that.
	turn    task.Turn
	net     *gossip.Match
	session atomic.Pointer[session.Session]

	// These are guarded by the tournament's lock.
	users   int
	usedAt  time.Time
	casting bool
}

// await returns a match once it is listed. With no name it is the one on the air, else the
// oldest that is open, else the next to come, or the last if none will.
func (t *tournament) await(ctx context.Context, name string) (programme.Pairing, error) {
	p, name := t.own.Match.Programme.Shown(), strings.TrimSpace(name)
	for {
		changed, closed, all := p.Changed(), p.Closed(), p.Pairings()
		if match, ok := choose(all, name, closed); ok {
			return match, nil
		}
		if closed {
			var known []string
			for _, match := range all {
				known = append(known, match.Terms.Name)
			}
			if len(known) == 0 {
				return programme.Pairing{}, fault.Invalid("the tournament is over, and had no match: ask the organiser for another ticket")
			}
			return programme.Pairing{}, fault.Invalid("the tournament is over, and has no match %q: choose one of %s", name, names.Some(known, ", "))
		}
		if !task.Pause(ctx, time.Hour, changed) {
			return programme.Pairing{}, context.Cause(ctx)
		}
	}
}

func choose(all []programme.Pairing, name string, closed bool) (programme.Pairing, bool) {
	wanted := []func(programme.Pairing) bool{func(p programme.Pairing) bool { return names.Same(p.Terms.Name, name) }}
	if name == "" {
		wanted = []func(programme.Pairing) bool{
			func(p programme.Pairing) bool { return len(p.Rounds) > 0 },
			func(p programme.Pairing) bool { return !p.Over() },
			func(p programme.Pairing) bool { return closed && p.Pairing == all[len(all)-1].Pairing },
		}
	}
	for _, is := range wanted {
		if i := slices.IndexFunc(all, is); i >= 0 {
			return all[i], true
		}
	}
	return programme.Pairing{}, false
}

// enter returns the session of a match, which stays until leave.
func (t *tournament) enter(ctx context.Context, match ticket.Terms) (_ *session.Session, leave func(), err error) {
	t.mu.Lock()
	v := t.matches[match.ID]
	if v == nil {
		v = &visit{turn: task.NewTurn()}
		t.matches[match.ID] = v
	}
	v.users++
	t.mu.Unlock()
	leave = sync.OnceFunc(func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		v.users, v.usedAt = v.users-1, time.Now()
	})
	t.leaveUnused(linger) // or whoever goes through many closed matches would be in them all
	if err := t.join(ctx, v, match); err != nil {
		leave()
		return nil, nil, err
	}
	return v.session.Load(), leave, nil
}

func (t *tournament) join(ctx context.Context, v *visit, match ticket.Terms) error {
	done, ok := v.turn.TakeUnless(ctx)
	if !ok {
		return context.Cause(ctx)
	}
	defer done()
	if v.session.Load() != nil {
		return nil
	}
	ticket := t.own.TicketFor(match)
	net, err := ticket.Join(t.node, t.role)
	if err != nil {
		return err
	}
	s, err := t.own.StartMatch(ctx, ticket, net, t.refused)
	if err != nil {
		net.Close()
		return err
	}
	v.net = net
	v.session.Store(s)
	return nil
}

// joined returns nil unless the node is in a match.
func (t *tournament) joined(id [16]byte) *session.Session {
	t.mu.Lock()
	defer t.mu.Unlock()
	if v := t.matches[id]; v != nil {
		return v.session.Load()
	}
	return nil
}

func (t *tournament) run(ctx context.Context) {
	for going := true; going; {
		changed := t.own.Changed()
		if t.role == gossip.Caster {
			t.followAll()
		}
		t.leaveUnused(linger)
		going = task.Pause(ctx, linger/2, changed)
	}
}

// followAll has a caster enter each open match, and stay until it is over.
func (t *tournament) followAll() {
	p := t.own.Match.Programme
	for _, match := range p.Pairings() {
		if match.Over() || !t.startCasting(match.Terms.ID) {
			continue
		}
		t.tasks.Go(func(ctx context.Context) {
			_, leave, err := t.enter(ctx, match.Terms)
			if err != nil { // it is deleted, or the ticket withdrawn
				return
			}
			defer leave()
			for going := true; going; {
				changed := p.Changed()
				now, listed := p.Pairing(match.Terms.ID)
				going = listed && !now.Over() && task.Pause(ctx, time.Hour, changed)
			}
		})
	}
}

func (t *tournament) startCasting(id [16]byte) (first bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.matches[id] == nil {
		t.matches[id] = &visit{turn: task.NewTurn()}
	}
	first, t.matches[id].casting = !t.matches[id].casting, true
	return first
}

// leaveUnused leaves the matches that nobody has used for so long, or are over.
func (t *tournament) leaveUnused(d time.Duration) {
	unused := func(v *visit) bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		in := v.session.Load()
		return v.users == 0 && in != nil && (time.Since(v.usedAt) >= d || in.Match.Programme.Closed())
	}
	t.mu.Lock()
	all := slices.Collect(maps.Values(t.matches))
	t.mu.Unlock()
	for _, v := range all {
		if !unused(v) {
			continue
		}
		done := v.turn.Take()
		if unused(v) { // whoever comes now waits for the turn, and joins again
			v.session.Swap(nil).Close()
			v.net.Close()
		}
		done()
	}
}

// close is called once nobody has entered a match.
func (t *tournament) close() {
	t.tasks.Stop()
	t.leaveUnused(0)
}
