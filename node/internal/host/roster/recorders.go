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
	match *base.Match
	run   uint64 // the host's
	// outlook adds what a tournament tells a seat, and returns when that changes. It is nil in a match.
	outlook func(seat string, told *pb.HostPresence) <-chan struct{}

	mu      sync.Mutex
	present []*presence // oldest first
	serial  uint64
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
func NewRecorders(m *base.Match, stored map[uint64]*pb.Recorder, run uint64, outlook func(string, *pb.HostPresence) <-chan struct{}) *Recorders {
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
	speaker := task.NewGroup(ctx)
	defer speaker.Stop()
	var resting atomic.Bool
	turned := task.NewBell()
	speaker.Go(func(ctx context.Context) { r.speak(ctx, l, p.Seat, &resting, turned) })
	for settled := int64(0); ; {
		if lane.Expect(l, report.Rest); resting.Swap(report.Rest) != report.Rest {
			turned.Ring()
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

// speak tells a seat how things stand at each heartbeat, or while the line rests only when they change.
func (r *Recorders) speak(ctx context.Context, l *gossip.Line, seat string, resting *atomic.Bool, turned task.Bell) {
	for said := (*pb.HostPresence)(nil); ; {
		var redrawn <-chan struct{}
		changed, told := r.match.Store.HeadChanged(), &pb.HostPresence{Run: r.run, Resting: resting.Load()}
		if _, told.Closed = r.match.ClosedAt(); r.outlook != nil {
			told.Unsettled = !r.match.Settled()
			redrawn = r.outlook(seat, told)
		}
		TellVoids(r.match.Store.Head(), seat, told)
		if (!told.Resting || !proto.Equal(told, said)) && l.Send(told) != nil {
			return
		}
		var beat <-chan time.Time
		if said = told; !told.Resting || told.Unsettled {
			beat = time.After(lane.Heartbeat)
		}
		select {
		case <-ctx.Done():
			return
		case <-changed:
		case <-redrawn:
		case <-turned:
		case <-beat:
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
