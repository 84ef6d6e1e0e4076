package feed

import (
	"context"
	"maps"
	"math"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

const (
	// guessTime is for how much of a play a guess at the uplink stands in for a measurement.
	guessTime = 5 * time.Second
	// mostPulled copies of a play go to one neighbour, however often it asks for the same blocks.
	mostPulled = 1.25
)

// A giver offers the live blocks of a heavy play to neighbours, as the uplink has room.
type giver struct {
	feed *Feed

	mu      sync.Mutex
	offerer *choice.Offerer[*neighbour.Neighbour]
	// kept ends the room that is kept for each offer.
	kept  map[*neighbour.Neighbour]func()
	lanes map[*neighbour.Neighbour]*child
	// paidAt is the block by which each neighbour will have earned all that it has had. That is kept
	// until then, so that nobody gets more by joining anew.
	paidAt map[peer.ID]float64
}

func newGiver(f *Feed) giver {
	return giver{
		feed: f, offerer: choice.NewOfferer[*neighbour.Neighbour](f.cadence),
		kept: map[*neighbour.Neighbour]func(){}, lanes: map[*neighbour.Neighbour]*child{},
		paidAt: map[peer.ID]float64{},
	}
}

// forget drops a neighbour that has gone, or takes no offers.
func (g *giver) forget(n *neighbour.Neighbour) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withdraw(n)
	g.offerer.Forget(n)
}

// hear takes in which blocks a neighbour that takes offers does not want.
func (g *giver) hear(n *neighbour.Neighbour, sated blocks.Set, uplink float64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.offerer.Hear(n, sated, uplink, n.Introducer) {
		g.withdraw(n)
	}
	g.feed.wake.Ring()
}

func (g *giver) withdraw(n *neighbour.Neighbour) {
	if release := g.kept[n]; release != nil {
		release()
		delete(g.kept, n)
	}
	g.offerer.Withdraw(n)
}

func (g *giver) idle() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.offerer.Empty()
}

// step makes offers until the uplink is full, and returns how soon it should run again.
func (g *giver) step(dues func() func(uint64) time.Time, now time.Time) time.Duration {
	if g.idle() {
		return neighbour.Asleep
	}
	f, budget := g.feed, g.feed.session.Budget
	have, due, cadence := f.gate.have(), dues(), f.cadence()
	stock := choice.Stock{
		Blocks: have.Intersect(blocks.Span(have.Max()-min(have.Max(), cadence.Window()), have.Max())), Due: due,
		Uplink: budget.Spare(cadence.Rate),
	}
	if stock.Uplink == 0 { // the first blocks are too rare to find out with
		stock.Uplink = f.uplink(have) / 2
	}
	source := f.session.Role.Originates()
	if source {
		stock.Copies = f.copies
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	if f.session.Role == session.Host && cadence.Size > 0 {
		f.set.channel.Neighbours.SetWeak(g.offerer.Weak(cadence.Rate), now)
	}
	for {
		to, block, waiting := g.offerer.Next(stock, now)
		switch {
		case !waiting, block == 0 && now.After(due(have.Max()).Add(f.lead)):
			return neighbour.Asleep
		case block == 0:
			return neighbour.Tick
		}
		if g.withdraw(to); !source { // a source has few copies to give, and nobody to leave them to
			release, retry := budget.Keep(cadence.Size*int(cadence.Parcel(block).Len()), choice.OfferLife)
			if release == nil {
				return min(max(retry, neighbour.Tick/5), neighbour.Tick)
			}
			g.kept[to] = release
		}
		g.offerer.Offer(to, block, now)
		f.news.offer(to, block)
	}
}

// uplink returns what the node takes its own to be. One that went on seeming thin would get each block last,
// and so never send one and find out.
func (f *Feed) uplink(have blocks.Set) float64 {
	if time.Duration(have.Len())*f.cadence().Step() < guessTime {
		return f.session.Budget.Guess()
	}
	return f.session.Budget.Uplink()
}

// copies returns how many a source gives of a block, beside those that its children get.
func (f *Feed) copies(stuck bool) int {
	copies := max(sourceChildren-f.server.offering(), 1)
	if f.session.Role != session.Host {
		return copies
	}
	if !f.cadence().Heavy { // what is left of its tree counts, and so does the player's circuit
		copies = max(f.server.room().Usual-f.server.offering(), 0)
	}
	if stuck { // those who got the first may have kept them
		copies++
	}
	return copies
}

// admit ends a neighbour's earlier lane, so that it has one.
func (g *giver) admit(n *neighbour.Neighbour, cancel context.CancelFunc) (leave func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if old := g.lanes[n]; old != nil {
		old.cancel()
	}
	c := &child{cancel: cancel}
	g.lanes[n] = c
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		if g.lanes[n] == c {
			delete(g.lanes, n)
		}
	}
}

// isSpent reports whether some more live blocks would be over a neighbour's share.
func (g *giver) isSpent(n *neighbour.Neighbour, count uint64) bool {
	top, most := float64(g.feed.gate.have().Max()), g.feed.cadence().Window()+choice.MostAsked
	g.mu.Lock()
	defer g.mu.Unlock()
	return uint64(math.Round(max(g.paidAt[n.ID]-top, 0)*mostPulled))+count > most
}

// charge counts some blocks against that share.
func (g *giver) charge(n *neighbour.Neighbour, count int) {
	top := float64(g.feed.gate.have().Max())
	g.mu.Lock()
	defer g.mu.Unlock()
	maps.DeleteFunc(g.paidAt, func(_ peer.ID, at float64) bool { return at <= top })
	g.paidAt[n.ID] = max(g.paidAt[n.ID], top) + float64(count)/mostPulled
}

// give ends a neighbour's offer, and counts what it has asked for as being sent until done is
// called. It reports whether that is one of the usual copies.
func (g *giver) give(to *neighbour.Neighbour, asked blocks.Set, urgent bool) (usual bool, done func(whole bool)) {
	f := g.feed
	g.mu.Lock()
	defer g.mu.Unlock()
	g.withdraw(to)
	usual = !f.session.Role.Originates() || to.Introducer || g.offerer.Given(asked.Min()) < f.copies(true)
	if !usual && urgent {
		g.offerer.Late(asked.Min(), time.Until(f.server.dues()(asked.Min())), sourceChildren)
	}
	g.offerer.Sending(to, asked)
	return usual, func(whole bool) {
		g.mu.Lock()
		defer g.mu.Unlock()
		g.offerer.Sent(to, asked, whole)
		f.wake.Ring()
	}
}
