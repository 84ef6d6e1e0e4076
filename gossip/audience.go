package gossip

import (
	"crypto/ed25519"
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/p2p"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// This file counts people. One may follow several seats and call on several introducers,
// so the relays tell the host whom they know, and the host's count goes back through the
// introducers to everybody.

const (
	// An introducer counts again after countAge, and countEach longer for each spectator.
	countAge  = 100 * time.Millisecond
	countEach = time.Millisecond
	// A relay sends its tally each tallyGap, which the host believes for tallyAge.
	tallyGap = 2 * heartbeat
	tallyAge = 3 * tallyGap
	// maxAudience bounds what a peer's word can make of a count.
	maxAudience = 1 << 20
)

// A census is a match's count. A swarm's lock is taken under its own, never the reverse.
type census struct {
	// heard is the host's count, as it last came from an introducer.
	heard atomic.Uint32

	mu      sync.Mutex
	own     choice.Tally // of an introducer's spectators
	total   int          // with the relays'
	staleAt time.Time
	sentAt  time.Time
	relays  map[peer.ID]relayTally
}

type relayTally struct {
	choice.Tally
	at time.Time
}

// Audience returns how many people are watching the match, as far as the node knows.
func (m *Match) Audience() int {
	heard := int(m.census.heard.Load())
	if m.cfg.Role.introduces() {
		_, total := m.count(time.Now())
		return max(total, heard)
	}
	known := map[peer.ID]bool{}
	for _, s := range m.allSwarms() {
		s.mu.Lock()
		for id, n := range s.neighbours {
			if !n.introducer && !n.player {
				known[id] = true
			}
		}
		if s.role == Spectator {
			known[m.node.host.ID()] = true
		}
		s.mu.Unlock()
	}
	return max(len(known), heard)
}

// Audience is [Match.Audience].
func (s *Swarm) Audience() int { return s.match.Audience() }

// Introduced returns how many spectators have called on this introducer.
func (m *Match) Introduced() int {
	own, _ := m.count(time.Now())
	return own.Count
}

// Counts reports whether the host's [Match.Audience] takes in a relay's spectators. An old
// relay does not say who they are.
func (m *Match) Counts(relay ed25519.PublicKey) bool {
	id, _ := p2p.PeerID(relay) // a bad key is nobody's
	m.census.mu.Lock()
	defer m.census.mu.Unlock()
	_, ok := m.census.relays[id]
	return ok
}

func (m *Match) count(now time.Time) (own choice.Tally, total int) {
	c := &m.census
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Before(c.staleAt) {
		return c.own, c.total
	}
	var peers []peer.ID
	for _, s := range m.allSwarms() {
		s.mu.Lock()
		peers = slices.AppendSeq(peers, s.book.Known(now))
		s.mu.Unlock()
	}
	c.own = choice.NewTally(peers)
	tallies := []choice.Tally{c.own}
	maps.DeleteFunc(c.relays, func(_ peer.ID, t relayTally) bool { return now.Sub(t.at) > tallyAge })
	for _, t := range c.relays {
		tallies = append(tallies, t.Tally)
	}
	c.total, c.staleAt = choice.Union(tallies...), now.Add(countAge+countEach*time.Duration(len(peers)))
	return c.own, c.total
}

// headCount returns the count that an introducer gives out; 0 from any other node.
func (m *Match) headCount() uint32 {
	if !m.cfg.Role.introduces() {
		return 0
	}
	return uint32(m.Audience())
}

// hearCount takes in the count that a peer gave, unless it knows no better than we do.
func (m *Match) hearCount(from peer.ID, count uint32) {
	if m.cfg.Role != Host && (from == m.host.ID || m.cfg.Role != Relay && m.isIntroducer(from)) {
		m.census.heard.Store(min(count, maxAudience))
	}
}

// missCount takes in a call that failed. A relay that has lost the host falls back on its
// own count, or it would give out the host's last for as long as that is down.
func (m *Match) missCount(from peer.ID, err error) {
	if m.cfg.Role == Relay && errors.Is(err, ErrUnreachable) {
		m.hearCount(from, 0)
	}
}

// addCount puts what n should hear of the audience into news that is about to be sent.
func (m *Match) addCount(news *pb.News, n *neighbour, now time.Time) {
	if m.cfg.Role == Relay && n.id == m.host.ID {
		own, _ := m.count(now)
		m.census.mu.Lock()
		defer m.census.mu.Unlock()
		if now.Sub(m.census.sentAt) >= tallyGap { // in whichever swarm speaks first
			news.Tally, m.census.sentAt = &pb.Tally{Count: uint32(own.Count), Lowest: own.Lowest}, now
		}
	} else if count := m.headCount(); count != n.toldCount {
		news.Watching, n.toldCount = &count, count
	}
}

// heardCount takes in what a neighbour's news says of the audience.
func (m *Match) heardCount(news *pb.News, from peer.ID, now time.Time) {
	if news.Watching != nil {
		m.hearCount(from, *news.Watching)
	}
	if t := news.Tally; t != nil && m.cfg.Role == Host && m.isIntroducer(from) && len(t.Lowest) <= choice.TallySize {
		m.census.mu.Lock()
		defer m.census.mu.Unlock()
		m.census.relays[from] = relayTally{choice.Tally{Count: int(min(t.Count, maxAudience)), Lowest: t.Lowest}, now}
	}
}
