package host

import (
	"bytes"
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is the host's end of the cast lane. It sends single block keys, never a
// link: one of those in a caster's hands would shorten everybody's delay.

const (
	// castTurn blocks of one play are sent before the newest are looked at again.
	castTurn = 8
	// factsPerCast keeps a message far below a block's size, even with the longest legs.
	factsPerCast = 8
)

var errNoCaster = errors.New("that ticket has no caster in this match, or has been replaced; ask the organiser for a new one")

// seatOn returns the seat or the caster that a signature shows to be calling on l, or nil.
func (m *Match) seatOn(l *gossip.Line, caster bool, name string, signature []byte) *pb.Seat {
	for _, seat := range m.allSeats() {
		if seat.Caster == caster && !seat.Removed && seat.Name == name && lane.Proves(l, m.terms.ID, caster, seatPublic(seat), signature) {
			return seat
		}
	}
	return nil
}

// stillSeated relies on a seat being replaced at each change.
func (m *Match) stillSeated(seat *pb.Seat) bool { return slices.Contains(m.allSeats(), seat) }

// A castLine is one caster's connection.
type castLine struct {
	match *Match
	line  *gossip.Line
	told  map[string]*pb.CastFact // nil before the first facts
	sent  map[uint64]blocks.Set   // to each of the caster's copies

	mu    sync.Mutex
	wants []want
}

type want struct {
	copy   uint64
	play   [32]byte
	blocks blocks.Set
	live   bool
}

// owed returns which of the blocks that are out to send next, the newest apart.
func (w want) owed(out, sent blocks.Set) (newest, older blocks.Set) {
	if top := out.Max(); w.live && top > 0 {
		newest = blocks.Span(top, top).Minus(sent)
	}
	return newest, out.Intersect(w.blocks).Minus(sent).Minus(newest).Oldest(castTurn)
}

func (m *Match) serveCaster(ctx context.Context, l *gossip.Line) {
	var first pb.CasterWants
	if l.Receive(&first, 2*lane.MaxMessage) != nil {
		return
	}
	seat := m.seatOn(l, true, first.Proof.GetName(), first.Proof.GetSignature())
	if seat == nil {
		l.Refuse(true, errNoCaster.Error())
		return
	}
	lines := m.countCastLine(seat.Name, 1)
	defer m.countCastLine(seat.Name, -1)
	if lines > lane.MaxCastLines {
		l.Refuse(false, "that caster's ticket is in use in too many places")
		return
	}
	c := &castLine{match: m, line: l, sent: map[uint64]blocks.Set{}}
	listener := task.NewGroup(ctx)
	listener.Go(func(context.Context) {
		defer listener.Cancel()
		for wants := &first; c.take(wants) == nil; {
			if wants = (&pb.CasterWants{}); l.Receive(wants, 2*lane.MaxMessage) != nil {
				return
			}
		}
	})
	c.speak(listener.Context(), seat)
	l.Close()
	listener.Stop()
}

func (m *Match) countCastLine(name string, by int) int {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.cast.lines == nil {
		m.cast.lines = map[string]int{}
	}
	lines := m.cast.lines[name] + by
	if m.cast.lines[name] = lines; lines == 0 {
		delete(m.cast.lines, name)
		m.happened("away", name, 0, "The caster %s is out of touch.", name)
	} else if lines == by {
		m.happened("casting", name, 0, "The caster %s is connected.", name)
	}
	m.cast.called.Raise()
	return lines
}

func (c *castLine) take(message *pb.CasterWants) error {
	var wants []want
	for _, w := range message.Wants {
		set, err := blocks.UnpackSet(w.Blocks)
		if err != nil || len(w.Play) != 32 || len(w.Blocks) > 2*lane.MaxHaveRanges || len(wants) == lane.MaxWants {
			return c.line.Blame(errors.New("a caster's request that is out of bounds"))
		}
		wants = append(wants, want{w.Copy, [32]byte(w.Play), set, w.Live})
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.wants = wants
	return nil
}

// speak sends facts and blocks as they come due, until the line or the ticket ends.
func (c *castLine) speak(ctx context.Context, seat *pb.Seat) {
	m := c.match
	for beat := (time.Time{}); ; {
		moved := m.cast.moved.Next()
		if !m.stillSeated(seat) {
			c.line.Refuse(true, errNoCaster.Error())
			return
		}
		facts, turn, heartbeat := c.plan()
		if facts != nil && c.tell(facts) != nil {
			return
		}
		for _, next := range turn {
			if c.send(ctx, next) != nil {
				return
			}
		}
		if time.Since(beat) >= time.Second {
			if beat = time.Now(); c.line.Send(heartbeat) != nil {
				return
			}
		}
		if ctx.Err() != nil || len(turn) == 0 && !task.Pause(ctx, time.Second, moved) {
			return
		}
	}
}

// A castBlock is a block that is due to one of the caster's copies.
type castBlock struct {
	from         *hostCopy
	copy, number uint64
	live         bool
}

// plan returns facts and the blocks that may follow them; no facts until the match
// has taken a step for casters.
func (c *castLine) plan() (facts map[string]*pb.CastFact, turn []castBlock, heartbeat *pb.HostCast) {
	c.mu.Lock()
	wants := c.wants
	c.mu.Unlock()
	m := c.match
	m.mu.Lock()
	defer m.mu.Unlock()
	heartbeat = &pb.HostCast{Audience: uint32(m.audience())}
	if m.cast.due == nil {
		return nil, nil, heartbeat
	}
	sent, backlog := map[uint64]blocks.Set{}, []castBlock(nil)
	for _, w := range wants {
		r := m.playOf(w.play)
		if sent[w.copy] = c.sent[w.copy]; r == nil || r.cast == nil {
			continue
		}
		if r.copy == nil {
			if newest, older := w.owed(programme.Stored(r.cast.End), sent[w.copy]); !newest.Union(older).Empty() {
				m.loadIdle(r)
			}
			continue
		}
		if r.copy.IsPaused() && m.cast.due[r.copy] > 0 {
			heartbeat.Paused = append(heartbeat.Paused, w.copy)
		}
		newest, older := w.owed(r.copy.Store.Have().Intersect(blocks.Span(1, m.cast.due[r.copy])), sent[w.copy])
		if !newest.Empty() {
			turn = append(turn, castBlock{r.copy, w.copy, newest.Max(), true})
		}
		for ; !older.Empty() && len(backlog) < castTurn; older = older.Minus(older.Oldest(1)) {
			backlog = append(backlog, castBlock{r.copy, w.copy, older.Min(), false})
		}
	}
	c.sent = sent
	return m.castFacts(), append(turn, backlog...), heartbeat
}

// tell sends the facts that have changed.
func (c *castLine) tell(facts map[string]*pb.CastFact) error {
	var news []*pb.CastFact
	for key, f := range facts {
		if !bytes.Equal(c.told[key].GetValue(), f.Value) {
			news = append(news, f)
		}
	}
	for key := range c.told {
		if facts[key] == nil {
			news = append(news, &pb.CastFact{Key: key})
		}
	}
	for c.told = facts; len(news) > 0; {
		batch := news[:min(len(news), factsPerCast)]
		news = news[len(batch):]
		if err := c.line.Send(&pb.HostCast{Facts: batch, FactsDone: len(news) == 0}); err != nil {
			return err
		}
	}
	return nil
}

func (c *castLine) send(ctx context.Context, next castBlock) error {
	b, err := next.from.Store.Get(next.number)
	if err != nil { // it is damaged, or has just been put away
		return err
	}
	key := next.from.key(b.Number)
	c.sent[next.copy] = c.sent[next.copy].Union(blocks.Span(b.Number, b.Number))
	c.match.gauges.sentToCasters.Add(uint64(len(b.Bytes())))
	cast := &pb.HostCast{Copy: next.copy, Block: b.Bytes(), Key: key[:]}
	if next.live {
		return c.line.Send(cast)
	}
	return c.line.SendBulk(ctx, cast)
}
