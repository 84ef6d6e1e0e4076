package replica

import (
	"context"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/host/gauges"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// A standing is what a player is told of at once when it changes.
type standing struct {
	round                                uint32
	announced, confirmed, released, void bool
}

// A speaker tells the player what has changed, and otherwise that the line is alive.
type speaker struct {
	*Line
	tasks    *task.Group
	next     *pb.HostReply
	said     standing
	pingedAt time.Duration
}

// speak starts the line's speaker, which begins with first. Once silence returns, it sends no more.
func (s *Line) speak(ctx context.Context, first *pb.HostReply) (silence func()) {
	v := &speaker{Line: s, tasks: task.NewGroup(ctx), next: first, pingedAt: s.copy.Uptime() - gauges.PingEvery}
	chore := new(task.Chore)
	chore.End = s.copy.news.Rings(chore)
	chore.Start(v.tasks.Context(), v.tasks, v.step)
	return v.tasks.Stop
}

// mayBeat reports whether the next heartbeat is due, or nearly.
func (s *Line) mayBeat(now time.Time) bool {
	at := s.saidAt.Load()
	return at == nil || now.Sub(*at) >= lane.Heartbeat*5/6
}

func (v *speaker) step(now time.Time) time.Duration {
	c, reply := v.copy, v.next
	v.next = &pb.HostReply{}
	want := v.compose(reply)
	stands := standing{reply.Round, reply.Announced, reply.Confirmed, reply.Released, reply.Void}
	if want.Empty() && stands == v.said && !v.mayBeat(now) {
		return v.saidAt.Load().Add(lane.Heartbeat).Sub(now)
	}
	if !want.Empty() && !reply.Again {
		c.Record("resend", want, 0)
	}
	if reply.Stored = c.Durable.Load(); reply.Round != v.said.round {
		reply.Grant = grant(c.match, c.Play, reply.Round)
	}
	if uptime := c.Uptime(); uptime-v.pingedAt >= gauges.PingEvery {
		reply.Ping, v.pingedAt = uint64(uptime.Microseconds())+1, uptime
	}
	if v.line.Send(reply) != nil {
		v.tasks.Cancel()
	}
	v.said = stands
	v.saidAt.Store(new(time.Now()))
	return lane.Heartbeat
}

func (s *Line) compose(reply *pb.HostReply) (want blocks.Set) {
	c := s.copy
	_, _, released := c.Progress()
	c.mu.Lock()
	defer c.mu.Unlock()
	want, reply.Again = s.gaps.Want(c.theirs.Minus(c.Store.Have()).Minus(s.promised()), c.Uptime())
	c.gauge.Count(func(n *status.SeatCounts) {
		if n.ResendsAsked += want.Len(); reply.Again {
			n.ResendsFailed += want.Len()
		}
	})
	s.asked = s.asked.Minus(c.Store.Have()).Union(want)
	reply.Want, reply.Round, reply.Announced, reply.Void = want.Pack(), c.round, c.announced, c.Void.Load()
	// A player leaves on confirmation, so it must have its round's number by then.
	reply.Confirmed = c.confirmed && c.synced && c.round != 0
	reply.Released = reply.Confirmed && released >= c.theirs.Max()
	return want
}
