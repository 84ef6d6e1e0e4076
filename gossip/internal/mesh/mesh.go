package mesh

import (
	"crypto/ed25519"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/network"
	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// Config is what a mesh works with.
type Config struct {
	Neighbours *neighbour.Set
	Census     *census.Census
	Family     *Family
	Log        Log
	Plays      Plays
	// Subjects start the conversations with each new neighbour.
	Subjects []func(*neighbour.Neighbour) neighbour.Conversation
	// CircuitRate is the most that a player sends on a circuit in each interval, in bytes.
	CircuitRate float64
}

// Log is the match log, whose number peers compare when they meet.
type Log interface {
	Head() uint64
	// Compare acts on the number that an introducer has, at the end of a visit.
	Compare(conn network.Conn, head uint64)
}

// Plays are those that the node has in the channel.
type Plays interface {
	Empty() bool
	// Interval returns that of one of a seat's plays, or false if there is none.
	Interval(seat ed25519.PublicKey) (time.Duration, bool)
}

// A Mesh is safe for concurrent use. Each of its parts has its own lock, and it has none.
type Mesh struct {
	Config
	session *session.Session
	book    *choice.Book
	// announced lets a player dial spectators, whom its mere arrival could tell that a
	// round has begun.
	announced atomic.Bool
	// parked counts the spectators that wait with this introducer.
	parked atomic.Int32

	dialer  dialer
	visitor visitor
	parker  parker
	puncher puncher
	routes  routes
	carrier carrier
	lobby   lobby
}

// New returns a mesh that does nothing until [Mesh.Step] is called.
func New(cfg Config) *Mesh {
	m := &Mesh{Config: cfg, session: cfg.Neighbours.Session, book: choice.NewBook(smallBook)}
	if m.session.Role.Introduces() {
		m.book = choice.NewBook(directoryBook)
	}
	m.dialer = dialer{mesh: m, dialling: map[peer.ID]time.Time{}}
	m.visitor.mesh, m.parker.mesh = m, m
	m.routes = routes{mesh: m, through: map[peer.ID]*route{}}
	m.carrier.open = map[string]int{}
	cfg.Family.include(m.book)
	cfg.Census.Include(m.book, cfg.Neighbours)
	return m
}

// Appear lets a player dial spectators.
func (m *Mesh) Appear() {
	if !m.announced.Swap(true) {
		m.Neighbours.Review.Ring()
	}
}

// Step takes the decisions that depend on time, and those for which the neighbours' Review
// was rung. It returns how soon it should run again. A node that has no neighbour, and
// nobody to call, sleeps.
func (m *Mesh) Step(now time.Time) time.Duration {
	next := min(m.dialer.step(now), m.visitor.step(now))
	m.parker.step(now)
	if m.Neighbours.Leaning(now) {
		return neighbour.Tick
	}
	if len(m.Neighbours.All()) > 0 && m.session.Role != session.Host { // which acts only on events, in a thousand channels
		return min(next, neighbour.SlowTick)
	}
	return next
}

// converse is n's neighbour until either end gives up.
func (m *Mesh) converse(n *neighbour.Neighbour, c choice.Contact) {
	var subjects []neighbour.Conversation
	for _, greet := range m.Subjects {
		subjects = append(subjects, greet(n))
	}
	if lost := n.Converse(append(subjects, &peerNews{mesh: m, with: n, contact: c}, m.Census.Greet(n))...); lost {
		m.book.Rest(n.ID, time.Now(), 2*time.Second)
		if n.Introducer {
			m.visitor.orphaned.Store(true)
		}
		if n.Line().Conn().IsClosed() {
			m.book.Gone(n.ID)
		}
	}
	m.dialer.askAgain()
	m.Neighbours.Drop(n)
}
