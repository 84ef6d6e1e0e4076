package gossip

import (
	"crypto/ed25519"
	"encoding/binary"
	"errors"
	"slices"
	"time"

	"github.com/delaycast/delaycast/gossip/internal/choice"
	"github.com/delaycast/delaycast/gossip/internal/pb"
)

// While keys flow, a spectator can tell that its neighbours are failing it. Between
// rounds it could not: hostile ones need only keep quiet about the match log. So the
// host then signs a pulse, and a spectator that gets neither looks for better peers.

const (
	pulseTag = "delaycast/1/pulse"
	// pulseOverdue is how long a spectator goes without a pulse or a key.
	pulseOverdue = heartbeat + 1500*time.Millisecond
)

// pulsing is a swarm's part in this.
type pulsing struct {
	latest   *pb.Pulse
	latestAt time.Time
	aliveAt  time.Time
	// The host may simply be down, so help is sought in ever rarer spells.
	spells   choice.Bar
	spellEnd time.Time
}

func (s *Swarm) pulsePart(p *pb.Pulse) []byte {
	b := slices.Concat([]byte(pulseTag), s.match.cfg.ID[:])
	b = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(b, uint64(p.UnixMs)), p.LogHead)
	if p.Paused {
		return slices.Concat(b, []byte{1}, []byte(s.channel))
	}
	return slices.Concat(b, []byte{0}, []byte(s.channel))
}

// Hold says whether a pause keeps the keys of the host's feed back. Spectators can
// then tell it from a lost source.
func (f *Feed) Hold(held bool) {
	f.swarm.mu.Lock()
	defer f.swarm.mu.Unlock()
	if f.held != held {
		f.held = held
		f.swarm.wake.Ring()
	}
}

// paused reports whether the host has just said that it is holding a pause.
func (s *Swarm) paused(now time.Time) bool {
	return s.pulse.latest.GetPaused() && now.Sub(s.pulse.latestAt) < pulseOverdue
}

func (s *Swarm) tendPulse(now time.Time) {
	p := &s.pulse
	held := false
	for _, f := range s.feeds {
		if held = held || f.held; f.linkAt.After(p.aliveAt) {
			p.aliveAt = f.linkAt
		}
	}
	switch {
	case s.role == Host && len(s.neighbours) > 0 && (now.Sub(p.aliveAt) >= heartbeat-5*tick || held != p.latest.GetPaused()):
		pulse := &pb.Pulse{UnixMs: max(s.node.now().UnixMilli(), p.latest.GetUnixMs()+1), LogHead: s.match.log.number(), Paused: held}
		pulse.Signature = ed25519.Sign(s.node.cfg.Key, s.pulsePart(pulse))
		s.takePulse(pulse, now)
		p.aliveAt = now
	case s.role == Spectator:
		if p.latestAt.After(p.aliveAt) && p.latest.GetLogHead() <= s.match.log.number() {
			p.aliveAt = p.latestAt
		}
		if now.Sub(p.aliveAt) < pulseOverdue || now.Sub(s.since) < pulseOverdue {
			p.spells, p.spellEnd = choice.Bar{}, time.Time{}
		} else if !p.spells.Holds(now) {
			p.spells.Fail(now, 2*starveMemory, 5*time.Minute)
			p.spellEnd = now.Add(stuck)
		}
		if now.Before(p.spellEnd) {
			s.seekHelp(now)
		}
	}
}

func (s *Swarm) takePulse(pulse *pb.Pulse, now time.Time) {
	s.pulse.latest, s.pulse.latestAt = pulse, now
	for _, n := range s.neighbours {
		n.wake.Ring()
	}
}

// heardPulse verifies a pulse that is newer than ours, and passes it on.
func (s *Swarm) heardPulse(n *neighbour, pulse *pb.Pulse) error {
	newer := func() bool { return pulse.UnixMs > s.pulse.latest.GetUnixMs() && !s.role.originates() }
	s.mu.Lock()
	n.pulseMs = max(n.pulseMs, pulse.UnixMs)
	check := newer()
	s.mu.Unlock()
	if !check {
		return nil
	}
	if !ed25519.Verify(s.match.cfg.Host.Key, s.pulsePart(pulse), pulse.Signature) {
		return errors.New("a pulse that is not signed by the host")
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if newer() {
		n.usefulAt = time.Now()
		s.takePulse(&pb.Pulse{UnixMs: pulse.UnixMs, LogHead: pulse.LogHead, Paused: pulse.Paused, Signature: pulse.Signature}, time.Now())
	}
	return nil
}
