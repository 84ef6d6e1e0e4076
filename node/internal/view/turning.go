package view

import (
	"io"
	"math"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is how a same-game viewer turns to another seat by itself.

// probeTime is how long another seat is given to show that it goes on.
const probeTime = 3 * time.Second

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
