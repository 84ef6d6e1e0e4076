package census

import (
	"errors"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/libp2p/go-libp2p/core/peer"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/line"
	"github.com/delaycast/delaycast/gossip/internal/meter"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

const (
	// An introducer counts again after countAge, and countEach longer for each spectator.
	countAge  = 100 * time.Millisecond
	countEach = time.Millisecond
	// A relay sends its tally each tallyGap, which the host believes for tallyAge.
	tallyGap = 2 * neighbour.Heartbeat
	tallyAge = 3 * tallyGap
	// MaxAudience bounds what a peer's word can make of a count.
	MaxAudience = 1 << 20
)

// A Census is a match's count. It is safe for concurrent use.
type Census struct {
	session *session.Session
	// heard is the host's count, as it last came from an introducer.
	heard atomic.Uint32
	// Shortfall is the node's own.
	Shortfall Shortfall
	told      neighbour.Shared[atomic.Uint32]

	mu       sync.Mutex
	channels []channel
	own      choice.Tally // of an introducer's spectators
	total    int          // with the relays'
	staleAt  time.Time
	sentAt   time.Time
	relays   map[peer.ID]relayTally
}

type channel struct {
	book       *choice.Book
	neighbours *neighbour.Set
}

type relayTally struct {
	choice.Tally
	shortfall int
	at        time.Time
}

// New returns a count of nobody.
func New(s *session.Session) *Census {
	return &Census{session: s, Shortfall: Shortfall{rate: meter.Rate{Memory: shortfallMemory}}, relays: map[peer.ID]relayTally{}}
}

// Include counts the peers of a channel from now on.
func (c *Census) Include(book *choice.Book, neighbours *neighbour.Set) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.channels = append(c.channels, channel{book, neighbours})
}

// Audience returns how many people are watching the match, as far as the node knows.
func (c *Census) Audience() int {
	heard := int(c.heard.Load())
	if c.session.Role.Introduces() {
		_, total := c.count(time.Now())
		return max(total, heard)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	known := map[peer.ID]bool{}
	for _, ch := range c.channels {
		for id, n := range ch.neighbours.All() {
			if !n.Introducer && !n.Player {
				known[id] = true
			}
		}
		if c.session.Role == session.Spectator {
			known[c.session.P2P.ID()] = true
		}
	}
	return max(len(known), heard)
}

// Introduced returns how many spectators have called on this introducer.
func (c *Census) Introduced() int {
	own, _ := c.count(time.Now())
	return own.Count
}

// Missing returns the bytes a second that the node, and on a host its relays, send because the
// audience lacks the uplink.
func (c *Census) Missing() int {
	now := time.Now()
	missing := c.Shortfall.Rate(now)
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, t := range c.relays {
		if now.Sub(t.at) <= tallyAge {
			missing += t.shortfall
		}
	}
	return missing
}

// Counts reports whether the host's count takes in a relay's spectators.
func (c *Census) Counts(relay peer.ID) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	_, ok := c.relays[relay]
	return ok
}

func (c *Census) count(now time.Time) (own choice.Tally, total int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if now.Before(c.staleAt) {
		return c.own, c.total
	}
	var peers []peer.ID
	for _, ch := range c.channels {
		peers = slices.AppendSeq(peers, ch.book.Known(now))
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

// Given returns the count that an introducer gives out; 0 from any other node.
func (c *Census) Given() uint32 {
	if !c.session.Role.Introduces() {
		return 0
	}
	return uint32(c.Audience())
}

// Take takes in the count that a peer gave, unless it knows no better than we do.
func (c *Census) Take(from peer.ID, count uint32) {
	if s := c.session; s.Role != session.Host && (from == s.Host.ID || s.Role != session.Relay && s.IsIntroducer(from)) {
		c.heard.Store(min(count, MaxAudience))
	}
}

// Miss takes in a call that failed. A relay that has lost the host falls back on its
// own count, or it would give out the host's last for as long as that is down.
func (c *Census) Miss(from peer.ID, err error) {
	if c.session.Role == session.Relay && errors.Is(err, line.ErrUnreachable) {
		c.Take(from, 0)
	}
}

// Greet starts the exchange of counts with a neighbour. They only ride with other news, so
// it must be the last subject.
func (c *Census) Greet(n *neighbour.Neighbour) neighbour.Conversation {
	talk := &conversation{Census: c, with: n.ID}
	talk.told, talk.leave = c.told.Join(n)
	return talk
}

type conversation struct {
	*Census
	with  peer.ID
	told  *atomic.Uint32
	leave func()
}

func (c *conversation) Tell(news *pb.News, sending bool) bool {
	if !sending {
		return false
	}
	if now := time.Now(); c.session.Role == session.Relay && c.with == c.session.Host.ID {
		own, _ := c.count(now)
		c.mu.Lock()
		defer c.mu.Unlock()
		if now.Sub(c.sentAt) >= tallyGap { // in whichever channel speaks first
			news.Tally, c.sentAt = &pb.Tally{Count: uint32(own.Count), Lowest: own.Lowest, Shortfall: uint32(c.Shortfall.Rate(now))}, now
		}
	} else if count := c.Given(); c.told.Swap(count) != count {
		news.Watching = &count
	}
	return false
}

func (c *conversation) Hear(news *pb.News) error {
	if news.Watching != nil {
		c.Take(c.with, *news.Watching)
	}
	if t := news.Tally; t != nil && c.session.Role == session.Host && c.session.IsIntroducer(c.with) && len(t.Lowest) <= choice.TallySize {
		c.mu.Lock()
		defer c.mu.Unlock()
		c.relays[c.with] = relayTally{choice.Tally{Count: int(min(t.Count, MaxAudience)), Lowest: t.Lowest}, int(t.Shortfall), time.Now()}
	}
	return nil
}

func (c *conversation) End() { c.leave() }
