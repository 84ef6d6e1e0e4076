package gossip

import (
	"context"
	"sync"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/task"
)

// A Swarm is the peers that follow one channel of a match: a seat, or a game that
// several seats record. It outlives the plays that pass through it, so neighbours
// are in place before the first block. Its methods are safe for concurrent use.
type Swarm struct {
	match   *Match
	node    *Node
	channel string
	role    Role
	since   time.Time
	wake    task.Bell

	// mu guards what follows, and all that changes in the swarm's feeds and
	// neighbours. Nothing waits for the network or the disk under it.
	mu         sync.Mutex
	feeds      map[uint64]*Feed
	neighbours map[peer.ID]*neighbour
	book       *choice.Book
	dialling   map[peer.ID]time.Time
	dials      int
	refused    bool // by a spectator that was full
	visits     visits
	pulse      pulsing
	parking    parking
	circuits   circuits
	// unannounced keeps a player from dialling spectators, whom its mere arrival could
	// tell that a round has begun.
	unannounced bool
	starvedAt   time.Time
	askedPeers  choice.Bar
}

// Swarm returns the swarm of a channel, joining it if need be.
func (m *Match) Swarm(channel string) *Swarm {
	m.mu.Lock()
	defer m.mu.Unlock()
	if s := m.swarms[channel]; s != nil {
		return s
	}
	size := smallBook
	if m.cfg.Role.introduces() {
		size = directoryBook
	}
	s := &Swarm{
		match: m, node: m.node, channel: channel, role: m.cfg.Role, since: time.Now(), wake: task.NewBell(),
		feeds: map[uint64]*Feed{}, neighbours: map[peer.ID]*neighbour{},
		book: choice.NewBook(size), dialling: map[peer.ID]time.Time{}, unannounced: m.cfg.Role == Player,
		circuits: circuits{carried: map[string]int{}, routes: map[peer.ID]*route{}},
	}
	m.swarms[channel] = s
	m.tasks.TryGo(s.run)
	return s
}

// Appear lets a player dial spectators before its first block is due. Call it once
// they have been told of the play; until then the player stays out of their sight.
func (s *Swarm) Appear() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.unannounced = false
	s.wake.Ring()
}

// run takes the decisions that depend on time, and those that events call for.
func (s *Swarm) run(ctx context.Context) {
	timer := time.NewTimer(0)
	defer timer.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-timer.C:
		case <-s.wake:
		}
		timer.Reset(s.step(time.Now()))
	}
}

// step returns how soon it should run again.
func (s *Swarm) step(now time.Time) time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	next := 5 * tick
	for _, f := range s.feeds {
		if f.source {
			f.tendChildren(now)
			continue
		}
		f.tendParent(now)
		f.tendGaps(now)
		if f.starving(now) {
			s.seekHelp(now)
		}
		next = tick
	}
	s.tendPulse(now)
	s.tendMesh(now)
	s.tendVisits(now)
	s.tendParking(now)
	s.tendLog(now)
	if len(s.dialling) > 0 {
		next = tick
	}
	return next
}

func (s *Swarm) wakeNeighbours() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, n := range s.neighbours {
		n.wake.Ring()
	}
}
