package spectator

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is a viewer's part in a same-game match: it follows the host's legs, and
// finds its own way when the host is gone.

const (
	// probeTime is how long another seat is given to show that it goes on.
	probeTime = 3 * time.Second
	// rewindTime is how far behind its key another seat's play is asked for.
	rewindTime = 30 * time.Second
)

var errInterrupted = errors.New("there is something better to do than wait")

// A gameViewer is the state of that. It belongs to the viewer's reader.
type gameViewer struct {
	*Viewer
	splice *agree.Splice
	// entered is how many of the host's legs have been taken. play is being read,
	// whether by the host's word or by our own choice.
	entered int
	play    [32]byte
	// trim is that play's, and skipped says that it is not read from its start.
	trim    agree.Trim
	skipped bool
	// spent plays have been read to their end, or do not fit. cleanAt is where one of
	// them ended with the game, plus one.
	spent      map[[32]byte]bool
	cleanAt    uint64
	probed     int
	othersLive bool // one of those probed is still releasing keys
}

func (g *gameViewer) listing() programme.Listing {
	l, _ := g.spectator.programme.Find("", g.pick.Round)
	return l
}

// nextBlock returns the next records of the game, and the error that follows them.
func (g *gameViewer) nextBlock() ([]blocks.Record, error) {
	round := g.listing()
	legs, limit := programme.DecodeLegs(round.GetLegs()), uint64(math.MaxUint64)
	if g.entered < len(legs) {
		if limit = legs[g.entered].Offset; g.splice.Length() >= limit {
			g.entered, g.cleanAt = g.entered+1, 0
			return nil, g.enter(legs[g.entered-1])
		}
	}
	if g.reader == nil {
		return nil, g.short("the host names no play to follow")
	}
	if round.GetFinal() != nil && g.entered == len(legs) && g.splice.Length() >= round.Final.Length {
		last := legs[len(legs)-1].Play
		if err := g.verdict(round, g.play == last); err == io.EOF && round.Final.Rewritten {
			return g.endWithRewrites(last)
		} else if err != nil {
			return g.splice.Tail(), err
		}
	}

	b, key, err := g.awaitBlock(g.reader.Next(), func(view playView) bool {
		return g.listing().RoundFact != round.RoundFact || g.stalled(view) || g.lost(round, view)
	})
	if errors.Is(err, errInterrupted) {
		switch view, _ := g.current.Load().look(); {
		case g.listing().RoundFact != round.RoundFact:
		case g.lost(round, view):
			return nil, g.short(programme.WhatIsLost(g.reader, view.listing.End))
		case g.stalled(view):
			return g.findOwnWay(round)
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if g.listing().RoundFact != round.RoundFact {
		return nil, nil // there may be a new leg, which this block must not pass
	}
	records, err := g.reader.Open(b, key)
	if err != nil {
		return nil, g.short(programme.Unreadable(g.reader, err))
	}
	g.trim.Take(records)
	if records, err = g.splice.Take(b.Number, key, records, limit); err != nil {
		return records, g.short(err.Error())
	}
	if ended, reason := g.reader.Ended(); ended {
		if g.spent[g.play] = true; reason == "" {
			g.cleanAt = g.splice.Length() + 1
		}
	}
	return records, nil
}

// verdict returns how the round ends, once all of its body is out, or nil if there is
// more to wait for. A seat of our own choosing must also match the host's digest,
// which comes when the round is off the air.
func (g *gameViewer) verdict(round programme.Listing, onLastLeg bool) error {
	final := round.Final
	ended, _ := g.reader.Ended()
	view, _ := g.current.Load().look()
	quiet := g.quiet(view, g.reader.Next()) || view.listing.RulesOut(g.reader.Next())
	switch {
	case !final.Whole && (ended && onLastLeg && round.End != nil || quiet):
		return g.short(programme.FinalProblem(final))
	case !final.Whole:
		return nil
	case g.splice.Length() > final.Length || round.End != nil && !g.splice.Matches(final.Length, programme.DigestOf(final.Digest)):
		return g.short(agree.ErrMismatch.Error())
	case ended && (onLastLeg || round.End != nil):
		return io.EOF
	case !onLastLeg && round.End != nil && quiet:
		return g.short("the seat that was turned to stopped after the game's last byte; missing: whatever it had to add")
	}
	return nil
}

// endWithRewrites ends a whole round with the rewrites that the seats agree on, which are
// a play's. They may stand anywhere in it, so a play that was joined halfway is read again.
func (g *gameViewer) endWithRewrites(play [32]byte) ([]blocks.Record, error) {
	if g.play != play || g.skipped {
		f, err := g.awaitPlay(play)
		if err == nil {
			g.reader, err = blocks.NewReader(f.play)
		}
		if err != nil {
			return nil, err
		}
		f.feed.CatchUpFrom(1)
		f.need(math.MaxUint64)
		g.current.Store(f)
		g.trim = agree.Trim{}
	}
	for ended, _ := g.reader.Ended(); !ended; ended, _ = g.reader.Ended() {
		b, key, err := g.awaitBlock(g.reader.Next(), nil)
		if err != nil {
			return nil, err
		}
		records, err := g.reader.Open(b, key)
		if err != nil {
			return nil, g.short(programme.Unreadable(g.reader, err))
		}
		g.trim.Take(records)
	}
	return append(g.splice.Tail(), g.splice.Finish(&g.trim)...), io.EOF
}

func (g *gameViewer) enter(leg agree.Leg) error {
	if err := g.splice.Enter(leg); err != nil {
		return g.short(err.Error())
	}
	f, err := g.awaitPlay(leg.Play)
	if err != nil {
		return err
	}
	if g.reader, err = blocks.NewReader(f.play); err != nil {
		return err
	}
	g.reader.SeekBlock(leg.Block)
	f.feed.CatchUpFrom(leg.Block)
	until := uint64(math.MaxUint64)
	if legs := g.listing().GetLegs(); g.entered < len(legs) && bytes.Equal(legs[g.entered-1].Play, leg.Play[:]) {
		until = legs[g.entered].Left
	}
	f.need(until) // a probe may have let go of it
	g.play, g.trim, g.skipped = leg.Play, agree.Trim{}, leg.Block > 1
	g.current.Store(f)
	return nil
}

// lost reports whether the round is off the air, and needs a block that the host has lost.
func (g *gameViewer) lost(round programme.Listing, view playView) bool {
	end, next := view.listing.End, g.reader.Next()
	return round.GetEnd() != nil && strings.HasPrefix(end.GetProblem(), programme.LostProblem) && !programme.Stored(end).Has(next) && g.quiet(view, next)
}

// stalled reports whether the play's keys have stopped. A live host would have
// named another seat by now, unless it is holding a pause.
func (g *gameViewer) stalled(view playView) bool {
	s := g.spectator
	t := s.ticket.Terms
	due := view.link > 0 || s.net.HostTime().After(time.UnixMilli(view.listing.AirsUnixMs).Add(t.Interval+time.Second))
	return due && g.reader.Next() > view.link && s.cfg.Machine.Uptime()-view.movedAt > t.Interval+time.Second &&
		(!t.HoldPauses || s.contact() != nil || g.listing().GetFinal() != nil)
}

// findOwnWay tries one other seat, under the same digest check as a leg of the host's.
// Every viewer tries them in the same order, so they still serve each other.
func (g *gameViewer) findOwnWay(round programme.Listing) ([]blocks.Record, error) {
	s := g.spectator
	var others []programme.Listing
	for _, l := range s.programme.PlaysOf(g.pick.Round) {
		if id := l.PlayID(); id != g.play && !g.spent[id] && programme.DivergenceOf(round.RoundFact, id) == "" {
			others = append(others, l)
		}
	}
	g.await(g.reader.Next()) // for Progress
	defer g.await(0)
	// Once the host has named the end, its own play leads there. One of our choosing may not.
	legs := programme.DecodeLegs(round.Legs)
	onLeg := g.entered > 0 && g.entered <= len(legs) && legs[g.entered-1].Play == g.play
	if g.probed >= len(others) || round.Final != nil && onLeg {
		// Without the host, a clean end is the round's only if no other seat goes on. Their
		// silence shows that only to a viewer whom they could have fed without it.
		direct := s.caster == nil && !s.ticket.Terms.Shield
		over := g.cleanAt == g.splice.Length()+1 && round.Final == nil && (len(others) == 0 || direct && !g.othersLive && s.contact() != nil)
		if g.probed, g.othersLive = 0, false; over {
			return append(g.splice.Tail(), g.splice.Finish(&g.trim)...), io.EOF
		}
		task.Pause(g.ctx, playoutBuffer, nil)
		return nil, nil
	}
	other := others[g.probed]
	g.probed++
	f, err := g.open(other, true)
	if err != nil {
		return nil, err
	}
	f.need(math.MaxUint64)
	for began := time.Now(); time.Since(began) < probeTime+2*f.play.Interval && g.listing().RoundFact == round.RoundFact; {
		view, changed := f.look()
		if leg, ok := g.probe(f, view); ok {
			if !g.splice.Matches(leg.Offset, leg.Digest) {
				g.spent[leg.Play], g.probed = true, g.probed-1
				break
			}
			s.cfg.Logger.Warn("The seat that was followed has stopped, so another is.", "seat", f.play.Seat)
			g.probed = 0
			return nil, g.enter(leg)
		}
		if !task.Pause(g.ctx, playoutBuffer, changed) {
			break
		}
	}
	view, _ := f.look()
	live := view.link > 0 && s.cfg.Machine.Uptime()-view.movedAt <= f.play.Interval+time.Second
	if g.othersLive = g.othersLive || live && !g.spent[f.play.ID]; !live || g.spent[f.play.ID] {
		f.need(view.have.Max())
	}
	return nil, nil
}

// probe returns a leg into a play that goes beyond what has been put out, once the
// blocks to tell are there.
func (g *gameViewer) probe(f *following, view playView) (agree.Leg, bool) {
	further := false
	for n := view.link; n > 0; n-- {
		b, err := f.store.Get(n)
		if err != nil {
			f.feed.CatchUpFrom(n - min(n-1, 8))
			break
		}
		mark, err := g.reader.Peek(b, f.key(n))
		if err != nil {
			break
		}
		further = further || mark.Last || mark.BodyOffset > g.splice.Length()
		if mark.BodyOffset <= g.splice.Length() && mark.BetweenRecords {
			return agree.Leg{Play: f.play.ID, Offset: mark.BodyOffset, Digest: mark.BodyDigest, Block: n, BlockOffset: mark.BodyOffset}, further
		}
	}
	return agree.Leg{}, false
}

// awaitPlay returns a play of the round, once the log lists it.
func (v *Viewer) awaitPlay(id [32]byte) (*following, error) {
	for {
		changed, p := v.spectator.programme.Changed(), v.spectator.programme
		for _, l := range p.PlaysOf(v.pick.Round) {
			if bytes.Equal(l.Play, id[:]) {
				return v.open(l, false)
			}
		}
		if round, _ := p.Find("", v.pick.Round); p.Deleted() || round.GetEnd() != nil {
			return nil, v.short("the host no longer lists the play to follow")
		}
		if !task.Pause(v.ctx, time.Hour, changed) {
			return nil, v.stopped()
		}
	}
}

// prefetch starts on each leg as the host names it, which is a lead before it is
// needed, and stops taking the play before it. So one copy is downloaded.
func (v *Viewer) prefetch() {
	s := v.spectator
	for done := 0; ; {
		changed := s.programme.Changed()
		round, _ := s.programme.Find("", v.pick.Round)
		for legs := programme.DecodeLegs(round.GetLegs()); done < len(legs); done++ {
			f, err := v.awaitPlay(legs[done].Play)
			if err != nil {
				v.cancel(err)
				return
			}
			f.feed.CatchUpFrom(legs[done].Block)
			f.need(math.MaxUint64)
			if done > 0 {
				if before, err := v.awaitPlay(legs[done-1].Play); err == nil {
					before.need(legs[done].Left)
				}
			}
		}
		if !task.Pause(v.ctx, time.Hour, changed) {
			return
		}
	}
}
