package pulse

import (
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

// A Match is the pulse that all the channels of one share. It is safe for concurrent use.
type Match struct {
	logHead func() uint64
	// silent says that a tournament's pulse stands for this one.
	silent bool

	mu sync.Mutex // guards the channels too
	signal
	channels []*Pulse
	sharedMs neighbour.Shared[int64]
}

// NewMatch returns a pulse without channels. A match of a tournament has none of its own.
func NewMatch(s *session.Session, logHead func() uint64, inTournament bool) *Match {
	return &Match{logHead: logHead, silent: inTournament, signal: signal{session: s, tag: "delaycast/1/match-pulse"}}
}

// spread wakes the neighbours that have had no key.
func (m *Match) spread(now time.Time) {
	for _, p := range m.channels {
		if p.quiet(now) {
			p.neighbours.WakeAll()
		}
	}
}

// A Pulse is that of one channel. It is safe for concurrent use.
type Pulse struct {
	match      *Match
	neighbours *neighbour.Set

	// own tells of a pause, and goes to those who do not share the match's.
	own            signal
	keyAt, aliveAt time.Time
	pauses         int // how many of the host's plays are paused
	// The host may simply be down, so help is sought in ever rarer spells.
	spells   choice.Bar
	spellEnd time.Time
}

// Channel returns the pulse of the neighbours' channel.
func (m *Match) Channel(neighbours *neighbour.Set) *Pulse {
	m.mu.Lock()
	defer m.mu.Unlock()
	p := &Pulse{match: m, neighbours: neighbours, own: signal{session: m.session, tag: "delaycast/1/pulse", channel: neighbours.Channel}}
	m.channels = append(m.channels, p)
	return p
}

func (p *Pulse) quiet(now time.Time) bool { return now.Sub(p.keyAt) >= cadence }

// KeyCame says that a key has been released or received, which stands for a pulse.
func (p *Pulse) KeyCame(now time.Time) {
	p.match.mu.Lock()
	defer p.match.mu.Unlock()
	p.keyAt = now
}

// AddPause counts a play whose keys a pause keeps back, or with -1 ends that.
func (p *Pulse) AddPause(delta int) {
	p.match.mu.Lock()
	defer p.match.mu.Unlock()
	p.pauses += delta
	p.neighbours.Review.Ring()
}

// Paused reports whether the host has just said that it is holding a pause.
func (p *Pulse) Paused(now time.Time) bool {
	p.match.mu.Lock()
	defer p.match.mu.Unlock()
	return p.own.latest.GetPaused() && now.Sub(p.own.latestAt) < overdue
}

// Step signs a pulse or misses one, and returns how soon it should run again.
func (p *Pulse) Step(now time.Time) time.Duration {
	m := p.match
	head := m.logHead()
	m.mu.Lock()
	defer m.mu.Unlock()
	switch role := m.session.Role; {
	case role == session.Host && len(p.neighbours.All()) > 0:
		p.beat(head, now)
		return max(p.keyAt.Add(cadence).Sub(now), neighbour.SlowTick)
	case role == session.Spectator && !m.silent:
		p.watch(head, now)
	default:
		return neighbour.Asleep
	}
	return neighbour.SlowTick
}

func (p *Pulse) beat(head uint64, now time.Time) {
	m, paused := p.match, p.pauses > 0
	if p.quiet(now) && !m.silent && now.Sub(m.latestAt) >= cadence {
		m.sign(head, false, now)
		m.spread(now)
	}
	wanted := paused
	for _, n := range p.neighbours.All() {
		wanted = wanted || p.needsOwn(n)
	}
	if wanted && p.quiet(now) && now.Sub(p.own.latestAt) >= cadence || paused != p.own.latest.GetPaused() {
		p.own.sign(head, paused, now)
		p.neighbours.WakeAll()
	}
}

// needsOwn reports whether a neighbour, or the pages behind a relay, know only a channel's pulse.
func (p *Pulse) needsOwn(n *neighbour.Neighbour) bool {
	return !n.Shares || n.Introducer && n.ID != p.match.session.Host.ID
}

func (p *Pulse) watch(head uint64, now time.Time) {
	for _, at := range []time.Time{p.neighbours.Since, p.keyAt, p.own.provenAt(head), p.match.provenAt(head)} {
		if at.After(p.aliveAt) {
			p.aliveAt = at
		}
	}
	if now.Sub(p.aliveAt) < overdue {
		p.spells, p.spellEnd = choice.Bar{}, time.Time{}
	} else if !p.spells.Holds(now) {
		p.spells.Fail(now, 2*neighbour.StarveMemory, 5*time.Minute)
		p.spellEnd = now.Add(neighbour.Stuck)
	}
	if now.Before(p.spellEnd) {
		p.neighbours.SeekHelp(now)
	}
}

// Greet starts to pass pulses to and from a neighbour.
func (p *Pulse) Greet(n *neighbour.Neighbour) neighbour.Conversation {
	c := &conversation{Pulse: p, with: n}
	c.matchMs, c.leave = p.match.sharedMs.Join(n)
	return c
}

// The match's lock guards a conversation.
type conversation struct {
	*Pulse
	with *neighbour.Neighbour
	// These are of the newest pulses that either has sent the other.
	ownMs   int64
	matchMs *int64
	leave   func()
	paused  bool // so we have told it
}

func (c *conversation) Tell(news *pb.News, _ bool) bool {
	m, now := c.match, time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	if c.with.Player {
		return false
	}
	covered := m.silent || now.Sub(m.latestAt) < overdue // an old host has no pulse for the match
	if !covered || c.needsOwn(c.with) || c.paused || c.own.latest.GetPaused() {
		if news.Pulse = c.own.give(&c.ownMs); news.Pulse != nil {
			c.paused = news.Pulse.Paused
		}
	}
	if c.with.Shares && c.quiet(now) {
		news.MatchPulse = m.give(c.matchMs)
	}
	return news.Pulse != nil || news.MatchPulse != nil
}

// Hear passes on the pulses that are newer than ours.
func (c *conversation) Hear(news *pb.News) (err error) {
	m, now := c.match, time.Now()
	m.mu.Lock()
	defer m.mu.Unlock()
	var own, shared bool
	if news.Pulse != nil {
		if own, err = c.own.take(news.Pulse, &c.ownMs); own {
			c.neighbours.WakeAll()
		}
	}
	if news.MatchPulse != nil && err == nil {
		if shared, err = m.take(news.MatchPulse, c.matchMs); shared {
			m.spread(now)
		}
	}
	if own || shared {
		c.with.Credit(now)
	}
	return err
}

func (c *conversation) End() { c.leave() }
