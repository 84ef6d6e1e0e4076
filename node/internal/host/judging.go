package host

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file puts the plays of a same-game round before a referee, and makes facts of
// its decisions.

func (m *Match) tendGames() bool {
	m.mu.Lock()
	due, err := m.judge(m.games)
	ok := err == nil || m.report(err)
	m.mu.Unlock()
	for _, g := range due {
		ok = m.finishGame(g) && ok
	}
	return ok
}

// judge moves every game on, and returns those whose archive is due.
func (m *Match) judge(games []*game) (due []*game, err error) {
	open := map[uint32]bool{}
	for _, r := range m.plays {
		open[r.number] = open[r.number] || r.copy != nil
	}
	for _, g := range games {
		// Nothing changes in plays that have been put away. Casters who have heard
		// nothing of a finished round are given the spectators' version.
		if g.referee == nil && g.fact.GetEnd() != nil && !open[g.number] || g.early && g.fact == nil && m.game(g.number).fact.GetEnd() != nil {
			continue
		}
		plays := slices.DeleteFunc(m.playsOf(g), func(r *hostPlay) bool { return g.told(r) == nil })
		settled := !slices.ContainsFunc(plays, func(r *hostPlay) bool { return g.told(r).End == nil })
		if len(plays) == 0 || g.fact.GetEnd() != nil && (g.whole() && g.fact.End.Problem == "" || settled && g.archived == g.state(plays)) {
			if err = errors.Join(err, g.rest()); m.gameLacksArchive(g) {
				due = append(due, g)
			}
			continue
		}
		fact, stepErr := m.nextGameFact(g, plays)
		if stepErr == nil && settled && m.needsLostPlay(fact) {
			fact.Final, fact.End, g.archived = nil, programme.LostEnd(), g.state(plays)
		}
		if stepErr == nil && !proto.Equal(fact, g.fact) {
			stepErr = m.tellGame(g, fact)
		}
		if err = errors.Join(err, stepErr); stepErr != nil || fact.Final == nil {
			continue
		}
		last := fact.Legs[len(fact.Legs)-1].Play
		offAir := slices.ContainsFunc(plays, func(r *hostPlay) bool { return bytes.Equal(r.id[:], last) && g.told(r).End != nil })
		if offAir && (g.early || m.legsAreOut(fact)) && g.referee.Length() == fact.Final.Length && (fact.End == nil || g.archived != g.state(plays)) {
			due = append(due, g)
		}
	}
	return due, err
}

// legsAreOut reports whether every key is out that the legs before the last need. After a
// restart one play's keys can be later than another's, and an archive holds no block early.
func (m *Match) legsAreOut(fact *pb.RoundFact) bool {
	legs := programme.DecodeLegs(fact.Legs)
	for i, next := range legs[1:] {
		if r := m.playOf(legs[i].Play); r != nil && r.copy != nil && r.fact.GetEnd() == nil {
			if _, _, released := r.copy.Progress(); released < next.Left {
				return false
			}
		}
	}
	return true
}

// needsLostPlay reports whether a game cannot be ended for want of a play that it follows.
func (m *Match) needsLostPlay(fact *pb.RoundFact) bool {
	legs := programme.DecodeLegs(fact.Legs)
	if fact.Final != nil && !fact.Final.Whole {
		legs = legs[len(legs)-1:]
	}
	return slices.ContainsFunc(legs, func(l agree.Leg) bool {
		r := m.playOf(l.Play)
		return r == nil || r.copy == nil
	})
}

// tellGame makes a fact the game's, once it is on the disk.
func (m *Match) tellGame(g *game, fact *pb.RoundFact) (err error) {
	old := g.fact
	if g.fact = fact; g.early {
		m.cast.facts = nil
		err = m.save(m.log)
	} else {
		err = m.publish(programme.RoundFact(fact))
	}
	if err != nil {
		g.fact = old
	}
	return err
}

func (m *Match) nextGameFact(g *game, plays []*hostPlay) (*pb.RoundFact, error) {
	fact := proto.CloneOf(g.fact)
	if len(fact.GetLegs()) == 0 { // it is new, or was listed as lost
		first := plays[0]
		fact = &pb.RoundFact{Number: g.number, AirsUnixMs: g.told(first).AirsUnixMs, Legs: programme.EncodeLegs(agree.FirstLeg(first.id))}
		if public := m.game(g.number).fact; len(public.GetLegs()) > 0 {
			fact.Legs = public.Legs
		}
	}
	if err := m.convene(g, programme.DecodeLegs(fact.Legs)); err != nil {
		return nil, err
	}
	now, before := m.host.cfg.Machine.Uptime(), g.referee.Length()
	if g.whole() {
		g.referee.EndAt(fact.Final.Length)
	}
	impatient := now-g.movedAt > m.terms.Grace
	final, err := g.referee.Step(impatient)
	if err != nil {
		return nil, err
	}
	if m.expectsPlay(g, impatient) {
		final = nil
	}
	if g.referee.Length() != before {
		g.movedAt = now
	}
	// A leg may lead to a play whose own first block has not passed the gate.
	for _, leg := range g.referee.Legs[len(fact.Legs):] {
		r := m.playOf(leg.Play)
		if g.early {
			m.listForCasters(r)
			continue
		}
		if r.fact == nil {
			if err := m.list(r, r.opening()); err != nil {
				return nil, err
			}
		}
		m.logger.Info("Spectators are switched to another seat.", "round", g.number, "seat", r.seat, "byte", leg.Offset)
		m.happened("switched", r.seat, g.number, "Round %d follows %s from byte %d.", g.number, r.seat, leg.Offset)
	}
	fact.Legs = programme.EncodeLegs(g.referee.Legs...)
	for _, c := range g.referee.Copies {
		known := slices.ContainsFunc(fact.Diverged, func(d *pb.Divergence) bool { return bytes.Equal(d.Play, c.Play[:]) })
		if c.Diverged && !known && c.Source.Due(c.Block) {
			d := &pb.Divergence{Play: c.Play[:], Offset: c.At, Block: c.Block, Tie: c.Tie}
			if fact.Diverged = append(fact.Diverged, d); g.early {
				continue
			}
			seat := m.playOf(c.Play).seat
			m.logger.Warn("A seat's copy of the game has diverged.", "round", g.number, "seat", seat, "where", programme.DescribeDivergence(d))
			m.happened("diverged", seat, g.number, "The copy of %s diverged %s.", seat, programme.DescribeDivergence(d))
		}
	}
	// An end stands until the body has grown: that a seat is back is not news yet.
	old := fact.Final
	if old != nil && (g.referee.Length() > old.Length || final != nil && final.Whole && !old.Whole) {
		fact.Final = nil
	}
	if fact.Final == nil {
		fact.End = nil
	}
	if final != nil {
		if g.problem = final.Problem; fact.Final == nil {
			fact.Final = &pb.Final{Length: final.Length, Whole: final.Whole, Rewritten: final.Rewritten}
		}
	}
	return fact, nil
}

// expectsPlay reports whether a play that is not before the referee may yet be: one that
// its player has to send again, or one that is still being compared with the game.
func (m *Match) expectsPlay(g *game, impatient bool) bool {
	return slices.ContainsFunc(m.plays, func(r *hostPlay) bool {
		if r.number == g.number {
			return r.copy == nil && r.fact != nil && r.fact.End == nil
		}
		return !impatient && r.joining.adds(g.number) && r.copy != nil && r.copy.inTouch()
	})
}

// convene makes sure that the game has a referee, with every play before it.
func (m *Match) convene(g *game, legs []agree.Leg) (err error) {
	if g.referee == nil {
		path := filepath.Join(m.dir, "plays", fmt.Sprint("body-", g.number))
		if g.early {
			path += "-cast"
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return err
		}
		if g.spool, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
		g.referee, g.movedAt = agree.NewReferee(g.spool, legs), m.host.cfg.Machine.Uptime()
	}
	for _, r := range m.playsOf(g) {
		if slices.ContainsFunc(g.referee.Copies, func(c *agree.Copy) bool { return c.Play == r.id }) || m.load(r) != nil {
			continue // one that cannot be read has no vote until its player sends it again
		}
		source, err := newWitness(r.copy, g.early)
		if err != nil {
			return err
		}
		c := &agree.Copy{Play: r.id, Seat: slices.IndexFunc(m.allSeats(), func(s *pb.Seat) bool { return s.Name == r.seat }), Source: source}
		for _, d := range g.fact.GetDiverged() {
			if bytes.Equal(d.Play, r.id[:]) {
				c.Doomed, c.At = true, d.Offset
			}
		}
		g.referee.Copies = append(g.referee.Copies, c)
	}
	return nil
}

// rest puts the referee away.
func (g *game) rest() error {
	if g.referee == nil {
		return nil
	}
	g.referee = nil
	return errors.Join(g.spool.Close(), os.Remove(g.spool.Name()))
}
