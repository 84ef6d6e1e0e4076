package gossip

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/upload"
)

// This file is the live lane, on which a parent pushes each new block to a child.

const (
	// liveBacklog is how far behind a child may start. One further back is given
	// the newest block, and catches up on the bulk lane.
	liveBacklog = 8
	// busyBytes of an unfinished block show that a parent is really sending.
	busyBytes = 4 << 10
	// A player earns creditPerBlock sends with each block, and saves up to
	// maxCredit. Its children can so recover from its own outage, and its upload
	// stays bounded whatever they ask.
	creditPerBlock = sourceChildren + 0.5
	maxCredit      = 4096
)

// A child is a neighbour that takes its live blocks from us.
type child struct {
	cancel context.CancelFunc
	since  time.Time
}

// serving is a source's bookkeeping of its children.
type serving struct {
	credit    float64
	invitedAt time.Time
	evictedAt time.Time
	shed      choice.Bar
	crowded   bool
}

func (s *serving) earn(blocks uint64) {
	s.credit = min(s.credit+creditPerBlock*float64(blocks), maxCredit)
}

func (f *Feed) childRoom() room {
	switch s := f.swarm; s.role {
	case Host:
		return room{sourceChildren - min(s.circuits.carried[string(f.play.SeatKey)], 1), math.MaxInt}
	case Relay:
		return room{32, math.MaxInt}
	case Player:
		return room{sourceChildren, sourceChildren}
	default:
		return room{4, 12}
	}
}

// tendParent takes a new parent if the old one is failing.
func (f *Feed) tendParent(now time.Time) {
	// Without its key, a feed may need a newer block to check a newer link against.
	if f.stopAtLast && f.gate.have().Max() >= f.last && !f.starving(now) {
		if f.hungry = false; f.unsubscribe != nil {
			f.unsubscribe()
			f.parent.Leave()
		}
		return
	}
	if n, ok := f.parent.Pick(now); ok {
		if f.unsubscribe != nil {
			f.unsubscribe()
		}
		var ctx context.Context
		ctx, f.unsubscribe = f.with(n)
		request := &pb.ChildSubscribe{Play: f.tag, From: f.gate.have().Max() + 1, Urgent: f.parent.Urgent(now)}
		if top := f.view(n).have.Max(); request.From == 1 && f.rewind > 0 && top >= liveBacklog {
			request.From = max(top-min(f.rewind, top), 2)
		} else {
			request.From = max(request.From, min(f.floor, top))
		}
		done := f.unsubscribe
		f.swarm.match.tasks.TryGo(func(context.Context) {
			defer done()
			f.subscribe(ctx, n, request)
		})
		f.swarm.node.ledger.count(func(s *Stats) { s.ParentChanges++ })
	}
	if hungry := f.parent.Hungry(now); hungry != f.hungry {
		f.hungry = hungry
		f.tellAll()
	}
}

// with returns a context that ends with the feed or the neighbour.
func (f *Feed) with(n *neighbour) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(n.ctx)
	stop := context.AfterFunc(f.ctx, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}

func (f *Feed) subscribe(ctx context.Context, n *neighbour, request *pb.ChildSubscribe) {
	s := f.swarm
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		if ctx.Err() == nil {
			f.parent.Lost(n, time.Now())
			s.wake.Ring()
		}
	}()
	l, err := s.match.open(ctx, n.conn(), laneLive, s.channel)
	if err != nil {
		return
	}
	defer l.abort()
	unfinished := 0
	l.source.patience = 0 // silence is judged on the mesh lane
	l.source.onRead = func(count int) {
		if unfinished += count; unfinished >= busyBytes {
			unfinished = 0
			s.mu.Lock()
			defer s.mu.Unlock()
			f.parent.Busy(time.Now())
		}
	}
	if l.Send(request) != nil {
		return
	}
	for next := request.From; ; unfinished = 0 {
		b, err := f.receive(n, l, func(number uint64) bool { return number >= next })
		if err != nil {
			return
		}
		next = b.Number + 1
	}
}

// serveLive pushes blocks to a neighbour until either end gives up.
func (s *Swarm) serveLive(_ context.Context, l *Line) {
	var request pb.ChildSubscribe
	if l.Receive(&request, maxHello) != nil {
		return
	}
	f, n := s.asked(l, request.Play)
	if f == nil {
		return
	}
	ctx, cancel := f.with(n)
	defer cancel()
	var promise upload.Promise
	defer s.node.budget.Release(&promise)
	c := &child{cancel: cancel, since: time.Now()}
	next, ok := f.adopt(n, c, &request, &promise)
	if !ok {
		l.Refuse(false, "it has no room for another child")
		return
	}
	defer context.AfterFunc(ctx, l.abort)()
	// A child says nothing more; it leaves by closing the lane.
	s.match.tasks.TryGo(func(context.Context) {
		l.awaitEnd()
		cancel()
	})
	f.push(ctx, l, next, &promise)
	l.abort()

	s.mu.Lock()
	defer s.mu.Unlock()
	if f.children[n] == c {
		delete(f.children, n)
	}
}

// asked returns the feed that a neighbour asks for on l, or refuses and returns
// nil. A play with nothing past the gate gets the answer of an unknown one.
func (s *Swarm) asked(l *Line, tag uint64) (*Feed, *neighbour) {
	s.mu.Lock()
	n := s.neighbours[l.peer()]
	s.mu.Unlock()
	if n == nil {
		l.Refuse(false, "it serves only its neighbours")
		return nil, nil
	}
	if !n.news.AllowN(time.Now(), 4) {
		s.node.punish(n.id, &s.node.ledger.stats.Floods, errFlood)
		return nil, nil
	}
	f := s.feed(tag)
	if f == nil || f.gate.have().Empty() {
		l.Refuse(false, "it has nothing of that play")
		return nil, nil
	}
	return f, n
}

// adopt makes n a child if there is room, and returns the block to start from.
func (f *Feed) adopt(n *neighbour, c *child, request *pb.ChildSubscribe, promise *upload.Promise) (uint64, bool) {
	s := f.swarm
	s.mu.Lock()
	defer s.mu.Unlock()
	f.disown(n)
	room, rival := f.childRoom(), f.rival(n)
	if (rival != nil || len(f.children) >= room.usual) && !request.Urgent || !s.node.budget.Promise(promise, f.rate) {
		return 0, false
	}
	if rival != nil || len(f.children) >= room.most {
		// Somebody is starving beside children who may be passing nothing on.
		if c.since.Sub(f.serving.evictedAt) < stuck {
			return 0, false
		}
		f.serving.evictedAt = c.since
		f.disown(cmp.Or(rival, f.pickChild(time.Time.Before)))
	}
	f.children[n] = c

	top := f.gate.have().Max()
	behind := top - min(request.From, top)
	if behind < liveBacklog || s.role == Player && request.From > 1 && float64(behind) <= f.serving.credit {
		return request.From, true
	}
	return top, true
}

// rival returns the child that has the one place through the host, if n would need it.
func (f *Feed) rival(n *neighbour) *neighbour {
	for other := range f.children {
		if n.viaHost && other.viaHost {
			return other
		}
	}
	return nil
}

func (f *Feed) disown(n *neighbour) {
	if c := f.children[n]; c != nil {
		c.cancel()
		delete(f.children, n)
	}
}

// pickChild returns the child whose time of adoption comes first in some order.
func (f *Feed) pickChild(first func(a, b time.Time) bool) *neighbour {
	var pick *neighbour
	for n, c := range f.children {
		if pick == nil || first(c.since, f.children[pick].since) {
			pick = n
		}
	}
	return pick
}

func (f *Feed) push(ctx context.Context, l *Line, next uint64, promise *upload.Promise) {
	s := f.swarm
	pace := func(n int, write func() error) error {
		if err := s.node.budget.Live(ctx, n); err != nil {
			return err
		}
		return write()
	}
	for ctx.Err() == nil {
		s.mu.Lock()
		number, changed := f.gate.have().Intersect(blocks.Span(next, math.MaxUint64)).Min(), f.changed.Next()
		if s.role == Player && number != 0 {
			if f.serving.credit < 1-liveBacklog {
				number = 0
			} else {
				f.serving.credit--
			}
		}
		s.mu.Unlock()
		if number == 0 {
			select {
			case <-ctx.Done():
			case <-changed:
			}
			continue
		}
		size, err := f.send(l, number, pace)
		s.mu.Lock()
		if f.source {
			f.measure(size)
		}
		fits := s.node.budget.Promise(promise, f.rate)
		s.mu.Unlock()
		if err != nil || !fits {
			return
		}
		next = number + 1
	}
}

// send writes block n to a peer, and returns its size.
func (f *Feed) send(l *Line, n uint64, pace func(int, func() error) error) (int, error) {
	b, err := f.gate.get(n)
	if err != nil {
		return 0, err
	}
	if err := l.sendFrame(b.Bytes(), pace); err != nil {
		return 0, err
	}
	f.swarm.match.sent.Add(uint64(len(b.Bytes())))
	l.node.ledger.count(func(s *Stats) {
		s.BlocksSent++
		s.BytesSent += uint64(len(b.Bytes()))
	})
	return len(b.Bytes()), nil
}

// tendChildren keeps a source's children at their usual number: a player invites spectators, and
// the host sends away those that it took in an emergency.
func (f *Feed) tendChildren(now time.Time) {
	v := &f.serving
	switch count, usual := len(f.children), f.childRoom().usual; {
	case count > usual:
		// Those who find nobody else come back, which costs them about a second of
		// their lead. They are asked less and less often.
		if !v.crowded || v.shed.Holds(now) || f.lead < 2*time.Second {
			if !v.crowded {
				v.crowded = true
				v.shed.Fail(now, 3*time.Second, time.Minute)
			}
			return
		}
		for v.crowded = false; len(f.children) > usual; {
			f.disown(f.pickChild(time.Time.After))
		}
	case count < sourceChildren && f.swarm.role == Player && now.Sub(v.invitedAt) >= 2*time.Second:
		for n, view := range f.views { // in random order
			if view.heard && f.children[n] == nil && f.rival(n) == nil && !f.gate.have().Empty() {
				view.invite, v.invitedAt = true, now
				n.wake.Ring()
				if count++; count == sourceChildren || n.viaHost {
					return
				}
			}
		}
	}
}
