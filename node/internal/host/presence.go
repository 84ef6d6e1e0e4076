package host

import (
	"context"
	"slices"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is the host's end of the presence lane. Between plays a recorder has no other
// line, so this one tells a recorder that has left from one that is playing out of touch.

// maxRecorders of one seat are remembered.
const maxRecorders = 16

// A presence is a recorder that has not said goodbye. The match's lock guards it.
type presence struct {
	*pb.Recorder
	lines int
	// done says that it has no play from before the closing that the host does not know.
	done bool
}

func (m *Match) servePresence(ctx context.Context, l *gossip.Line) {
	report := &pb.RecorderReport{}
	if l.Receive(report, lane.MaxMessage) != nil {
		return
	}
	if m.seatOn(l, false, report.Recorder.GetSeat(), report.Signature) == nil {
		l.Refuse(true, errWithdrawn.Error())
		return
	}
	p := m.arrived(&pb.Recorder{Seat: report.Recorder.Seat, Run: report.Recorder.Run, Folder: report.Recorder.Folder})
	defer func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		p.lines--
	}()
	speaker := task.NewGroup(ctx)
	defer speaker.Stop()
	speaker.Go(func(ctx context.Context) {
		for closing := m.closing.Next(); l.Send(m.presenceReply()) == nil && task.Pause(ctx, lane.Heartbeat, closing); {
			closing = m.closing.Next()
		}
	})
	for m.hear(p, report) {
		if report = (&pb.RecorderReport{}); l.Receive(report, lane.MaxMessage) != nil {
			return
		}
	}
}

func (m *Match) presenceReply() *pb.HostPresence {
	return &pb.HostPresence{Closed: m.isClosed.Load(), Run: m.host.run}
}

func (m *Match) arrived(who *pb.Recorder) *presence {
	m.mu.Lock()
	defer m.mu.Unlock()
	var ofSeat []*presence
	for _, p := range m.recorders {
		if p.Seat == who.Seat && p.Run == who.Run {
			p.lines++
			return p
		} else if p.Seat == who.Seat {
			ofSeat = append(ofSeat, p)
		}
	}
	if len(ofSeat) >= maxRecorders {
		m.recorders = slices.DeleteFunc(m.recorders, func(p *presence) bool { return p == ofSeat[0] })
	}
	p := &presence{Recorder: who, lines: 1}
	m.recorders = append(m.recorders, p)
	m.report(m.save(m.log)) // so that a restarted host still waits for it
	return p
}

// hear takes in a report, and returns whether more are to come. A recorder speaks also
// for those that vanished from its folder, since it delivers their journals.
func (m *Match) hear(from *presence, report *pb.RecorderReport) bool {
	if !report.Done && !report.Goodbye {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	before, news := len(m.recorders), report.Goodbye || !from.done
	from.done = true
	m.recorders = slices.DeleteFunc(m.recorders, func(p *presence) bool {
		if p == from {
			return report.Goodbye
		}
		return p.Seat == from.Seat && p.Folder == from.Folder && p.lines == 0
	})
	if len(m.recorders) < before {
		m.report(m.save(m.log))
	}
	if news {
		m.stirred.Raise()
	}
	return !report.Goodbye
}

// awaitsRecorders reports whether a match that has been closed may yet get a play from
// before then. The caller holds m.mu.
func (m *Match) awaitsRecorders() bool {
	over := m.host.cfg.Machine.Uptime()-m.graceFrom >= m.terms.Grace
	return !over && slices.ContainsFunc(m.recorders, func(p *presence) bool { return !p.done })
}
