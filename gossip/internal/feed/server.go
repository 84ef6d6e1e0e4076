package feed

import (
	"cmp"
	"context"
	"math"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/upload"
)

const (
	// sourceChildren of a player's or the host's neighbours get its blocks.
	sourceChildren = 2
	// liveBacklog is how far behind a child may start. One further back is given
	// the newest block, and catches up on the bulk lane.
	liveBacklog = 8
	// A player earns CreditPerBlock sends with each block, and saves up to
	// maxCredit. Its children can so recover from its own outage, and its upload
	// stays bounded whatever they ask.
	CreditPerBlock = sourceChildren + 0.5
	maxCredit      = 4096
	// inviteGap is how long a player waits for those that it has invited.
	inviteGap = 2 * time.Second
)

// A server decides which neighbours get a play's live blocks from us.
type server struct {
	feed *Feed

	mu        sync.Mutex
	children  map[*neighbour.Neighbour]*child
	openedAt  time.Time // when the gate last moved
	credit    float64
	invitedAt time.Time
	evictedAt time.Time
	shed      choice.Bar
	crowded   bool
}

// A child is a neighbour that takes its live blocks from us.
type child struct {
	cancel context.CancelFunc
	since  time.Time
}

// open lets the blocks up to spread through the gate.
func (v *server) open(spread uint64) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if opened := v.feed.gate.open(spread); opened > 0 {
		v.credit, v.openedAt = min(v.credit+CreditPerBlock*float64(opened), maxCredit), time.Now()
	}
}

// dues returns a function that says when a source's keys are.
func (v *server) dues() func(uint64) time.Time {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.feed.cadence().Dues(v.feed.gate.have().Max(), v.openedAt.Add(v.feed.lead))
}

// offering counts the children that pass blocks on to those who pull, as old ones do not.
func (v *server) offering() (count int) {
	v.mu.Lock()
	defer v.mu.Unlock()
	for n := range v.children {
		if n.Shares {
			count++
		}
	}
	return count
}

// inCredit reports whether more blocks may be sent.
func (v *server) inCredit() bool {
	if v.feed.session.Role != session.Player {
		return true
	}
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.credit >= 1-liveBacklog
}

// spend counts some blocks against a player's credit.
func (v *server) spend(count int) {
	if v.feed.session.Role == session.Player {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.credit -= float64(count)
	}
}

// promise sets a child's part of the uplink to the play's rate, and reports whether the cap allows that.
func (v *server) promise(p *upload.Promise) bool {
	s := v.feed.session
	return s.Budget.Promise(p, v.feed.cadence().Rate, s.Role != session.Spectator)
}

func (v *server) room() neighbour.Room {
	switch f := v.feed; f.session.Role {
	case session.Host:
		if f.set.channel.Carries(f.play.SeatKey) { // the circuit is the host's upload too
			return neighbour.Room{Usual: sourceChildren - 1, Most: math.MaxInt}
		}
		return neighbour.Room{Usual: sourceChildren, Most: math.MaxInt}
	case session.Relay:
		return neighbour.Room{Usual: 32, Most: math.MaxInt}
	case session.Player:
		return neighbour.Room{Usual: sourceChildren, Most: sourceChildren}
	default:
		return neighbour.Room{Usual: 4, Most: 12}
	}
}

// adopt makes n a child if there is room, and returns the block to start from.
func (v *server) adopt(n *neighbour.Neighbour, c *child, request *pb.ChildSubscribe, promise *upload.Promise) (uint64, bool) {
	s := v.feed.session
	v.mu.Lock()
	defer v.mu.Unlock()
	v.disown(n)
	room, rival := v.room(), v.rival(n)
	if (rival != nil || len(v.children) >= room.Usual) && !request.Urgent || !v.promise(promise) {
		return 0, false
	}
	// A play that is too light to be pulled has nowhere else to go.
	thin := s.Role == session.Spectator && !s.Budget.Carries() && (!request.Urgent || v.feed.cadence().Rate >= choice.LeastRate)
	if thin || n.ViaHost && v.feed.cadence().Heavy {
		return 0, false
	}
	if rival != nil || len(v.children) >= room.Most {
		// Somebody is starving beside children who may be passing nothing on.
		if c.since.Sub(v.evictedAt) < neighbour.Stuck {
			return 0, false
		}
		v.evictedAt = c.since
		v.disown(cmp.Or(rival, v.pickChild(time.Time.Before)))
	}
	v.children[n] = c
	v.feed.wake.Ring()

	top := v.feed.gate.have().Max()
	behind := top - min(request.From, top)
	if behind < liveBacklog || s.Role == session.Player && request.From > 1 && float64(behind) <= v.credit {
		return request.From, true
	}
	return top, true
}

// rival returns the child that has the one place through the host, if n would need it.
func (v *server) rival(n *neighbour.Neighbour) *neighbour.Neighbour {
	for other := range v.children {
		if n.ViaHost && other.ViaHost {
			return other
		}
	}
	return nil
}

func (v *server) disown(n *neighbour.Neighbour) {
	if c := v.children[n]; c != nil {
		c.cancel()
		delete(v.children, n)
	}
}

// pickChild returns the child whose time of adoption comes first in some order.
func (v *server) pickChild(first func(a, b time.Time) bool) *neighbour.Neighbour {
	var pick *neighbour.Neighbour
	for n, c := range v.children {
		if pick == nil || first(c.since, v.children[pick].since) {
			pick = n
		}
	}
	return pick
}

// leave forgets a child whose lane has ended.
func (v *server) leave(n *neighbour.Neighbour, c *child) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if v.children[n] == c {
		delete(v.children, n)
		v.feed.wake.Ring()
	}
}

// step keeps a source's children at their usual number: a player invites spectators, and the
// host sends away those that it took in an emergency. It returns how soon it should run again.
func (v *server) step(now time.Time) time.Duration {
	f := v.feed
	v.mu.Lock()
	defer v.mu.Unlock()
	switch count, usual := len(v.children), v.room().Usual; {
	case count > usual && f.lead >= 2*time.Second:
		// Those who find nobody else come back, which costs them about a second of
		// their lead. They are asked less and less often.
		if !v.crowded {
			v.crowded = true
			v.shed.Fail(now, 3*time.Second, time.Minute)
		} else if !v.shed.Holds(now) {
			for v.crowded = false; len(v.children) > usual; {
				v.disown(v.pickChild(time.Time.After))
			}
		}
		return neighbour.SlowTick
	case count < usual && f.session.Role == session.Player && !f.gate.have().Empty() && !f.cadence().Heavy:
		free := func(n *neighbour.Neighbour) bool { return v.children[n] == nil && v.rival(n) == nil }
		if now.Sub(v.invitedAt) < inviteGap {
			return neighbour.SlowTick
		}
		if f.news.invite(usual-count, free) {
			v.invitedAt = now
			return neighbour.SlowTick
		}
	}
	return neighbour.Asleep
}
