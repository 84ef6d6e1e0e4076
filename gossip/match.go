package gossip

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/task"
)

// A Role is what a node does in a match.
type Role int

// The roles.
const (
	// Spectator takes blocks and keys, and passes them on.
	Spectator Role = iota
	// Player is a source that serves live blocks to two spectators, and nothing else.
	Player
	// Host is the source of last resort, introduces peers and writes the log.
	Host
	// Relay is a spectator with room for many, which also introduces peers.
	Relay
	// Caster talks to the host alone, and serves nothing.
	Caster
)

func (r Role) originates() bool { return r == Player || r == Host }
func (r Role) hides() bool      { return r == Player || r == Caster }
func (r Role) introduces() bool { return r == Host || r == Relay }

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
	// Lanes answers calls on the caller's own lanes. The line is closed when the
	// function returns, and ctx ends when the match is left.
	Lanes map[string]func(ctx context.Context, l *Line)
	// Load, if set, is called when a peer asks for a play that is not in its swarm,
	// with the first 8 bytes of the play's id. It may add the play.
	Load func(channel string, play [8]byte)
}

// A Match is a node's part in one match. Its methods are safe for concurrent use.
type Match struct {
	node   *Node
	cfg    MatchConfig
	host   peer.AddrInfo
	tasks  *task.Group
	log    *Log
	assets assets
	census census
	sent   atomic.Uint64

	mu         sync.Mutex
	lines      int
	usedAt     time.Time
	swarms     map[string]*Swarm
	relays     []Peer
	relayInfos []peer.AddrInfo // without our own
	skew       time.Duration   // the host's wall clock minus ours
	heard      error           // how the last visit to an introducer went
}

var errNotYet = errors.New("no answer yet")

// Join prepares the node for a match. Nobody can call on it, and it calls nobody,
// until [Match.Start].
func (n *Node) Join(cfg MatchConfig) (*Match, error) {
	host, err := cfg.Host.info()
	if err != nil {
		return nil, fmt.Errorf("the host's key: %w", err)
	}
	m := &Match{node: n, cfg: cfg, host: host, tasks: task.NewGroup(n.tasks.Context()), swarms: map[string]*Swarm{}, heard: errNotYet, usedAt: time.Now()}
	m.log = &Log{match: m, host: slices.Clone(cfg.Host.Key)}
	m.census.relays = map[peer.ID]relayTally{}
	m.setRelays(cfg.Relays)
	if cfg.Role.hides() {
		// Further matches are joined only to deliver old plays to the host.
		n.firstJoin.Do(func() {
			if cfg.Role == Caster || cfg.Shield || !cfg.Direct {
				n.host.Hide()
			}
		})
	}
	for _, topic := range []string{laneLog, topicChat} {
		n.topics.Store(m.topicName(topic), true)
	}
	return m, nil
}

// Start opens the match to peers.
func (m *Match) Start() error {
	n := m.node
	if m.cfg.Role == Caster {
		return nil
	}
	if m.cfg.Role != Player { // a player hears nothing that spectators say
		if err := m.log.subscribe(); err != nil {
			return fmt.Errorf("joining the match log: %w", err)
		}
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.matches[m.cfg.ID] = m
	return nil
}

// Close leaves the match and waits for its goroutines.
func (m *Match) Close() {
	m.node.mu.Lock()
	delete(m.node.matches, m.cfg.ID)
	m.node.mu.Unlock()
	m.tasks.Stop()
	for _, topic := range []string{laneLog, topicChat} {
		m.node.topics.Delete(m.topicName(topic))
	}
}

// Log returns the match log.
func (m *Match) Log() *Log { return m.log }

// BytesSent returns how many bytes of the match's blocks the node has served.
func (m *Match) BytesSent() uint64 { return m.sent.Load() }

// CallHost opens a line to one of the host's [MatchConfig.Lanes]. The line is
// reset when ctx ends.
func (m *Match) CallHost(ctx context.Context, lane string) (*Line, error) {
	conn, err := m.node.connect(ctx, m.host)
	if err != nil {
		return nil, err
	}
	return m.open(ctx, conn, lane, "")
}

// HostTime returns the time by the host's wall clock, as far as it is known. It is
// good for countdowns, and decides nothing.
func (m *Match) HostTime() time.Time {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.node.now().Add(m.skew)
}

// Contact returns nil if the last attempt to reach the host or a relay succeeded, and
// otherwise what went wrong.
func (m *Match) Contact() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.heard
}

// visited records the outcome of a call to an introducer, and its clock.
func (m *Match) visited(err error, unixMs int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.heard = err; unixMs != 0 {
		m.skew = time.UnixMilli(unixMs).Sub(m.node.now())
	}
}

func (m *Match) allSwarms() []*Swarm {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Collect(maps.Values(m.swarms))
}

func (m *Match) serve(ctx context.Context, l *Line, lane, channel string) {
	defer l.Close()
	if handle := m.cfg.Lanes[lane]; handle != nil {
		handle(ctx, l)
		return
	}
	m.mu.Lock()
	s := m.swarms[channel]
	m.mu.Unlock()
	switch {
	case lane == laneLog && m.cfg.Role != Player:
		m.log.serve(l)
	case lane != laneMesh && lane != laneLive && lane != laneBulk && lane != laneAsset && lane != lanePark && lane != laneCircuit:
		l.Refuse(true, "the peer that was called has no such lane: upgrade whichever delaycast is older")
	case s == nil:
		l.Refuse(false, "it does not follow that seat")
	case lane == laneMesh:
		s.serveJoin(ctx, l)
	case lane == lanePark:
		s.servePark(l)
	case lane == laneCircuit:
		s.serveCircuit(ctx, l)
	case lane == laneLive:
		s.serveLive(ctx, l)
	case lane == laneAsset:
		s.serveAsset(ctx, l)
	default:
		s.serveBulk(ctx, l)
	}
}
