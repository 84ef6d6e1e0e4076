package player

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is what a delivery says on one line.

// send sends the pending blocks, oldest first, each with its age at that moment. Once the play
// needs them the blocks go on stripes, so that no age waits behind one.
func (d *delivery) send(ctx context.Context, l *gossip.Line, senders *task.Group) {
	h := d.holder
	var told uint64
	var weight scale
	var striped, refused bool
	toldState, toldPaused, saidAt := pb.PlayState(-1), false, time.Now()
	for {
		changed := d.changed.Next()
		d.mu.Lock()
		top, fresh := d.journal.Max(), d.fresh
		report := &pb.PlayerReport{Have: d.journal.Abridged(lane.MaxHaveRanges).Pack(), State: d.state, Paused: h.IsPaused()}
		var next uint64
		if !striped {
			next = d.pop()
		}
		due := d.striped.Oldest(lane.MaxAges) // their ages
		d.striped = d.striped.Minus(due)
		d.mu.Unlock()

		if next == 0 && due.Empty() && top == told && report.State == toldState && report.Paused == toldPaused && time.Since(saidAt) < lane.Heartbeat {
			if !task.Pause(ctx, lane.Heartbeat-time.Since(saidAt), changed) {
				return
			}
			continue
		}
		if next != 0 {
			b := d.read(next)
			if b == nil {
				continue
			}
			if !refused && weight.tips(len(b.Bytes()), b.Time) {
				s, err := openStripes(d.place.Load().net, senders, &pb.PlayerStripe{Play: h.Play.ID[:], Fresh: fresh})
				if striped, refused = err == nil, lacksStripes(err); striped {
					senders.Go(func(ctx context.Context) { d.stripe(ctx, s, b) })
				}
			}
			if due = blocks.Span(next, next); !striped {
				report.Block = b.Bytes()
			}
		}
		if top != told {
			due = due.Union(blocks.Span(top, top))
		}
		for _, run := range due.Ranges() {
			for n := run.First; n <= run.Last; n++ {
				report.Ages = append(report.Ages, holder.EncodeAges(h.Age(n))...)
			}
		}
		if report.Pong = d.pong(); l.Send(report) != nil {
			return
		}
		told, toldState, toldPaused, saidAt = top, report.State, report.Paused, time.Now()
	}
}

// stripe sends b, and then the pending blocks, until ctx ends.
func (d *delivery) stripe(ctx context.Context, s *stripes, b *blocks.Block) {
	for b == nil || s.send(ctx, b) {
		var next uint64
		if !d.await(ctx, func() bool { next = d.pop(); return next != 0 }) {
			return
		}
		d.update(func() { d.striped = d.striped.Union(blocks.Span(next, next)) })
		b = d.read(next)
	}
}

// pop returns the block to send next, or 0. It runs under the lock.
func (d *delivery) pop() uint64 {
	next := d.pending.Min()
	one := blocks.Span(next, next)
	if d.wanted.Has(next) {
		d.resent++
	}
	d.pending, d.wanted, d.sent = d.pending.Minus(one), d.wanted.Minus(one), d.sent.Union(one).Abridged(maxWanted)
	return next
}

// read returns nil for a block that is lost.
func (d *delivery) read(n uint64) *blocks.Block {
	b, err := d.holder.Store.Get(n)
	if err != nil {
		d.player.logger.Error("A block in the journal is damaged, so the play will have a hole.", "error", err)
		d.update(func() { d.journal = d.journal.Minus(blocks.Span(n, n)) })
	}
	return b
}

// pong rides on a report that is going anyway.
func (d *delivery) pong() *pb.Pong {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.ping == 0 {
		return nil
	}
	pong := &pb.Pong{Ping: d.ping, HeldUs: uint64((d.holder.Uptime() - d.pingAt).Microseconds()), UnixMs: d.player.cfg.Machine.Now().UnixMilli()}
	d.ping = 0
	return pong
}
