package gossip

import (
	"context"
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/assets"
	"github.com/delaycast/delaycast/gossip/internal/census"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/logsync"
	"github.com/delaycast/delaycast/gossip/internal/matchlog"
	"github.com/delaycast/delaycast/gossip/internal/mesh"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pulse"
	"github.com/delaycast/delaycast/gossip/internal/session"
	"github.com/delaycast/delaycast/gossip/internal/topics"
	"github.com/delaycast/delaycast/gossip/task"
)

// idleTime is how long a match has had no caller when it counts as idle.
const idleTime = 30 * time.Second

// MatchConfig describes a node's part in a match.
type MatchConfig struct {
	ID [16]byte
	// Admission is the key that every ticket of the match yields.
	Admission [32]byte
	Role      Role
	// Host signs the log, and introduces peers.
	Host Peer
	// Relays introduce peers too. The log's list replaces this one.
	Relays []Peer
	// Shield keeps a player from dialling any but the host and the relays.
	Shield bool
	// Direct lets a player dial spectators outside its own private network, who then know
	// its address. Without it, it signs with SeatKey for circuits to them.
	Direct  bool
	SeatKey ed25519.PrivateKey
	// InTournament leaves the log to neighbours alone: every peer that is connected hears of a
	// subscription, and so would of the match. The tournament's pulse stands for the match's.
	InTournament bool
	// Lanes answers calls on the caller's own lanes. The line is closed when the
	// function returns, and ctx ends when the match is left.
	Lanes map[string]func(ctx context.Context, l *Line)
	// Load, if set, is called when a peer asks for a play that is not in its swarm,
	// with the first 8 bytes of the play's id. It may add the play.
	Load func(channel string, play [8]byte)
}

// A Match is a node's part in one match. Its methods are safe for concurrent use.
type Match struct {
	node    *Node
	cfg     MatchConfig
	session *session.Session
	leave   func()
	log     Log
	census  *census.Census
	pulse   *pulse.Match
	meshes  mesh.Family
	assets  assets.Shelf
	pages   topics.Pages
	sent    atomic.Uint64
	callers atomic.Int32
	usedAt  atomic.Pointer[time.Time] // when the last of them left

	mu     sync.Mutex
	swarms map[string]*Swarm
}

// Join prepares the node for a match. Nobody can call on it, and it calls nobody,
// until [Match.Start].
func (n *Node) Join(cfg MatchConfig) (*Match, error) {
	introducers, err := session.NewIntroducers(n.end.P2P.ID(), cfg.Host, cfg.Relays)
	if err != nil {
		return nil, err
	}
	s := &session.Session{
		Endpoint: n.end, Common: &n.common, Pass: line.Pass{Match: cfg.ID, Admission: cfg.Admission}, Introducers: introducers,
		Role: cfg.Role, Shield: cfg.Shield, Direct: cfg.Direct, SeatKey: cfg.SeatKey, Tasks: task.NewGroup(n.tasks.Context()),
	}
	m := &Match{node: n, cfg: cfg, session: s, leave: n.matches.join(cfg.ID), census: census.New(s), swarms: map[string]*Swarm{}}
	m.usedAt.Store(new(time.Now()))
	m.log.log = matchlog.New(cfg.ID, s.HostKey, func(changed []Fact) {
		introducers.ReadRelays(changed)
		for _, swarm := range m.allSwarms() {
			swarm.neighbours.WakeAll()
		}
	})
	m.pulse = pulse.NewMatch(s, m.log.log.Head, cfg.InTournament)
	m.log.syncer = logsync.New(s, m.log.log, m.census)
	if cfg.Role.Hides() {
		// Further matches are joined only to deliver old plays to the host.
		n.firstJoin.Do(func() {
			if cfg.Role == Caster || cfg.Shield || !cfg.Direct {
				n.end.P2P.Hide()
			}
		})
	}
	return m, nil
}

// Start opens the match to peers.
func (m *Match) Start() error {
	if m.cfg.Role == Caster {
		return nil
	}
	if m.cfg.Role != Player && !m.cfg.InTournament { // a player hears nothing that spectators say
		if err := m.log.syncer.Subscribe(m.node.router); err != nil {
			return err
		}
	}
	m.node.matches.start(m)
	return nil
}

// Close leaves the match and waits for its goroutines. It may then be joined again.
func (m *Match) Close() {
	m.node.matches.stop(m)
	m.session.Tasks.Stop()
	m.leave()
}

// Idle reports whether the match has no neighbour, and has had no caller for half a minute.
func (m *Match) Idle() bool {
	return m.callers.Load() == 0 && time.Since(*m.usedAt.Load()) >= idleTime &&
		!slices.ContainsFunc(m.allSwarms(), func(s *Swarm) bool { return len(s.neighbours.All()) > 0 })
}

// Log returns the match log.
func (m *Match) Log() *Log { return &m.log }

// BytesSent returns how many bytes of the match's blocks the node has served.
func (m *Match) BytesSent() uint64 { return m.sent.Load() }

// CallHost opens a line to one of the host's [MatchConfig.Lanes]. The line is
// reset when ctx ends.
func (m *Match) CallHost(ctx context.Context, lane string) (*Line, error) {
	return m.session.Call(ctx, m.session.Host, lane, "")
}

// Spares is how many connections a node can have to the host beside its own.
const Spares = p2p.Spares

// CallHostOnSpare is [Match.CallHost] on one of the [Spares], counted from 0. None leads through a front.
func (m *Match) CallHostOnSpare(ctx context.Context, lane string, nth int) (*Line, error) {
	conn, err := m.session.ConnectSpare(ctx, m.session.Host, nth)
	if err != nil {
		return nil, err
	}
	return m.session.Open(ctx, conn, lane, "")
}

// HostTime returns the time by the host's wall clock, as far as it is known. It is
// good for countdowns, and decides nothing.
func (m *Match) HostTime() time.Time { return m.session.HostTime() }

// Contact returns nil if the last attempt to reach the host or a relay succeeded, and
// otherwise what went wrong.
func (m *Match) Contact() error { return m.session.Contact.Err() }

// Relays returns the relays that the node knows of, in order of key.
func (m *Match) Relays() []Peer { return m.session.Relays() }

// Audience returns how many people are watching the match, as far as the node knows.
func (m *Match) Audience() int { return m.census.Audience() }

// Missing returns the bytes a second that the node, and on a host its relays, send because the
// audience lacks the uplink.
func (m *Match) Missing() int { return m.census.Missing() }

// Introduced returns how many spectators have called on this introducer.
func (m *Match) Introduced() int { return m.census.Introduced() }

// Counts reports whether the host's [Match.Audience] takes in a relay's spectators. An old
// relay does not say who they are.
func (m *Match) Counts(relay ed25519.PublicKey) bool {
	id, _ := p2p.PeerID(relay) // a bad key is nobody's
	return m.census.Counts(id)
}

// ServeAssets offers a store's pieces to the neighbours in every swarm of the match.
func (m *Match) ServeAssets(store AssetStore) { m.assets.Put(store) }

// Chat joins the match's chat until the match is left. judge hears each message from a
// peer, and must not wait. If it returns an error, that peer is disconnected.
func (m *Match) Chat(judge func(message []byte) (Verdict, error)) (*Topic, error) {
	if m.cfg.Role == Player {
		return nil, errors.New("a player hears nothing that spectators say")
	}
	return m.node.router.Chat(m.session, &m.pages, m.log.log.Head, judge)
}

// Swarm returns the swarm of a channel, joining it if need be.
func (m *Match) Swarm(channel string) *Swarm {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.swarms[channel] == nil {
		m.swarms[channel] = newSwarm(m, channel)
		m.swarms[channel].start(m.session.Tasks)
	}
	return m.swarms[channel]
}

func (m *Match) allSwarms() []*Swarm {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.swarms))
}

// serve hands a call from the holder of a ticket to its lane.
func (m *Match) serve(c line.Call) {
	tasks := m.session.Tasks
	if !tasks.Enter() {
		return
	}
	defer tasks.Leave()
	m.callers.Add(1)
	defer func() {
		m.usedAt.Store(new(time.Now()))
		m.callers.Add(-1)
	}()
	defer context.AfterFunc(tasks.Context(), c.Abort)()
	defer c.Close()
	m.mu.Lock()
	swarm := m.swarms[c.Channel]
	m.mu.Unlock()
	switch {
	case m.cfg.Lanes[c.Lane] != nil:
		m.cfg.Lanes[c.Lane](tasks.Context(), c.Line)
	case c.Lane == line.Log && m.cfg.Role != Player:
		m.log.syncer.Serve(c.Line)
	case swarmLanes[c.Lane] == nil:
		c.Refuse(true, "the peer that was called has no such lane: upgrade whichever delaycast is older")
	case swarm == nil:
		c.Refuse(false, "it does not follow that seat")
	default:
		swarmLanes[c.Lane](swarm, c.Line)
	}
}
