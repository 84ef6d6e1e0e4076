package samegame

import (
	"bytes"
	"math"
	"slices"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file compares a new play with the plays of one round.

// ended reports whether the play's recorder has sealed its last block.
func ended(p *plays.Play) bool {
	if p.Copy() != nil {
		return p.Copy().Recording().Ended
	}
	return p.Finished()
}

func (j *Joiner) newCandidate(p *plays.Play, number uint32) *candidate {
	theirs, fact, c := slices.Clone(j.judge.table.At("", number)), j.judge.audience.Round(number), &candidate{number: number}
	rank := func(other *plays.Play) int {
		switch legs := fact.GetLegs(); {
		case len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, other.ID[:]):
			return 0
		case programme.DivergenceOf(fact, other.ID) != "":
			return 3
		case other.Copy() != nil && other.Copy().ConnectedAs(true):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(theirs, func(a, b *plays.Play) int { return rank(a) - rank(b) })
	seated, others := false, 0
	for _, other := range theirs {
		k := &kin{play: other, own: other.Seat == p.Seat}
		if seated = seated || k.own; !k.own {
			if others++; others > maxKin {
				continue
			}
		}
		if other.Copy() != nil && !k.own {
			c.together = c.together || other.Copy().Overlaps(p.Copy())
			if w, err := newWitness(other.Copy(), false); err == nil && other.Copy().ConnectedAs(true) {
				k.beside = true
				k.length, _ = w.Length()
			}
		}
		c.kin = append(c.kin, k)
	}
	c.together = c.together && !seated
	return c
}

// compare reports whether a play is a copy of a game, once that can be told. It is if it
// matches one of the game's plays beyond wherever it differs from another.
func (j *Joiner) compare(p *plays.Play, c *candidate) (same, decided bool) {
	var best *kin
	var differsAt uint64
	decided = true
	for _, k := range c.kin {
		done := j.stepKin(p, k, c)
		switch l := k.likeness; {
		case k.own && l != nil && (l.HeadsDiffer() || c.endsSooner(l)):
			return false, true
		case k.differsAt > 0:
			differsAt = max(differsAt, k.differsAt)
		case !done:
			decided = false
		case l != nil && (best == nil || l.Agreed > best.likeness.Agreed):
			best = k
		}
	}
	if !decided || best == nil || best.likeness.Agreed < differsAt {
		return false, decided
	}
	l := best.likeness
	further := l.New.Ahead() && !l.Old.Ahead()
	if further && l.New.HasAsides() { // each seat sees such a game end in its own time
		length, _ := l.New.Source.Length()
		further = length > l.Agreed+lastWords
	}
	// A seat that left while another played on has not seen the game's end.
	ends := func(k *kin) bool { return k.likeness != nil && k.likeness.Old.Whole() }
	finished := j.judge.audience.Round(c.number).GetFinal().GetWhole() || slices.ContainsFunc(c.kin, func(k *kin) bool { return k.own && ends(k) }) &&
		slices.ContainsFunc(c.kin, func(k *kin) bool { return ends(k) && k.likeness.Agreed == l.Agreed })
	// A few bytes in common are not enough to put one play's head before another's body.
	slight := l.Agreed < sameStart && !c.together && (further || len(p.GameID) == 0)
	return !slight && (!further || !finished), true
}

// endsSooner reports whether a seat has finished a shorter game than one that it had
// finished before. While others still record that, it may have looked in again and left.
func (c *candidate) endsSooner(l *agree.Likeness) bool {
	if !l.New.Whole() || !l.Old.Ahead() || slices.ContainsFunc(c.kin, func(k *kin) bool { return k.beside }) {
		return false
	}
	return l.Old.Source.Whole()
}

// stepKin compares what has come of two plays, and reports whether that is enough.
func (j *Joiner) stepKin(p *plays.Play, k *kin, c *candidate) (done bool) {
	if k.differsAt > 0 {
		return true
	}
	if k.likeness == nil {
		ours, theirs := BodyStart(p), BodyStart(k.play)
		for i := range min(len(ours), len(theirs)) {
			if ours[i] != theirs[i] {
				k.differsAt = uint64(i) + 1
				return true
			}
		}
		if len(ours) == 0 && !ended(p) && !p.Copy().Stopped() {
			return false
		}
		if j.judge.table.Open(k.play) != nil {
			return true // a play that cannot be read shows nothing
		}
		newcomer, err := newWitness(p.Copy(), false)
		old, oldErr := newWitness(k.play.Copy(), false)
		if err != nil || oldErr != nil {
			return false
		}
		k.likeness = &agree.Likeness{New: agree.Side{Source: newcomer}, Old: agree.Side{Source: old}}
	}
	l, limit := k.likeness, uint64(math.MaxUint64)
	if k.beside {
		limit = max(k.length, sameStart)
	}
	if l.Step(limit); l.Differs {
		left, known := false, true
		if !k.own && l.Agreed >= sameStart && (c.together || len(p.GameID) > 0) {
			left, known = j.oneLeft(c.number, l)
		}
		if known && !left {
			k.differsAt = l.Agreed + 1
		}
		return known
	}
	switch {
	case l.Agreed >= limit, l.New.Over(), !l.New.Ahead() && p.Copy().Stopped(), l.New.Ahead() && l.Old.Over():
		return true
	case k.beside && l.Agreed >= max(k.length, 1) && l.New.Begun(): // a slow game needs its vote too
		return true
	}
	// A play that lags is waited for only while its blocks are on their way. If the host
	// has too little of it to tell, its player also gets the time to call, as after an outage.
	old := k.play.Copy()
	expected := l.Agreed < sameStart && !old.InTouch() && p.Copy().Uptime()-p.Copy().LoadedAt < base.ReturnTime
	return l.New.Ahead() && l.New.Due() && !old.Delivering() && !expected
}

// oneLeft reports whether two seats' copies differ only in what one of them added as its
// player left, or in how a game with asides ended, once that can be told. If the round has such last words in it already, the
// newcomer could never air there.
func (j *Joiner) oneLeft(number uint32, l *agree.Likeness) (left, known bool) {
	sides := []*agree.Side{&l.New}
	if s := j.judge.sittings[number]; j.judge.audience.Round(number).GetFinal() == nil && (s == nil || s.referee.Length() <= l.Agreed) {
		sides = append(sides, &l.Old)
	}
	known = true
	for _, side := range sides {
		length, ended := side.Source.Length()
		switch {
		case length > l.Agreed+lastWords:
		case ended && (side.HasAsides() || !side.Source.Whole()):
			return true, true
		case !ended && (!l.New.Due() || side.HasAsides() && !side.Source.Silent()):
			known = false
		}
	}
	return false, known
}

// BodyStart returns the first bytes of the play's body, as far as they are known.
func BodyStart(p *plays.Play) []byte {
	if p.Start != nil || p.Copy() == nil {
		return p.Start
	}
	w, err := newWitness(p.Copy(), false)
	if err != nil {
		return nil
	}
	start := []byte{}
	for chunk, ok := w.Read(); ok; chunk, ok = w.Read() {
		if start = append(start, chunk.Body[:min(len(chunk.Body), startBytes-len(start))]...); len(start) == startBytes || chunk.Last {
			p.Start = start
			break
		}
	}
	return start
}
