package player

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
)

// maxWanted bounds the runs of blocks that a host can make a player remember.
const maxWanted = 4096

// ErrBehind is a journal that must not seal again.
var ErrBehind = errors.New("the journal is behind the host, so it may have been restored from a backup; a new play is needed")

// A delivery gets one journal to the host, through any number of outages.
type delivery struct {
	player *Player
	holder *Journal
	// age returns how long ago the play began. place is nil until its match is known.
	age   func() time.Duration
	place atomic.Pointer[place]
	// announced is called once spectators know of the play.
	announced func(*place)
	// found is the journal as it was opened. Until the host has agreed that it knows
	// no more than that, nothing newer is reported.
	found   blocks.Set
	changed task.Signal

	mu        sync.Mutex
	state     pb.PlayState
	journal   blocks.Set // what may be reported
	pending   blocks.Set // what is to be sent on this line
	sent      blocks.Set // what has been sent on this line
	wanted    blocks.Set // what the host has asked for on this line
	striped   blocks.Set // what has gone on its stripes, and its age not yet on the line
	fresh     uint64     // the first block that is sent on it unasked
	resent    uint64
	line      *gossip.Line // nil unless the host has greeted it
	agreed    bool
	confirmed bool
	released  bool
	round     int
	stored    uint64 // the host has every block up to this one on its disk
	ping      uint64 // still to be answered
	pingAt    time.Duration
	lastErr   error // why there is no line
	err       error // why there will be none
}

func newDelivery(p *Player, j *Journal, state pb.PlayState, age func() time.Duration) *delivery {
	have := j.Store.Have()
	return &delivery{player: p, holder: j, age: age, announced: func(*place) {}, found: have, journal: have, state: state}
}

// close leaves the play's match, once nothing else of the delivery runs.
func (d *delivery) close() {
	if at := d.place.Load(); at != nil {
		at.leave()
	}
}

// match returns the name of the play's match, or "" if a tournament has not named one.
func (d *delivery) match() string {
	if at := d.place.Load(); at != nil {
		return at.terms.Name
	} else if t := d.holder.ticket.Terms; !t.IsTournament() {
		return t.Name
	}
	return ""
}

// update changes the delivery under its lock, and tells whoever is waiting.
func (d *delivery) update(change func()) {
	d.mu.Lock()
	change()
	d.mu.Unlock()
	d.changed.Raise()
	d.player.changed.Raise()
}

// await waits until holds, which runs under the lock, is true, or until ctx ends.
func (d *delivery) await(ctx context.Context, holds func() bool) bool {
	for {
		changed := d.changed.Next()
		d.mu.Lock()
		ok := holds()
		d.mu.Unlock()
		if ok {
			return true
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return false
		}
	}
}

// sealed queues a new block.
func (d *delivery) sealed(n uint64) {
	d.update(func() { d.grow(blocks.Span(n, n)) })
}

// stopped says that the journal will grow no more, and queues its last block.
func (d *delivery) stopped(state pb.PlayState) {
	d.update(func() {
		d.grow(d.holder.Store.Have().Minus(d.journal))
		d.state = state
	})
}

func (d *delivery) grow(fresh blocks.Set) {
	d.journal, d.pending = d.journal.Union(fresh), d.pending.Union(fresh)
}

// settled reports whether the host has confirmed the journal, or never will.
func (d *delivery) settled() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.confirmed || d.err != nil
}

// awaitConfirmed waits until the delivery is settled, and reports whether the host has it.
func (d *delivery) awaitConfirmed(ctx context.Context) (confirmed bool) {
	d.await(ctx, func() bool {
		confirmed = d.confirmed && d.err == nil
		return d.confirmed || d.err != nil
	})
	return confirmed
}

// hostHas returns how many blocks the host has on its disk, and whether it is in touch.
func (d *delivery) hostHas() (stored uint64, connected bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.stored, d.line != nil
}

// runsBeside reports whether the delivery has a line on the connection of another.
func (d *delivery) runsBeside(other *gossip.Line) bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.line != nil && d.line.Conn() == other.Conn()
}

// known reports whether the host has heard of the play.
func (d *delivery) known() bool {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.agreed || d.err != nil
}

// deleted reports whether the play's match has been deleted. It runs under the lock.
func (d *delivery) deleted() bool {
	refusal, ok := errors.AsType[*gossip.Refusal](d.err)
	return ok && refusal.Deleted
}

func (d *delivery) refusal() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.err
}

func (d *delivery) lineError() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.lastErr
}

func (d *delivery) describe(r *status.Round) {
	d.mu.Lock()
	defer d.mu.Unlock()
	r.Number = d.round
	r.Recording.Missing = d.wanted.Intersect(d.pending).Abridged(16).String()
	r.Recording.Resent, r.Recording.Connected, r.Recording.Confirmed = d.resent, d.line != nil, d.confirmed
}

// keep is run, and offers the journal again whenever the host has restarted: it may have
// been restored from a backup that lacks the play.
func (d *delivery) keep(ctx context.Context) {
	for {
		restarted := d.player.attendance.hostRestarted.Next()
		d.run(ctx)
		select {
		case <-ctx.Done():
			return
		case <-restarted:
			d.update(func() { d.confirmed = false })
		}
	}
}

// run calls the host until it has confirmed the journal or refused it for good.
func (d *delivery) run(ctx context.Context) {
	for !d.settled() {
		began := time.Now()
		err := d.call(ctx)
		if at := d.place.Load(); at != nil {
			err = d.player.explain(ctx, d.holder, at.terms, err)
		}
		if ctx.Err() != nil {
			return
		}
		final := d.verdict(err)
		if final != nil {
			d.player.keepUnsent(d.holder, d.match(), err)
		}
		var first bool
		d.update(func() { first, d.line, d.lastErr, d.err = d.lastErr == nil, nil, err, final })
		if err != nil && final == nil && first {
			d.tellOfWait(err)
		}
		if err != nil && final == nil && !task.Pause(ctx, lane.RedialEvery-time.Since(began), nil) {
			return
		}
	}
}

// tellOfWait says why a call has failed, though a later one may not.
func (d *delivery) tellOfWait(err error) {
	message := "The host is out of touch. The play is kept in the journal, and is sent when the host is back."
	if isPutOff(err) {
		message = "The host does not take the play yet. It is kept in the journal, and offered again."
	}
	d.player.logger.Warn(message, "reason", err)
}

// isPutOff reports whether the host has answered a call, and may take a later one.
func isPutOff(err error) bool {
	refusal, ok := errors.AsType[*gossip.Refusal](err)
	return ok && !refusal.Final
}

// verdict returns why a call's error ends the delivery, or nil if it does not.
func (d *delivery) verdict(err error) error {
	refusal, refused := errors.AsType[*gossip.Refusal](err)
	// Only its own ticket's matches are waited for: the user is not there for any other.
	if refused && (refusal.Final || refusal.NoMatch && d.holder.Play.Match != d.player.ticket.Terms.ID) {
		return fault.Invalid("the host refuses the play for %q: %w", cmp.Or(d.match(), d.holder.ticket.Terms.Name), err)
	}
	if _, stays := errors.AsType[unplaced](err); stays || errors.Is(err, ErrBehind) {
		return err
	}
	return nil
}

// stays reports whether the delivery has ended for a reason that concerns no other play: in a
// tournament, the next game may have a match that takes it.
func (d *delivery) stays() bool {
	err := d.refusal()
	_, none := errors.AsType[unplaced](err)
	return none || errors.Is(err, fault.ErrInvalid) && d.place.Load() != nil && d.holder.Terms.Tournament != ""
}

// call is one line to the host. It returns nil when the journal is confirmed.
func (d *delivery) call(ctx context.Context) error {
	if d.place.Load() == nil {
		at, err := d.player.place(ctx, d.holder, d.age)
		if err != nil {
			return err
		}
		d.update(func() { d.place.Store(at) })
	}
	l, senders, err := lane.Call(ctx, d.place.Load().net, lane.Seat)
	if err != nil {
		return err
	}
	defer lane.HangUp(l, senders)
	if err := l.Send(d.opening()); err != nil {
		return err
	}
	for first := true; ; first = false {
		var reply pb.HostReply
		if err := l.Receive(&reply, lane.MaxMessage); err != nil {
			return err
		}
		if reply.Void { // before the greeting lets a resumed play's keys out
			d.declareVoid()
		}
		if first {
			if err := d.checkGreeting(l, &reply); err != nil {
				return err
			}
			senders.Go(func(ctx context.Context) { d.send(ctx, l, senders) })
		}
		if done, err := d.take(&reply); done || err != nil {
			return err
		}
	}
}

// declareVoid stops the play's keys. The host still gets all of it, for the archive.
func (d *delivery) declareVoid() {
	if !d.holder.Void.Swap(true) {
		d.holder.Moved.Raise()
		d.player.logger.Warn("The organiser has declared a round void, so no more of it airs. The next game is the remake.", "match", d.match())
	}
}

func (d *delivery) opening() *pb.PlayerOpen {
	h := d.holder
	grants := d.player.grants.toShow(d.place.Load().terms.ID, h.Play)
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pending, d.sent, d.wanted, d.striped = blocks.Set{}, blocks.Set{}, blocks.Set{}, blocks.Set{}
	d.ping, d.fresh = 0, d.journal.Max()+1
	have, state := d.journal, d.state
	if !d.agreed && !d.found.Empty() && have.Max() > d.found.Max() {
		have, state = d.found, pb.PlayState_PLAY_STATE_LIVE
	}
	report := &pb.PlayerReport{Have: have.Abridged(lane.MaxHaveRanges).Pack(), State: state, Paused: h.IsPaused()}
	for _, a := range h.Ages(lane.MaxAges) {
		if a.Number <= have.Max() {
			report.Ages = append(report.Ages, holder.EncodeAges(a)...)
		}
	}
	return &pb.PlayerOpen{Opening: h.Play.Bytes(), Seed: h.Seed[:], Report: report, Grants: grants, AgeMs: uint64(max(d.age(), 0).Milliseconds())}
}

// checkGreeting checks the journal against the host's first reply.
func (d *delivery) checkGreeting(l *gossip.Line, reply *pb.HostReply) error {
	store := d.holder.Store
	d.mu.Lock()
	// A damaged journal is known to be behind. It never seals, and can still fill gaps.
	behind := !d.agreed && !d.found.Empty() && reply.Known > d.found.Max() && !store.Damaged()
	before := d.lastErr
	d.mu.Unlock()
	if b, err := store.Get(reply.Held); behind || err == nil && !bytes.Equal(b.Hash[:], reply.HeldHash) {
		return ErrBehind
	}
	if isPutOff(before) {
		d.player.logger.Info("The host takes the play now.")
	} else if before != nil {
		d.player.logger.Info("The host is back in touch.")
	}
	d.update(func() { d.agreed, d.line, d.lastErr = true, l, nil })
	return nil
}

func (d *delivery) take(reply *pb.HostReply) (done bool, err error) {
	want, err := blocks.UnpackSet(reply.Want)
	if err != nil {
		return false, err
	}
	if reply.Grant != nil {
		d.player.grants.keep(d.place.Load().terms.ID, d.holder.Play, reply.Grant)
	}
	if reply.Announced {
		d.announced(d.place.Load())
	}
	d.update(func() {
		if want = want.Intersect(d.journal); !reply.Again {
			want = want.Minus(d.sent)
		}
		d.pending = d.pending.Union(want).Abridged(maxWanted)
		d.wanted = d.wanted.Union(want).Intersect(d.pending)
		if d.round = int(reply.Round); reply.Ping != 0 {
			d.ping, d.pingAt = reply.Ping, d.holder.Uptime()
		}
		d.stored = reply.Stored
		done = reply.Confirmed && d.state != pb.PlayState_PLAY_STATE_LIVE
		d.confirmed, d.released = done, reply.Released
	})
	return done, nil
}
