package pulse

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/neighbour"
	"github.com/delaycast/delaycast/gossip/internal/pb"
	"github.com/delaycast/delaycast/gossip/internal/session"
)

const (
	tag = "delaycast/1/pulse"
	// overdue is how long a spectator goes without a pulse or a key.
	overdue = neighbour.Heartbeat + 1500*time.Millisecond
)

// A Pulse is that of one channel. It is safe for concurrent use.
type Pulse struct {
	session    *session.Session
	neighbours *neighbour.Set
	logHead    func() uint64

	mu       sync.Mutex
	latest   *pb.Pulse
	latestAt time.Time
	aliveAt  time.Time
	pauses   int // how many of the host's plays are paused
	// The host may simply be down, so help is sought in ever rarer spells.
	spells   choice.Bar
	spellEnd time.Time
}

// New returns the pulse of the neighbours' channel.
func New(neighbours *neighbour.Set, logHead func() uint64) *Pulse {
	return &Pulse{session: neighbours.Session, neighbours: neighbours, logHead: logHead}
}

func (p *Pulse) signedPart(pulse *pb.Pulse) []byte {
	b := slices.Concat([]byte(tag), p.session.Match[:])
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(pulse.UnixMs)), pulse.LogHead)
	if pulse.Paused {
		return slices.Concat(b, []byte{1}, []byte(p.neighbours.Channel))
	}
	return slices.Concat(b, []byte{0}, []byte(p.neighbours.Channel))
}

// KeyCame says that a key has been released or received, which stands for a pulse.
func (p *Pulse) KeyCame(now time.Time) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.aliveAt = now
}

// AddPause counts a play whose keys a pause keeps back, or with -1 ends that.
func (p *Pulse) AddPause(delta int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.pauses += delta
	p.neighbours.Review.Ring()
}

// Paused reports whether the host has just said that it is holding a pause.
func (p *Pulse) Paused(now time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.latest.GetPaused() && now.Sub(p.latestAt) < overdue
}

// Step signs a pulse or misses one, and returns how soon it should run again.
func (p *Pulse) Step(now time.Time) time.Duration {
	head := p.logHead()
	p.mu.Lock()
	defer p.mu.Unlock()
	switch role := p.session.Role; {
	case role == session.Host && len(p.neighbours.All()) > 0:
		p.beat(head, now)
	case role == session.Spectator:
		p.watch(head, now)
	default:
		return neighbour.Asleep
	}
	return neighbour.SlowTick
}

func (p *Pulse) beat(head uint64, now time.Time) {
	if paused := p.pauses > 0; now.Sub(p.aliveAt) >= neighbour.Heartbeat-neighbour.SlowTick || paused != p.latest.GetPaused() {
		pulse := &pb.Pulse{UnixMs: max(p.session.Now().UnixMilli(), p.latest.GetUnixMs()+1), LogHead: head, Paused: paused}
		pulse.Signature = ed25519.Sign(p.session.Key, p.signedPart(pulse))
		p.latest, p.latestAt, p.aliveAt = pulse, now, now
		p.neighbours.WakeAll()
	}
}

func (p *Pulse) watch(head uint64, now time.Time) {
	if p.latestAt.After(p.aliveAt) && p.latest.GetLogHead() <= head {
		p.aliveAt = p.latestAt
	}
	if now.Sub(p.aliveAt) < overdue || now.Sub(p.neighbours.Since) < overdue {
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
	return &conversation{Pulse: p, with: n}
}

type conversation struct {
	*Pulse
	with *neighbour.Neighbour
	// sharedMs is of the newest pulse that either has sent the other. The pulse's lock guards it.
	sharedMs int64
}

func (c *conversation) Tell(news *pb.News, _ bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.latest.GetUnixMs() > c.sharedMs && !c.with.Player && time.Since(c.latestAt) < neighbour.Heartbeat {
		news.Pulse, c.sharedMs = c.latest, c.latest.UnixMs
	}
	return news.Pulse != nil
}

// Hear verifies a pulse that is newer than ours, and passes it on.
func (c *conversation) Hear(news *pb.News) error {
	pulse := news.Pulse
	if pulse == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.sharedMs = max(c.sharedMs, pulse.UnixMs); pulse.UnixMs <= c.latest.GetUnixMs() || c.session.Role.Originates() {
		return nil
	}
	if !ed25519.Verify(c.session.HostKey, c.signedPart(pulse), pulse.Signature) {
		return errors.New("a pulse that is not signed by the host")
	}
	c.latest, c.latestAt = &pb.Pulse{UnixMs: pulse.UnixMs, LogHead: pulse.LogHead, Paused: pulse.Paused, Signature: pulse.Signature}, time.Now()
	c.with.Credit(c.latestAt)
	c.neighbours.WakeAll()
	return nil
}

func (*conversation) End() {}
