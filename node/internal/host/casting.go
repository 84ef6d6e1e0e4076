package host

import (
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file keeps the casters' programme: the match log's rounds as of their delay.
// Nothing here reaches the log, a swarm or a gate.

// castTick is the longest that a late block or a new fact waits.
const castTick = 200 * time.Millisecond

// casting is a match's state for its casters. The match's lock guards it.
type casting struct {
	lines map[string]int // how many each caster has open
	games []*game        // by number, beside the match's
	// facts is nil when it has to be made again, and never changed in place.
	facts map[string]*pb.CastFact
	// due is, for each open play, the highest block whose key casters may have. It is
	// read before the facts are made, so no key outruns the leg that rules it out.
	due map[*hostCopy]uint64
	// called is raised when a caster calls, and moved after each step.
	called, moved task.Signal
}

// castable returns the highest block whose key casters may have now.
func (c *hostCopy) castable() uint64 {
	aged, _ := c.Aged(c.Terms.CasterDelay())
	return min(aged, c.Store.Have().Max())
}

// tendCasters runs until ctx ends. It works while a caster is there, and for a while
// after, so that a broken line does not have a long game judged again.
func (m *Match) tendCasters(ctx context.Context) {
	for until := (time.Time{}); ; {
		called := m.cast.called.Next()
		m.mu.Lock()
		wait := time.Hour
		if len(m.cast.lines) > 0 {
			until = time.Now().Add(idleTime)
		}
		if time.Now().Before(until) {
			wait = m.stepCasters()
		} else {
			m.cast.due = nil
			for _, g := range m.cast.games {
				_ = g.rest() // its spool is overwritten when it is next needed
			}
		}
		m.mu.Unlock()
		if m.cast.moved.Raise(); !task.Pause(ctx, wait, called) {
			return
		}
	}
}

// stepCasters returns how soon it should run again.
func (m *Match) stepCasters() time.Duration {
	wait, due := castTick, map[*hostCopy]uint64{}
	onAir := map[string]uint32{} // the lowest round in each channel
	for _, r := range m.plays {
		if r.number == 0 || r.copy == nil && r.fact == nil {
			continue
		}
		channel := m.terms.Channel(r.seat)
		behind := onAir[channel] != 0 && onAir[channel] < r.number
		if c := r.copy; c != nil {
			_, next := c.Aged(m.terms.CasterDelay())
			due[c], wait = c.castable(), min(wait, next)
			// That a round has begun says that the one before it is over.
			if r.cast == nil && behind && due[c] == 0 && c.Uptime()-c.loadedAt < m.terms.CasterDelay() {
				continue
			}
		}
		if m.listForCasters(r); r.cast.End == nil && !behind {
			onAir[channel] = r.number
		}
	}
	if err := m.judgeForCasters(); err != nil {
		m.report(err)
		m.cast.due = nil
		return time.Second
	}
	m.cast.due = due
	return wait
}

// listForCasters brings a play's fact up to date.
func (m *Match) listForCasters(r *hostPlay) {
	c := r.copy
	if c == nil && r.cast != nil && r.cast.End == r.fact.End {
		return
	}
	base, airs := r.cast, r.cast.GetAirsUnixMs()
	if base == nil {
		if base = r.fact; base == nil {
			base = r.opening()
		}
		airs = base.AirsUnixMs - (m.terms.Delay - m.terms.CasterDelay()).Milliseconds()
	}
	fact := &pb.RoundFact{
		Seat: base.Seat, Number: base.Number, Opening: base.Opening, Play: base.Play, AirsUnixMs: airs,
		Conflict: r.fact.GetConflict(), End: r.fact.GetEnd(),
	}
	if c != nil {
		fact.Conflict = c.conflicting()
		if have := c.Store.Have(); fact.End == nil || !have.Minus(programme.Stored(fact.End)).Empty() {
			if fact.End = nil; c.overFor(c.castable(), m.terms.CasterDelay()) {
				fact.End = &pb.RoundEnd{Held: have.Pack(), Withdrawn: c.withdrawn.Load()}
				if !c.recording().Confirmed {
					fact.End.Problem = "it is cut short"
				}
			}
		}
	}
	if !proto.Equal(fact, r.cast) {
		m.cast.facts = nil
	}
	r.cast = fact
}

func (m *Match) judgeForCasters() error {
	due, err := m.judge(m.cast.games)
	for _, g := range due {
		fact, digest := proto.CloneOf(g.fact), g.referee.Digest()
		fact.Final.Digest, fact.Final.Problem = digest[:], g.problem
		fact.End = &pb.RoundEnd{Problem: programme.FinalProblem(fact.Final)}
		saved := m.tellGame(g, fact)
		if err = errors.Join(err, saved); saved == nil {
			g.archived = g.state(m.playsOf(g))
		}
	}
	return err
}

// castFacts returns the log's facts, with the casters' rounds in place of its own.
// The caller holds m.mu.
func (m *Match) castFacts() map[string]*pb.CastFact {
	if m.cast.facts != nil {
		return m.cast.facts
	}
	facts, _ := m.net.Log().Facts()
	facts = slices.DeleteFunc(facts, func(f gossip.Fact) bool {
		return f.Key == assets.Key || programme.IsListing(f.Key)
	})
	add := func(fact *pb.RoundFact) {
		if fact != nil {
			f := programme.RoundFact(fact)
			f.Received = m.host.cfg.Machine.Now()
			facts = append(facts, f)
		}
	}
	for _, r := range m.plays {
		add(r.cast)
	}
	for i, g := range m.cast.games {
		if public := m.games[i].fact; g.fact == nil && public.GetEnd() != nil {
			add(public)
		} else {
			add(g.fact)
		}
	}
	m.cast.facts = map[string]*pb.CastFact{}
	for _, f := range facts {
		m.cast.facts[f.Key] = &pb.CastFact{Key: f.Key, Value: f.Value, HostUnixMs: f.Received.UnixMilli()}
	}
	return m.cast.facts
}
