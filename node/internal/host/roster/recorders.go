package roster

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// maxRecorders of one seat are remembered.
const maxRecorders = 16

// Recorders is the host's end of the presence lane. Between plays a recorder has no other line, so
// this one tells a recorder that has left from one that is playing out of touch. It is safe for
// concurrent use.
type Recorders struct {
	match *base.Match
	run   uint64 // the host's

	mu      sync.Mutex
	present []*presence // oldest first
	serial  uint64
	// graceFrom is the uptime when the match was first seen to be closed.
	graceFrom *time.Duration
}

// A presence is a recorder that has not said goodbye.
type presence struct {
	*pb.Recorder
	serial uint64
	lines  int
	// done says that it has no play from before the closing that the host does not know.
	done bool
}

// NewRecorders returns the stored recorders, for one run of the host.
func NewRecorders(m *base.Match, stored map[uint64]*pb.Recorder, run uint64) *Recorders {
	r := &Recorders{match: m, run: run}
	for _, r.serial = range slices.Sorted(maps.Keys(stored)) {
		r.present = append(r.present, &presence{Recorder: stored[r.serial], serial: r.serial})
	}
	return r
}

// Serve answers a recorder's line.
func (r *Recorders) Serve(ctx context.Context, l *gossip.Line) {
	m, report := r.match, &pb.RecorderReport{}
	if l.Receive(report, lane.MaxMessage) != nil || m.Caller(l, false, report.Recorder.GetSeat(), report.Signature) == nil {
		return
	}
	var p *presence
	r.update(func(b *store.Batch) { // so that a restarted host still waits for it
		p = r.arrive(b, &pb.Recorder{Seat: report.Recorder.Seat, Run: report.Recorder.Run, Folder: report.Recorder.Folder})
	})
	defer func() {
		r.mu.Lock()
		defer r.mu.Unlock()
		p.lines--
	}()
	speaker := task.NewGroup(ctx)
	defer speaker.Stop()
	speaker.Go(func(ctx context.Context) {
		for going := true; going; {
			changed := m.Store.HeadChanged()
			_, closed := m.ClosedAt()
			going = l.Send(&pb.HostPresence{Closed: closed, Run: r.run}) == nil && task.Pause(ctx, lane.Heartbeat, changed)
		}
	})
	for done := false; ; {
		if report.Done && !done || report.Goodbye {
			done = true
			r.update(func(b *store.Batch) { r.finish(b, p, report.Goodbye) })
			m.Wake.Raise()
		}
		if report.Goodbye || l.Receive(report, lane.MaxMessage) != nil {
			return
		}
	}
}

// update goes on if the disk fails: only a restarted host is then misled.
func (r *Recorders) update(change func(*store.Batch)) {
	_ = r.match.Writer.Update(func(b *store.Batch) error {
		change(b)
		return nil
	})
}

func (r *Recorders) arrive(b *store.Batch, who *pb.Recorder) *presence {
	r.mu.Lock()
	defer r.mu.Unlock()
	ofSeat := slices.DeleteFunc(slices.Clone(r.present), func(p *presence) bool { return p.Seat != who.Seat })
	if i := slices.IndexFunc(ofSeat, func(p *presence) bool { return p.Run == who.Run }); i >= 0 {
		ofSeat[i].lines++
		return ofSeat[i]
	}
	if len(ofSeat) >= maxRecorders {
		r.remove(b, func(p *presence) bool { return p == ofSeat[0] })
	}
	r.serial++
	r.present = append(r.present, &presence{Recorder: who, serial: r.serial, lines: 1})
	b.Recorder(r.serial, who)
	return r.present[len(r.present)-1]
}

// finish takes a recorder's word also for those that vanished from its folder, since it
// delivers their journals.
func (r *Recorders) finish(b *store.Batch, from *presence, goodbye bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	from.done = true
	r.remove(b, func(p *presence) bool {
		return p == from && goodbye || p.Seat == from.Seat && p.Folder == from.Folder && p.lines == 0
	})
}

func (r *Recorders) forget(b *store.Batch, gone func(*presence) bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.remove(b, gone)
}

func (r *Recorders) remove(b *store.Batch, gone func(*presence) bool) {
	r.present = slices.DeleteFunc(r.present, func(p *presence) bool {
		if gone(p) {
			b.Recorder(p.serial, nil)
		}
		return gone(p)
	})
}

// awaited reports whether a match that has been closed may yet get a play from before then.
func (r *Recorders) awaited() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.graceFrom = cmp.Or(r.graceFrom, new(r.match.Uptime()))
	return r.match.Uptime()-*r.graceFrom < r.match.Terms.Grace && slices.ContainsFunc(r.present, func(p *presence) bool { return !p.done })
}
