package view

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

// probeTime is how long another seat is given to show that it goes on.
const probeTime = 3 * time.Second

// A gameReader reads a same-game round. It follows the host's legs, and turns to other
// seats by itself when the host is gone.
type gameReader struct {
	*cursor
	splice *agree.Splice
	// entered is how many of the host's legs have been taken. playID is being read,
	// whether by the host's word or by our own choice.
	entered int
	playID  [32]byte
	// trim is that play's, and skipped says that it is not read from its start.
	trim    agree.Trim
	skipped bool
	// spent plays have been read to their end, or do not fit. cleanAt is where one of
	// them ended with the game, plus one.
	spent      map[[32]byte]bool
	cleanAt    uint64
	probed     int
	othersLive bool // one of those probed is still releasing keys, or is known to go on
	// unchecked says that the last leg taken was too old to check, so only the host's final digest
	// can call the round whole. sought is that leg's play until it has been joined, which is no
	// sooner than at the offset soughtAt. release lets go of the one that is read meanwhile.
	unchecked bool
	sought    *Play
	soughtAt  uint64
	release   func()
}

// start has nothing to do: a same-game round is always read from its first byte.
func (g *gameReader) start(time.Duration) (uint64, error) { return 1, nil }

func (g *gameReader) nextBlock() ([]blocks.Record, error) {
	round := g.listing()
	legs, limit := programme.DecodeLegs(round.GetLegs()), uint64(math.MaxUint64)
	if g.entered < len(legs) {
		if limit = legs[g.entered].Offset; g.splice.Length() >= limit {
			g.entered, g.cleanAt = g.entered+1, 0
			return nil, g.takeLeg(legs[g.entered-1])
		}
	}
	if g.sought != nil {
		if leg, _, found := g.probe(g.sought, g.sought.now(), max(g.soughtAt, g.splice.Oldest())); found {
			return nil, g.enter(leg)
		}
	}
	if g.reader == nil {
		return nil, g.incomplete("the host names no play to follow")
	}
	if round.GetFinal() != nil && g.entered == len(legs) && g.splice.Length() >= round.Final.Length {
		last := legs[len(legs)-1].Play
		if err := g.verdict(round, g.playID == last && !g.unchecked); err == io.EOF && round.Final.Rewritten {
			return g.endWithRewrites(last)
		} else if err != nil {
			return g.splice.Tail(), err
		}
	}

	b, key, err := g.awaitBlock(g.reader.Next(), func(state playState) bool {
		return g.listing().RoundFact != round.RoundFact || g.stalled(state) || g.lost(round, state)
	})
	if errors.Is(err, errInterrupted) {
		switch state := g.play.Load().now(); {
		case g.listing().RoundFact != round.RoundFact:
		case g.lost(round, state):
			return nil, g.incomplete(programme.WhatIsLost(g.reader, state.listing.End))
		case g.stalled(state):
			return g.tryAnotherSeat(round)
		}
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if g.listing().RoundFact != round.RoundFact {
		return nil, nil // there may be a new leg, which this block must not pass
	}
	records, err := g.openBlock(b, key)
	if err != nil {
		return nil, err
	}
	g.trim.Take(records)
	if records, err = g.splice.Take(b.Number, key, records, limit); err != nil {
		return records, g.incomplete(err.Error())
	}
	g.oldest.Store(g.splice.Oldest())
	if ended, reason := g.reader.Ended(); ended {
		if g.spent[g.playID] = true; reason == "" {
			g.cleanAt = g.splice.Length() + 1
		}
	}
	return records, nil
}

// verdict returns how the round ends, once all of its body is out, or nil if there is
// more to wait for. A seat of our own choosing must also match the host's digest,
// which comes when the round is off the air.
func (g *gameReader) verdict(round programme.Listing, onLastLeg bool) error {
	final := round.Final
	ended, _ := g.reader.Ended()
	state := g.play.Load().now()
	quiet := g.quiet(state, g.reader.Next()) || state.listing.RulesOut(g.reader.Next())
	switch {
	case !final.Whole && (ended && onLastLeg && round.End != nil || quiet):
		return g.incomplete(programme.FinalProblem(final))
	case !final.Whole:
		return nil
	case g.splice.Length() > final.Length || round.End != nil && !g.splice.Matches(final.Length, programme.DigestOf(final.Digest)):
		return g.incomplete(agree.ErrMismatch.Error())
	case ended && (onLastLeg || round.End != nil):
		return io.EOF
	case !onLastLeg && round.End != nil && quiet:
		return g.incomplete("the seat that was turned to stopped after the game's last byte; missing: whatever it had to add")
	}
	return nil
}

// endWithRewrites ends a whole round with the rewrites that the seats agree on, which are
// a play's. They may stand anywhere in it, so a play that was joined halfway is read again.
func (g *gameReader) endWithRewrites(play [32]byte) ([]blocks.Record, error) {
	if g.playID != play || g.skipped {
		p, err := g.awaitPlay(play)
		if err == nil {
			err = g.moveTo(p)
		}
		if err != nil {
			return nil, err
		}
		p.supply.CatchUpFrom(1)
		p.setLimit(math.MaxUint64)
		g.trim = agree.Trim{}
	}
	for ended, _ := g.reader.Ended(); !ended; ended, _ = g.reader.Ended() {
		records, err := g.readBlock()
		if err != nil {
			return nil, err
		}
		g.trim.Take(records)
	}
	return append(g.splice.Tail(), g.splice.Finish(&g.trim)...), io.EOF
}

// takeLeg follows a leg of the host's. After an outage that may start further back than can be
// checked. Then the play being read goes on, until the leg's has come as far.
func (g *gameReader) takeLeg(leg agree.Leg) (err error) {
	g.sought = nil
	if g.unchecked = leg.Offset < g.splice.Oldest(); !g.unchecked {
		return g.enter(leg)
	}
	if g.release == nil {
		g.release = g.play.Load().keep(g.ctx)
	}
	if leg.Play != g.playID {
		delete(g.spent, leg.Play) // if it differs, that now ends the round
		g.soughtAt = g.splice.Length()
		g.sought, err = g.awaitPlay(leg.Play)
	}
	return err
}

func (g *gameReader) enter(leg agree.Leg) error {
	if err := g.splice.Enter(leg); err != nil {
		return g.incomplete(err.Error())
	}
	p, err := g.awaitPlay(leg.Play)
	if err != nil {
		return err
	}
	if err := g.moveTo(p); err != nil {
		return err
	}
	g.reader.SeekBlock(leg.Block)
	p.supply.CatchUpFrom(leg.Block)
	until := uint64(math.MaxUint64)
	if legs := g.listing().GetLegs(); g.entered < len(legs) && bytes.Equal(legs[g.entered-1].Play, leg.Play[:]) {
		until = legs[g.entered].Left
	}
	p.setLimit(until) // a probe may have set a lower one
	g.playID, g.trim, g.skipped = leg.Play, agree.Trim{}, leg.Block > 1
	if g.sought == p {
		g.sought = nil
	}
	if g.release != nil {
		g.release()
		g.release = nil
	}
	return nil
}

// lost reports whether the round is off the air, and needs a block that the host has lost.
func (g *gameReader) lost(round programme.Listing, state playState) bool {
	end, next := state.listing.End, g.reader.Next()
	return round.GetEnd() != nil && strings.HasPrefix(end.GetProblem(), programme.LostProblem) && !programme.Stored(end).Has(next) && g.quiet(state, next)
}

// stalled reports whether the play's keys have stopped. A live host would have
// named another seat by now, unless it is holding a pause or follows another already.
func (g *gameReader) stalled(state playState) bool {
	m := g.match
	due := state.link > 0 || m.untilAirs(state.listing) < -m.keyPatience()
	return due && g.reader.Next() > state.link && m.Uptime()-state.movedAt > m.keyPatience() &&
		(!m.Terms.HoldPauses || g.sought != nil || m.Contact() != nil || g.listing().GetFinal() != nil)
}

// tryAnotherSeat tries one other seat, under the same digest check as a leg of the host's.
// Every viewer tries them in the same order, so they still serve each other.
func (g *gameReader) tryAnotherSeat(round programme.Listing) ([]blocks.Record, error) {
	m := g.match
	var others []programme.Listing
	for _, l := range m.Programme.PlaysOf(g.pick.Round) {
		if id := l.PlayID(); id != g.playID && !g.spent[id] && programme.DivergenceOf(round.RoundFact, id) == "" {
			others = append(others, l)
		}
	}
	g.awaited.Store(g.reader.Next()) // for Progress
	defer g.awaited.Store(0)
	// Once the host has named the end, its own play leads there. One of our choosing may not.
	legs := programme.DecodeLegs(round.Legs)
	onLeg := g.entered > 0 && g.entered <= len(legs) && legs[g.entered-1].Play == g.playID
	if g.probed >= len(others) || round.Final != nil && onLeg {
		// Without the host, a clean end is the round's only if no other seat goes on. Their
		// silence shows that only to a viewer whom they could have fed without it.
		over := g.cleanAt == g.splice.Length()+1 && round.Final == nil && !g.unchecked &&
			(len(others) == 0 || m.HearsPlayers && !g.othersLive && m.Contact() != nil)
		if g.probed, g.othersLive = 0, false; over {
			return append(g.splice.Tail(), g.splice.Finish(&g.trim)...), io.EOF
		}
		task.Pause(g.ctx, playoutBuffer, nil)
		return nil, nil
	}
	other := others[g.probed]
	g.probed++
	p, err := g.open(other, FromRecent)
	if err != nil {
		return nil, err
	}
	p.setLimit(math.MaxUint64)
	for began := time.Now(); time.Since(began) < probeTime+2*p.Interval && g.listing().RoundFact == round.RoundFact; {
		state, changed := p.watch()
		if leg, further, found := g.probe(p, state, 0); found && further {
			if leg.Offset < g.splice.Oldest() && !g.endsBehind(p, leg) { // it cannot be checked, and may be right
				g.othersLive = true
				task.Pause(g.ctx, probeTime, m.Programme.Changed())
				break
			}
			if !g.splice.Matches(leg.Offset, leg.Digest) {
				if p == g.sought && leg.Offset >= g.splice.Oldest() {
					return nil, g.incomplete(agree.ErrMismatch.Error())
				}
				g.spent[leg.Play], g.probed = true, g.probed-1
				break
			}
			m.Logger.Warn("The seat that was followed has stopped, so another is.", "seat", p.Seat)
			g.probed = 0
			return nil, g.enter(leg)
		}
		if !task.Pause(g.ctx, playoutBuffer, changed) {
			break
		}
	}
	state := p.now()
	live := state.link > 0 && m.Uptime()-state.movedAt <= m.keyPatience()
	if g.othersLive = g.othersLive || live && !g.spent[p.ID]; !live || g.spent[p.ID] {
		p.setLimit(state.have.Max())
	}
	return nil, nil
}

// endsBehind reports whether a play, read from a leg, ends with nothing beyond what has been put out.
func (g *gameReader) endsBehind(p *Play, leg agree.Leg) bool {
	reader, err := blocks.NewReader(p.Play)
	if err != nil {
		return false
	}
	reader.SeekBlock(leg.Block)
	for length, link := leg.BlockOffset, p.now().link; length <= g.splice.Length(); {
		if ended, _ := reader.Ended(); ended {
			return true
		}
		b, err := p.store.Get(reader.Next())
		if err != nil || b.Number > link {
			break
		}
		records, err := reader.Open(b, p.supply.Key(b.Number))
		if err != nil {
			break
		}
		for _, r := range records {
			if r.Section == blocks.Body {
				length += uint64(len(r.Data))
			}
		}
	}
	return false
}

// probe finds the latest leg into a play from the offset oldest on, once the blocks to tell are
// there. With further, the play has ended or goes beyond what has been put out.
func (g *gameReader) probe(p *Play, state playState, oldest uint64) (_ agree.Leg, further, found bool) {
	for n := state.link; n > 0; n-- {
		b, err := p.store.Get(n)
		if err != nil {
			p.supply.CatchUpFrom(n - min(n-1, 8))
			break
		}
		mark, err := g.reader.Peek(b, p.supply.Key(n))
		if err != nil || mark.BodyOffset < oldest {
			break
		}
		further = further || mark.Last || mark.BodyOffset > g.splice.Length()
		if g.splice.MayStartAt(n, mark.BodyOffset) && mark.BetweenRecords {
			return agree.Leg{Play: p.ID, Offset: mark.BodyOffset, Digest: mark.BodyDigest, Block: n, BlockOffset: mark.BodyOffset}, further, true
		}
	}
	return agree.Leg{}, false, false
}
