package cast

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/replica"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is the host's end of the cast lane. It sends single block keys, never a
// link: one of those in a caster's hands would shorten everybody's delay.

const (
	// Up to turn blocks of catch-up are sent before the newest are looked at again.
	turn = 8
	// mostLive of the blocks that come due at once go before catch-up.
	mostLive = 64
	// factsPerCast keeps a message far below a block's size, even with the longest legs.
	factsPerCast = 8
)

// A line is one caster's connection.
type line struct {
	*gossip.Line
	casters *Casters
	cursor  uint64
	tallies map[uint64]tally // of each of the caster's copies
	wants   atomic.Pointer[[]want]
}

type want struct {
	copy   uint64
	play   [32]byte
	blocks blocks.Set
	live   bool
}

// A tally is how far one of a caster's copies has been served on a line.
type tally struct {
	sent blocks.Set
	// Once the play has been seen, edge is the highest block that was due at the last look.
	edge uint64
	seen bool
}

// next returns which of the blocks that are out to send next. Those that have just come due are live.
func (w want) next(out blocks.Set, t tally) (live, older blocks.Set) {
	top, open := out.Max(), out.Intersect(w.blocks).Minus(t.sent)
	if t.seen {
		live = open.Intersect(blocks.Span(max(t.edge, top-min(top, mostLive))+1, top))
	}
	if w.live && top > 0 {
		live = live.Union(blocks.Span(top, top).Minus(t.sent))
	}
	return live, open.Minus(live).Oldest(turn)
}

// Serve answers a caster's line.
func (c *Casters) Serve(ctx context.Context, conn *gossip.Line) {
	var first pb.CasterWants
	if conn.Receive(&first, 2*lane.MaxMessage) != nil {
		return
	}
	seat := c.match.Caller(conn, true, first.Proof.GetName(), first.Proof.GetSignature())
	if seat == nil {
		return
	}
	lines := c.countLine(seat.Name, 1)
	defer c.countLine(seat.Name, -1)
	if lines > lane.MaxCastLines {
		conn.Refuse(false, "that caster's ticket is in use in too many places")
		return
	}
	l := &line{Line: conn, casters: c}
	l.wants.Store(new([]want))
	listener := task.NewGroup(ctx)
	listener.Go(func(context.Context) {
		defer listener.Cancel()
		for wants := &first; l.take(wants) == nil; {
			if wants = (&pb.CasterWants{}); l.Receive(wants, 2*lane.MaxMessage) != nil {
				return
			}
		}
	})
	l.speak(listener.Context(), seat)
	l.Close()
	listener.Stop()
}

func (l *line) take(message *pb.CasterWants) error {
	var wants []want
	for _, w := range message.Wants {
		set, err := blocks.UnpackSet(w.Blocks)
		if err != nil || len(w.Play) != 32 || len(w.Blocks) > 2*lane.MaxHaveRanges || len(wants) == lane.MaxWants {
			return l.Blame(errors.New("a caster's request that is out of bounds"))
		}
		wants = append(wants, want{w.Copy, [32]byte(w.Play), set, w.Live})
	}
	l.wants.Store(&wants)
	return nil
}

// speak sends facts and blocks as they come due, until the line or the ticket ends.
func (l *line) speak(ctx context.Context, seat *pb.Seat) {
	c := l.casters
	for beat := (time.Time{}); c.match.StillSeated(seat); {
		moved := c.moved.Next()
		facts, cursor, due := c.since(l.cursor)
		for l.cursor = cursor; len(facts) > 0; {
			batch := facts[:min(len(facts), factsPerCast)]
			if facts = facts[len(batch):]; l.Send(&pb.HostCast{Facts: batch, FactsDone: len(facts) == 0}) != nil {
				return
			}
		}
		next, paused := l.plan(due)
		for _, b := range next {
			if l.send(ctx, b) != nil {
				return
			}
			if !b.live && task.IsClosed(moved) { // a live block may be waiting
				break
			}
		}
		if time.Since(beat) >= time.Second {
			if beat = time.Now(); l.Send(&pb.HostCast{Audience: uint32(c.audience()), Paused: paused}) != nil {
				return
			}
		}
		if ctx.Err() != nil || len(next) == 0 && !task.Pause(ctx, time.Second, moved) {
			return
		}
	}
	l.Refuse(true, base.ErrNoCaster.Error())
}

// A block is one that is due to one of the caster's copies.
type block struct {
	from         *replica.Copy
	copy, number uint64
	live         bool
}

// plan returns the blocks to send next, and the caster's copies in which a pause is being held.
func (l *line) plan(due map[*replica.Copy]uint64) (next []block, paused []uint64) {
	tallies, backlog := map[uint64]tally{}, []block(nil)
	for _, w := range *l.wants.Load() {
		p, t := l.casters.table.Get(w.play), l.tallies[w.copy]
		if tallies[w.copy] = t; p == nil {
			continue
		}
		c := p.Copy()
		if c == nil {
			if live, older := w.next(programme.Stored(p.Fact().GetEnd()), t); !live.Union(older).Empty() {
				l.casters.opener.OpenFinished(p)
			}
			continue
		}
		if c.IsPaused() && due[c] > 0 {
			paused = append(paused, w.copy)
		}
		top, seen := due[c]
		out := c.Store.Have().Intersect(blocks.Span(1, top))
		live, older := w.next(out, t)
		tallies[w.copy] = tally{t.sent, max(t.edge, out.Max()), t.seen || seen}
		for ; !live.Empty(); live = live.Minus(live.Oldest(1)) {
			next = append(next, block{c, w.copy, live.Min(), true})
		}
		for ; !older.Empty() && len(backlog) < turn; older = older.Minus(older.Oldest(1)) {
			backlog = append(backlog, block{c, w.copy, older.Min(), false})
		}
	}
	l.tallies = tallies
	return append(next, backlog...), paused
}

func (l *line) send(ctx context.Context, next block) error {
	b, err := next.from.Store.Get(next.number)
	if err != nil { // it is damaged, or has just been put away
		return err
	}
	key, t := next.from.Key(b.Number), l.tallies[next.copy]
	t.sent = t.sent.Union(blocks.Span(b.Number, b.Number))
	l.tallies[next.copy] = t
	l.casters.match.Gauges.SentToCasters.Add(uint64(len(b.Bytes())))
	cast := &pb.HostCast{Copy: next.copy, Block: b.Bytes(), Key: key[:]}
	if next.live {
		return l.Send(cast)
	}
	return l.SendBulk(ctx, cast)
}
