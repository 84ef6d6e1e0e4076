package mesh

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"
	ma "github.com/multiformats/go-multiaddr"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// errLater reports a peer that was not tried, since the way to it is busy or has been failing.
var errLater = errors.New("it cannot be tried now")

// A dialer keeps up the number of a node's neighbours: it decides whom to dial and whom to drop.
type dialer struct {
	mesh *Mesh
	// refused says that a spectator has been too full for us.
	refused atomic.Bool

	mu         sync.Mutex
	dialling   map[peer.ID]time.Time
	dials      int
	askedPeers choice.Bar
	waitingAt  time.Time // since when it has wanted to dial a stranger
}

// shortfall returns how many more neighbours to dial, or minus how many to drop.
func (d *dialer) shortfall(extra int, now time.Time) int {
	m, s := d.mesh, d.mesh.session
	all, dialled := m.Neighbours.Spectators()
	want, weak := wantDialled+extra, m.Neighbours.Weak(now)
	switch {
	case s.P2P.Fronted(): // a dial would show its address; visitors fill its places
		return 0
	case s.Role == session.Caster, s.Role == session.Player && (!m.announced.Load() || s.Shield):
		return 0
	case s.Role == session.Player:
		return playerNeighbours - all
	case s.Role.Introduces() && weak > 0:
		return max(hostPlaces+weak-all, 0)
	case s.Role.Introduces():
		return max(wantDialled-all, 0)
	case m.Neighbours.Starved(now, neighbour.StarveMemory):
		return wantDialled + max(extra, extraDialled) - dialled
	case all >= 2*want && dialled >= 1:
		// Enough, and at least one of our own choosing, so callers cannot surround us.
		return min(want-dialled, 0)
	default:
		return want - dialled
	}
}

// step returns how soon it should run again.
func (d *dialer) step(now time.Time) time.Duration {
	m := d.mesh
	d.mu.Lock()
	defer d.mu.Unlock()
	appetite := m.Neighbours.Appetite(now)
	short := d.shortfall(appetite.Dials+appetite.Spare, now)
	if short < 0 {
		d.dropIdlest(now)
	}
	spare := short - d.shortfall(appetite.Dials, now)
	if !appetite.Seeks {
		short, spare = short-spare, 0
	}
	for _, began := range d.dialling {
		if now.Sub(began) < dialGrace+m.session.P2P.Handshakes.Spacing() {
			short--
		}
	}
	waiting := false
	for ; short > 0 && len(d.dialling) < maxDialling; short-- {
		c, ok := d.acquaintance(now)
		if waiting = !ok && !d.mayDialStranger(now); waiting {
			break
		}
		if !ok {
			// Nobody can come to one that is roomy and cannot be dialled.
			anybody := short > spare || appetite.Roomy && !m.session.Dialable.Load()
			if c, ok = d.stranger(appetite.Seeks, anybody, now); !ok {
				break
			}
			m.session.Strangers.Take(d, now, now.Add(strangerTurn))
			m.session.P2P.Handshakes.Dialling(now)
		}
		d.dialling[c.ID] = now
		d.dials++
		m.session.Tasks.TryGo(func(ctx context.Context) { d.befriend(ctx, c) })
	}
	if !waiting {
		d.waitingAt = time.Time{}
	}
	switch {
	case len(d.dialling) > 0, waiting:
		return neighbour.Tick
	case short > 0:
		return max(m.book.Wait(now, neighbour.Asleep), neighbour.Tick)
	}
	return neighbour.Asleep
}

// unfit reports whether a peer should not be dialled just now.
func (d *dialer) unfit(c choice.Contact, now time.Time) bool {
	m := d.mesh
	_, busy := d.dialling[c.ID]
	return busy || m.Neighbours.All()[c.ID] != nil || m.session.P2P.Hidden() && len(c.Addrs) == 0 && !m.routes.free(c.Via, now)
}

// acquaintance returns a neighbour from another channel, which costs no handshake and no heartbeat.
func (d *dialer) acquaintance(now time.Time) (choice.Contact, bool) {
	m := d.mesh
	if m.session.Role != session.Spectator || m.Neighbours.Starved(now, neighbour.StarveMemory) {
		return choice.Contact{}, false
	}
	known := map[peer.ID]bool{}
	for _, conn := range m.session.Chosen() {
		id := conn.RemotePeer()
		if _, listed := m.book.Find(id); !listed && !p2p.Relayed(conn) {
			m.book.Hear(choice.Contact{ID: id, Addrs: []ma.Multiaddr{conn.RemoteMultiaddr()}}, now)
		}
		known[id] = !p2p.Relayed(conn)
	}
	c, ok := m.book.Next(now, false, func(c choice.Contact) bool { return !known[c.ID] || d.unfit(c, now) })
	c.Via = "" // the way is open
	return c, ok
}

// mayDialStranger reports whether the uplink has room for a handshake, and whether we have waited
// enough for the peers that another channel is dialling.
func (d *dialer) mayDialStranger(now time.Time) bool {
	m, s := d.mesh, d.mesh.session
	if d.waitingAt.IsZero() {
		d.waitingAt = now
	}
	impatient := s.Role != session.Spectator || now.Sub(d.waitingAt) >= strangerWait || m.Neighbours.Starved(now, neighbour.Stuck)
	return (impatient || s.Strangers.Take(d, now, now)) && (s.Role != session.Spectator || !s.P2P.Handshakes.Busy(now))
}

// stranger returns a peer to dial: a roomy one if those are sought, or failing that anybody.
func (d *dialer) stranger(roomy, anybody bool, now time.Time) (c choice.Contact, ok bool) {
	m := d.mesh
	unfit := func(c choice.Contact) bool { return d.unfit(c, now) }
	if roomy {
		if c, ok = m.book.Next(now, false, func(c choice.Contact) bool { return !c.Roomy || unfit(c) }); ok {
			return c, true
		}
		d.askForPeers(now)
	}
	if !anybody {
		return c, false
	}
	// A newcomer's first dial finds out whether an earlier one can be dialled.
	c, ok = m.book.Next(now, d.dials == 0 && m.session.Role == session.Spectator, unfit)
	if !ok && d.lookNearby(now) {
		c, ok = m.book.Next(now, false, unfit)
	}
	if !ok {
		d.askForPeers(now)
	}
	return c, ok
}

// dropIdlest drops the dialled neighbour that has gone longest without bringing
// anything new. With the extra ones dialled in trouble, this replaces the useless.
func (d *dialer) dropIdlest(now time.Time) {
	var idlest *neighbour.Neighbour
	for _, n := range d.mesh.Neighbours.All() {
		if n.Dialled && !n.Introducer && !n.Busy() && (idlest == nil || n.UsefulAt().Before(idlest.UsefulAt())) {
			idlest = n
		}
	}
	if idlest != nil {
		d.mesh.book.Rest(idlest.ID, now, time.Minute)
		d.mesh.Neighbours.Drop(idlest)
	}
}

// lookNearby adds the nodes found on the local network, and reports whether there are any.
// Those of other matches refuse us.
func (d *dialer) lookNearby(now time.Time) (found bool) {
	for _, info := range d.mesh.session.P2P.Nearby() {
		if !d.mesh.session.IsIntroducer(info.ID) {
			d.mesh.book.Hear(choice.Contact{ID: info.ID, Addrs: info.Addrs}, now)
			found = true
		}
	}
	return found
}

func (d *dialer) askForPeers(now time.Time) {
	neighbours := d.mesh.Neighbours.All()
	if d.askedPeers.Holds(now) || len(neighbours) == 0 {
		return
	}
	// Whom one channel finds, the others call on too.
	if m := d.mesh; d.askedPeers.Failures() >= 2 && m.Plays.Empty() && !m.Neighbours.Starved(now, neighbour.Stuck) && !m.Family.mayAsk(now) {
		return
	}
	if d.mesh.Neighbours.Appetite(now).Seeks { // who is roomy changes
		d.askedPeers.Rest(now, roomyLife)
	} else {
		d.askedPeers.Fail(now, time.Second, time.Minute)
	}
	asked := 0
	for _, n := range neighbours { // in random order
		if !n.Player && !d.mesh.byCircuit(n.Line()) && asked < wantDialled {
			asked++
			n.AskPeers.Store(true)
			n.Wake()
		}
	}
}

// askAgain lets the neighbours be asked for peers at once, since one has gone.
func (d *dialer) askAgain() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.askedPeers = choice.Bar{}
}

// befriend dials a peer and, if it accepts, is its neighbour until that ends.
func (d *dialer) befriend(ctx context.Context, c choice.Contact) {
	m := d.mesh
	l, welcome, err := m.join(ctx, c, false)
	now := time.Now()
	var n *neighbour.Neighbour
	switch _, refused := errors.AsType[*line.Refusal](err); {
	case refused:
		m.book.Rest(c.ID, now, shortestLease)
	case errors.Is(err, errLater):
		m.book.Rest(c.ID, now, 2*time.Second)
	case err != nil:
		// An introducer would otherwise dial for ever all who have ever watched.
		if m.book.Unreachable(c.ID, now); m.session.Role.Introduces() {
			m.book.Prune(c.ID, now)
		}
	default:
		viaHost := c.Via == m.session.Host.ID && m.byCircuit(l)
		c.Seen, c.Dialable, c.Via = l.IP(), welcome.Dialable, ""
		m.book.Meet(c, now, neighbourLease)
		m.book.Rest(c.ID, now, 2*time.Second)
		n = m.welcomed(l, welcome, viaHost, now)
	}
	d.mu.Lock()
	delete(d.dialling, c.ID)
	d.mu.Unlock()
	m.Neighbours.Review.Ring()
	if n != nil {
		m.converse(n, c)
	} else if l != nil {
		l.Close()
	}
	if l != nil && m.byCircuit(l) {
		_ = l.Conn().Close() // so that the circuit can go to another; it may be closed already
	}
}
