package replica

import (
	"context"
	"errors"
	"path/filepath"
	"sync/atomic"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/repair"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/units"
)

// ShortestOutage is the least silence from a player that counts as an outage.
const ShortestOutage = 2 * lane.Heartbeat

// ErrMatchClosed refuses a play that began too late.
var ErrMatchClosed = errors.New("the match is closed; ask the organiser for a ticket to the next one")

// blockField is most of a report's bytes, and copying it would be a quarter of the host's garbage.
var blockField = new(pb.PlayerReport).ProtoReflect().Descriptor().Fields().ByName("block").Number()

// A Line is the host's end of a player's line for one play.
type Line struct {
	copy    *Copy
	line    *gossip.Line
	stripes *task.Group
	joiner  *joiner
	// saidAt is when the host last spoke, or nil.
	saidAt atomic.Pointer[time.Time]

	// These are guarded by the copy's lock. With stripes, of which striped are open, the blocks
	// from fresh on come unasked. arrived is the highest that has come.
	gaps           repair.Tracker
	asked          blocks.Set
	striped        int
	fresh, arrived uint64

	// The rest belong to whoever has the turn to take a report.
	taking task.Turn
	last   *pb.PlayerReport // what it said of the journal
	err    error            // why no more are taken
	// failing says that the last block could not be stored.
	failing bool
}

// Connect makes l the play's line, in place of any that has not yet been found dead.
func (c *Copy) Connect(l *gossip.Line) *Line {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.line = &Line{copy: c, line: l, stripes: task.NewGroup(context.Background()), taking: task.NewTurn()}
	c.line.joiner = newJoiner(c.line.takeStriped)
	return c.line
}

// Serve takes the player's reports, of which the first is given, until the line ends.
func (s *Line) Serve(ctx context.Context, report *pb.PlayerReport) {
	c := s.copy
	first := &pb.HostReply{}
	first.Known, _, _ = c.Progress()
	if b, err := c.Store.Get(c.Store.Have().Max()); err == nil {
		first.Held, first.HeldHash = b.Number, b.Hash[:]
	}
	err := s.hear(report)
	silence := s.speak(ctx, first)
	for report = new(pb.PlayerReport); err == nil; {
		var done func() // a block is on the disk by then, or lost
		if report.Block, done, err = s.line.ReceiveApart(report, blocks.MaxBlock+lane.MaxMessage, blockField); err == nil {
			err = s.hear(report)
		}
		report.Block = nil
		done()
	}
	silence()
	s.stripes.Stop()
	if errors.Is(err, blocks.ErrConflict) {
		s.line.Refuse(true, programme.ConflictProblem(c.Conflicting())+"; start a new play")
	} else if errors.Is(err, base.ErrWithdrawn) || errors.Is(err, ErrMatchClosed) {
		s.line.Refuse(true, err.Error())
	}

	c.mu.Lock()
	lost := c.line == s && !c.confirmed && ctx.Err() == nil && !c.dropped.Load()
	if c.line == s {
		c.line = nil
	}
	round, unanswered := c.round, s.asked.Minus(c.Store.Have()).Len()
	c.mu.Unlock()
	c.gauge.Count(func(n *status.SeatCounts) { n.ResendsFailed += unanswered })
	if lost {
		c.match.Events.Private("away", c.Play.Seat, round, "%s is out of touch.", c.Play.Seat)
		c.match.Logger.Warn("A player is out of touch.", "seat", c.Play.Seat, "round", round)
	}
}

// hear takes a report from the line itself.
func (s *Line) hear(report *pb.PlayerReport) error {
	defer s.taking.Take()()
	if s.err == nil {
		s.last = &pb.PlayerReport{Have: report.GetHave(), State: report.GetState(), Paused: report.GetPaused()}
		s.err = s.take(report)
	}
	return s.err
}

// take checks a report and acts on it.
func (s *Line) take(report *pb.PlayerReport) (err error) {
	c := s.copy
	if c.Withdrawn() {
		return base.ErrWithdrawn
	}
	if c.dropped.Load() {
		return ErrMatchClosed
	}
	var b *blocks.Block
	if len(report.GetBlock()) > 0 {
		if b, err = c.Play.Verify(report.Block); err != nil {
			return s.line.Blame(err)
		}
	}
	return s.act(report, b)
}

// act takes a report whose block, if it has one, is b.
func (s *Line) act(report *pb.PlayerReport, b *blocks.Block) error {
	c := s.copy
	c.match.Gauges.Received.Add(uint64(len(report.GetBlock())))
	c.gauge.Measure(report.GetPong(), s.line.Path, c.Uptime(), c.match.Now())
	theirs, err := blocks.UnpackSet(report.GetHave())
	if err != nil || len(report.GetHave()) > 2*lane.MaxHaveRanges || len(report.GetAges()) > lane.MaxAges+1 || theirs.Max() > c.Play.MaxNumber() {
		return s.line.Blame(errors.New("a player's report that is out of bounds"))
	}
	ages := append(holder.DecodeAges(report.GetAges()), keys.Age{Number: theirs.Max()})
	if b != nil {
		if err := s.store(b); err != nil {
			return err
		}
		ages = append(ages, keys.Age{Number: b.Number})
	}
	c.hearPause(report.GetPaused() && report.GetState() == pb.PlayState_PLAY_STATE_LIVE)
	c.Prove(ages...)

	c.mu.Lock()
	if c.line != s {
		c.mu.Unlock()
		return errors.New("the player has called again")
	}
	now := c.Uptime()
	away, before, round := now-c.heardAt, c.heard, c.round
	c.heardAt, c.heard, c.theirs, c.state = now, true, theirs, report.GetState()
	wasConfirmed := c.confirmed
	c.mu.Unlock()
	if before && !wasConfirmed && away >= ShortestOutage {
		c.Record("outage", blocks.Set{}, away)
		c.match.Events.Private("back", c.Play.Seat, round, "%s is back in touch after %s.", c.Play.Seat, units.Exact(away.Round(100*time.Millisecond)))
		c.match.Logger.Info("A player is back in touch.", "seat", c.Play.Seat, "round", round, "after", away.Round(100*time.Millisecond))
	}
	// A live play that lacks nothing is answered only with a heartbeat, which so rides with QUIC's acknowledgement.
	if s.settle(theirs, report.GetState()); wasConfirmed || s.mayBeat(time.Now()) || report.GetState() != pb.PlayState_PLAY_STATE_LIVE || !theirs.Minus(c.Store.Have()).Empty() {
		c.news.Raise()
	}
	if !before || round == 0 {
		c.match.Wake.Raise() // its number may have waited for its ages or its bytes
	}
	return nil
}

// store keeps a block. A failure of the disk leaves a gap, which is asked for again.
func (s *Line) store(b *blocks.Block) error {
	c := s.copy
	added, err := c.Store.Put(b)
	if errors.Is(err, blocks.ErrConflict) {
		c.mu.Lock()
		c.conflict = b.Number
		round := c.round
		c.mu.Unlock()
		c.match.Events.Private("conflict", c.Play.Seat, round, "The play of %s is stopped: %s.", c.Play.Seat, programme.ConflictProblem(b.Number))
		c.Record("conflict", blocks.Span(b.Number, b.Number), 0)
		// With the block in the store, this is the proof.
		saved := disk.WriteSecret(filepath.Join(c.match.PlayDir(c.Play.ID), "conflict"), b.Bytes())
		c.match.Logger.Error("A seat signed two different blocks with one number, so its play is stopped.",
			"seat", c.Play.Seat, "block", b.Number, "proof_kept", saved == nil)
		c.match.Wake.Raise()
		return err
	}
	s.wrote(err)
	c.mu.Lock()
	defer c.mu.Unlock()
	s.arrived = max(s.arrived, b.Number)
	if added && s.asked.Has(b.Number) {
		c.resent++
		c.gauge.Count(func(n *status.SeatCounts) { n.ResendsAnswered++ })
	} else if !added && err == nil {
		c.gauge.Count(func(n *status.SeatCounts) { n.Duplicates++ })
	}
	return nil
}

// wrote reports a change in how writing goes, and returns whether it went well.
func (s *Line) wrote(err error) bool {
	if err != nil || s.failing {
		_ = s.copy.match.Writer.Report(err) // the player is only asked again
	}
	s.failing = err != nil
	return err == nil
}

// settle confirms a journal that has stopped growing, once all of it is on the disk.
func (s *Line) settle(theirs blocks.Set, state pb.PlayState) {
	c := s.copy
	complete := state != pb.PlayState_PLAY_STATE_LIVE && theirs.Minus(c.Store.Have()).Empty()
	c.mu.Lock()
	last, was, synced, round := c.last, c.confirmed, c.synced, c.round
	c.confirmed = was && complete
	c.mu.Unlock()
	ends := state == pb.PlayState_PLAY_STATE_ENDED && last == 0
	if ends {
		last = theirs.Max()
		if !s.wrote(c.Store.Note(pb.Marshal(&pb.Note{Last: last}))) {
			return
		}
	}
	confirms := complete && (!was || ends) && s.wrote(c.Save())
	synced = synced || confirms || complete && was && !ends && s.wrote(c.Save())
	if confirms && last != 0 {
		c.Record("confirmed", theirs, 0)
		c.match.Events.Private("confirmed", c.Play.Seat, round, "The play of %s has ended, and the host has all of it.", c.Play.Seat)
	}
	c.mu.Lock()
	c.last, c.confirmed, c.synced = last, confirms || c.confirmed && !ends, synced
	c.mu.Unlock()
	if confirms {
		c.match.Wake.Raise()
	}
}
