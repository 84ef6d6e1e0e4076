package roster

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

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
	match   *base.Match
	run     uint64  // the host's
	outlook Outlook // nil in a match

	mu      sync.Mutex
	present []*presence // oldest first
	serial  uint64
}

// An Outlook is what a tournament has to tell its seats.
type Outlook interface {
	// Tell adds that to a message.
	Tell(seat string, told *pb.HostPresence)
	// Rings has each change ring a chore, until stop is called.
	Rings(*task.Chore) (stop func())
}

// A presence is a recorder that has not said goodbye.
type presence struct {
	*pb.Recorder
	serial uint64
	lines  int
	// The host knows of every play that it began before settled, in Unix milliseconds.
	settled int64
	playing bool
}

// NewRecorders returns the stored recorders, for one run of the host.
func NewRecorders(m *base.Match, stored map[uint64]*pb.Recorder, run uint64, outlook Outlook) *Recorders {
	r := &Recorders{match: m, run: run, outlook: outlook}
	for _, r.serial = range slices.Sorted(maps.Keys(stored)) {
		r.present = append(r.present, &presence{Recorder: stored[r.serial], serial: r.serial})
	}
	return r
}

// Serve answers a recorder's line.
func (r *Recorders) Serve(ctx context.Context, l *gossip.Line) {
	m, report := r.match, &pb.RecorderReport{}
	if l.Receive(report, lane.MaxMessage) != nil {
		return
	}
	seat := m.Caller(l, false, report.Recorder.GetSeat(), report.Signature)
	if seat == nil {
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
	s := &speaker{recorders: r, line: l, seat: p.Seat, tasks: task.NewGroup(ctx)}
	defer s.tasks.Stop()
	defer m.Store.HeadRings(&s.chore)()
	if r.outlook != nil {
		defer r.outlook.Rings(&s.chore)()
	}
	s.chore.Start(s.tasks.Context(), s.tasks, s.step)
	for settled := int64(0); ; {
		if lane.Expect(l, report.Rest); s.resting.Swap(report.Rest) != report.Rest {
			s.chore.Ring()
		}
		if report.Done || report.Goodbye {
			report.SettledUnixMs = math.MaxInt64
		}
		if report.SettledUnixMs > settled || report.Goodbye {
			settled = report.SettledUnixMs
			r.update(func(b *store.Batch) { r.settle(b, p, settled, report.Goodbye) })
			if settled == math.MaxInt64 {
				m.Wake.Raise()
			}
		}
		r.mu.Lock()
		p.playing = report.Playing
		r.mu.Unlock()
		if report.Goodbye || l.Receive(report, lane.MaxMessage) != nil || !m.StillSeated(seat) {
			return
		}
	}
}

// A speaker tells a seat how things stand at each heartbeat, or while the line rests only when they change.
type speaker struct {
	recorders *Recorders
	line      *gossip.Line
	seat      string
	resting   atomic.Bool
	tasks     *task.Group
	chore     task.Chore
	said      *pb.HostPresence // belongs to step
}

func (s *speaker) step(time.Time) time.Duration {
	r := s.recorders
	told := &pb.HostPresence{Run: r.run, Resting: s.resting.Load()}
	if _, told.Closed = r.match.ClosedAt(); r.outlook != nil {
		told.Unsettled = !r.match.Settled()
		r.outlook.Tell(s.seat, told)
	}
	TellVoids(r.match.Store.Head(), s.seat, told)
	if (!told.Resting || !proto.Equal(told, s.said)) && s.line.Send(told) != nil {
		s.tasks.Cancel()
	}
	if s.said = told; !told.Resting || told.Unsettled {
		return lane.Heartbeat
	}
	return task.UntilRung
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

// settle takes a recorder's word also for those that vanished from its folder, since it
// delivers their journals.
func (r *Recorders) settle(b *store.Batch, from *presence, until int64, goodbye bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	from.settled = until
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

// Owe reports whether a match that has been closed may yet get a play from before then.
func (r *Recorders) Owe(match *pb.MatchState) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.present, func(p *presence) bool {
		return p.settled < match.ClosedUnixMs && slices.ContainsFunc(match.Seats, func(s *pb.Seat) bool { return s.Name == p.Seat && Active(s) })
	})
}

// Presence says whether a seat has a recorder that is in touch, and whether all those are between games.
func (r *Recorders) Presence(seat string) (connected, ready bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	playing := false
	for _, p := range r.present {
		if p.Seat == seat && p.lines > 0 {
			connected, playing = true, playing || p.playing
		}
	}
	return connected, connected && !playing
}
