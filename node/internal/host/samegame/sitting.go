package samegame

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is one round before its referee.

// sit makes sure that a round has a referee, with every play before it.
func (j *Judge) sit(fact *pb.RoundFact) (*sitting, error) {
	m, s := j.match, j.sittings[fact.Number]
	if s == nil {
		path := filepath.Join(m.Dir, "plays", fmt.Sprint("body-", fact.Number))
		if j.early {
			path += "-cast"
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			return nil, err
		}
		spool, err := os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return nil, err
		}
		s = &sitting{referee: agree.NewReferee(spool, programme.DecodeLegs(fact.Legs)), spool: spool, movedAt: m.Uptime()}
		j.sittings[fact.Number] = s
	}
	for _, p := range j.table.At("", fact.Number) {
		if slices.Contains(s.pinned, p) || j.numberOf(p) != fact.Number {
			continue
		}
		j.audience.Open(p)
		c := j.table.Pin(p)
		if c == nil {
			continue // one that cannot be read has no vote until its player sends it again
		}
		source, err := newWitness(c, j.early)
		if err != nil {
			j.table.Unpin(p)
			return nil, err
		}
		voter := &agree.Copy{Play: p.ID, Seat: slices.IndexFunc(m.Seats(), func(s *pb.Seat) bool { return s.Name == p.Seat }), Source: source}
		for _, d := range fact.Diverged {
			if bytes.Equal(d.Play, p.ID[:]) {
				voter.Doomed, voter.At = true, d.Offset
			}
		}
		s.pinned, s.referee.Copies = append(s.pinned, p), append(s.referee.Copies, voter)
	}
	return s, nil
}

// adjourn puts a round's referee away.
func (j *Judge) adjourn(number uint32) error {
	s := j.sittings[number]
	if s == nil {
		return nil
	}
	delete(j.sittings, number)
	for _, p := range s.pinned {
		j.table.Unpin(p)
	}
	return errors.Join(s.spool.Close(), os.Remove(s.spool.Name()))
}

// decide has the referee take a step, and writes the outcome into fact.
func (j *Judge) decide(s *sitting, fact *pb.RoundFact) error {
	now, before := j.match.Uptime(), s.referee.Length()
	if fact.Final.GetWhole() { // nothing changes that
		s.referee.EndAt(fact.Final.Length)
	}
	impatient := now-s.movedAt > j.match.Terms.Grace
	final, err := s.referee.Step(impatient)
	if err != nil {
		return err
	}
	if j.expectsPlay(s, fact.Number, impatient) {
		final = nil
	}
	if s.referee.Length() != before {
		s.movedAt = now
	}
	for _, leg := range s.referee.Legs[len(fact.Legs):] {
		j.audience.Introduce(j.table.Get(leg.Play))
	}
	fact.Legs = programme.EncodeLegs(s.referee.Legs...)
	for _, c := range s.referee.Copies {
		if c.Diverged && programme.DivergenceOf(fact, c.Play) == "" && c.Source.Due(c.Block) {
			fact.Diverged = append(fact.Diverged, &pb.Divergence{Play: c.Play[:], Offset: c.At, Block: c.Block, Tie: c.Tie})
		}
	}
	// An end stands until the body has grown: that a seat is back is not news yet.
	if old := fact.Final; old != nil && (s.referee.Length() > old.Length || final != nil && final.Whole && !old.Whole) {
		fact.Final = nil
	}
	if fact.Final == nil {
		fact.End = nil
	}
	if final != nil {
		if s.problem = final.Problem; fact.Final == nil {
			fact.Final = &pb.Final{Length: final.Length, Whole: final.Whole, Rewritten: final.Rewritten}
		}
	}
	return nil
}

// expectsPlay reports whether a play that is not before the referee may yet be: one that its
// player has to send again, one that has only just joined, or one that is still being compared.
func (j *Judge) expectsPlay(s *sitting, number uint32, impatient bool) bool {
	return slices.ContainsFunc(j.table.Live(), func(p *plays.Play) bool {
		adds, c := p.Adds(), p.Copy()
		if p.Number() == number {
			return !slices.Contains(s.pinned, p) && (c != nil || p.Fact() != nil && !p.Finished())
		}
		return !impatient && adds == number && c != nil && c.InTouch()
	})
}

// WentOnWithout reports whether another seat has played on beyond p, or seen the game's
// end. Then it is only p's machine that stands still, and spectators must not wait for it.
func (j *Judge) WentOnWithout(number uint32, p *plays.Play) bool {
	s := j.sittings[number]
	if s == nil {
		return false
	}
	own := slices.Index(s.pinned, p)
	return own >= 0 && slices.ContainsFunc(s.referee.Copies, func(c *agree.Copy) bool {
		w := c.Source.(*witness)
		paused, running := w.copy.Motion()
		if c.Diverged || paused {
			return false
		}
		theirs, _ := w.Length()
		reached, _ := s.referee.Copies[own].Source.Length()
		return running && theirs > reached || w.endsWhole && theirs >= reached
	})
}
