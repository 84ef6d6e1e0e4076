package view

import (
	"bytes"
	"errors"
	"io"
	"math"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
)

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
