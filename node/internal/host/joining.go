package host

import (
	"bytes"
	"cmp"
	"iter"
	"math"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file decides which round a play of a same-game match belongs to. A game's id, or
// without one an overlap in time, only says which rounds it may be: ids are used again,
// and one game's recording can outlast the start of the next. The bodies decide. The
// callers hold m.mu.

const (
	// sameStart is how much of their bodies two seats that record together must share to
	// be in one game. A difference after that is put to the vote.
	sameStart = 1 << 10
	// A play is compared with the newest maxCandidates rounds that it may belong to and, if
	// it comes late, with as many from its own time. In each, that is with its own seat's
	// plays and maxKin others.
	maxCandidates = 16
	maxKin        = 3
	// lastWords is how much a player who leaves a game may add to its own copy.
	lastWords = 1 << 10
	// startBytes of each play's body are remembered, which tells most games apart unopened.
	startBytes = 64
)

// A joining is a play's comparison with the rounds that it may belong to.
type joining struct {
	// live says that the host heard of the play as it began.
	live   bool
	rounds map[uint32]*candidate
	// awaited is the round that it is waiting to tell; 0 if none.
	awaited uint32
}

// A candidate is one such round.
type candidate struct {
	kin []*kin
	// together says that the play was recorded beside the round's, by a seat that is new to it.
	together bool
	ruledOut bool
}

// A kin is one play of a candidate.
type kin struct {
	play *hostPlay
	own  bool // it is of the same seat
	// beside says that another seat was recording it when the newcomer came, and had
	// length bytes. The newcomer need match no more than those.
	beside   bool
	length   uint64
	likeness *agree.Likeness // nil until the starts have been found alike
	// differsAt is where the bodies part, plus one; 0 while they do not.
	differsAt uint64
}

// others yields the plays that are being compared with. j may be nil.
func (j *joining) others() iter.Seq[*hostPlay] {
	return func(yield func(*hostPlay) bool) {
		if j == nil {
			return
		}
		for _, c := range j.rounds {
			for _, k := range c.kin {
				if !yield(k.play) {
					return
				}
			}
		}
	}
}

// adds reports whether the play looks like another seat's copy of a round. j may be nil.
func (j *joining) adds(round uint32) bool {
	return j != nil && round != 0 && j.awaited == round && j.rounds[round].together
}

// gameOf returns the round that a new play belongs to, or 0 if it starts one, once that
// can be told.
func (m *Match) gameOf(r *hostPlay) (round uint32, decided bool) {
	if r.joining == nil {
		r.joining = &joining{}
	}
	j := r.joining
	if j.rounds == nil {
		known, _, _ := r.copy.Progress()
		j.rounds, j.live = map[uint32]*candidate{}, known <= 1 && r.copy.connectedAs(true)
	}
	j.awaited = 0
	for _, number := range m.candidates(r) {
		c := j.rounds[number]
		if c == nil {
			c = m.newCandidate(r, m.game(number))
			j.rounds[number] = c
		}
		if c.ruledOut {
			continue
		}
		switch same, decided := m.compare(r, m.game(number), c); {
		case !decided:
			j.awaited = number
			return 0, false
		case same:
			return number, true
		}
		c.kin, c.ruledOut = nil, true
	}
	return 0, true
}

// candidates returns the rounds that a play may belong to, newest first.
func (m *Match) candidates(r *hostPlay) (rounds []uint32) {
	finished := map[uint32]bool{}
	for _, other := range m.plays {
		if other.number == 0 || !bytes.Equal(other.gameID, r.gameID) {
			continue
		}
		// Without an id, a seat that has finished a game is not starting it again. A play
		// that comes late may have overlapped any round.
		anonymous := len(r.gameID) == 0
		if anonymous && other.seat == r.seat && other.ended() {
			finished[other.number] = true
		}
		if !anonymous || !r.joining.live || r.joining.rounds[other.number] != nil || other.copy != nil && other.copy.overlaps(r.copy) {
			rounds = append(rounds, other.number)
		}
	}
	slices.Sort(rounds)
	rounds = slices.DeleteFunc(slices.Compact(rounds), func(n uint32) bool { return finished[n] })
	slices.Reverse(rounds)
	if len(rounds) <= maxCandidates || r.joining.live {
		return rounds[:min(len(rounds), maxCandidates)]
	}
	// A journal's ages stop while no recorder runs, and its player's clock may be wrong.
	byAges, byClock := r.copy.airs(), r.copy.Play.Started.Add(m.terms.Delay)
	apart := func(n uint32) time.Duration {
		airs := time.UnixMilli(m.game(n).fact.GetAirsUnixMs())
		return min(airs.Sub(byAges).Abs(), airs.Sub(byClock).Abs())
	}
	slices.SortStableFunc(rounds[maxCandidates:], func(a, b uint32) int { return cmp.Compare(apart(a), apart(b)) })
	return rounds[:min(len(rounds), 2*maxCandidates)]
}

// ended reports whether the play's recorder has sealed its last block.
func (r *hostPlay) ended() bool {
	if r.copy != nil {
		return r.copy.recording().Ended
	}
	return r.fact.GetEnd() != nil
}

func (m *Match) newCandidate(r *hostPlay, g *game) *candidate {
	plays, c := m.playsOf(g), &candidate{}
	rank := func(other *hostPlay) int {
		switch legs := g.fact.GetLegs(); {
		case len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, other.id[:]):
			return 0
		case programme.DivergenceOf(g.fact, other.id) != "":
			return 3
		case other.copy != nil && other.copy.connectedAs(true):
			return 1
		}
		return 2
	}
	slices.SortStableFunc(plays, func(a, b *hostPlay) int { return rank(a) - rank(b) })
	seated, others := false, 0
	for _, other := range plays {
		k := &kin{play: other, own: other.seat == r.seat}
		if seated = seated || k.own; !k.own {
			if others++; others > maxKin {
				continue
			}
		}
		if other.copy != nil && !k.own {
			c.together = c.together || other.copy.overlaps(r.copy)
			if w, err := newWitness(other.copy, false); err == nil && other.copy.connectedAs(true) {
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
func (m *Match) compare(r *hostPlay, g *game, c *candidate) (same, decided bool) {
	var best *kin
	var differsAt uint64
	decided = true
	for _, k := range c.kin {
		done := m.stepKin(r, k, g, c)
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
	// A seat that left while another played on has not seen the game's end.
	ends := func(k *kin) bool { return k.likeness != nil && k.likeness.Old.Whole() }
	finished := g.whole() || slices.ContainsFunc(c.kin, func(k *kin) bool { return k.own && ends(k) }) &&
		slices.ContainsFunc(c.kin, func(k *kin) bool { return ends(k) && k.likeness.Agreed == l.Agreed })
	// A few bytes in common are not enough to put one play's head before another's body.
	slight := l.Agreed < sameStart && !c.together && (further || len(r.gameID) == 0)
	return !slight && (!further || !finished), true
}

// endsSooner reports whether a seat has finished a shorter game than one that it had
// finished before. While others still record that, it may have looked in again and left.
func (c *candidate) endsSooner(l *agree.Likeness) bool {
	if !l.New.Whole() || !l.Old.Ahead() || slices.ContainsFunc(c.kin, func(k *kin) bool { return k.beside }) {
		return false
	}
	old := l.Old.Source.(*witness)
	old.Length()
	return old.endsWhole
}

// stepKin compares what has come of two plays, and reports whether that is enough.
func (m *Match) stepKin(r *hostPlay, k *kin, g *game, c *candidate) (done bool) {
	if k.differsAt > 0 {
		return true
	}
	if k.likeness == nil {
		ours, theirs := r.bodyStart(), k.play.bodyStart()
		for i := range min(len(ours), len(theirs)) {
			if ours[i] != theirs[i] {
				k.differsAt = uint64(i) + 1
				return true
			}
		}
		if len(ours) == 0 && !r.ended() && !r.copy.over() {
			return false
		}
		if m.load(k.play) != nil {
			return true // a play that cannot be read shows nothing
		}
		newcomer, err := newWitness(r.copy, false)
		old, oldErr := newWitness(k.play.copy, false)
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
		if !k.own && l.Agreed >= sameStart && (c.together || len(r.gameID) > 0) {
			left, known = g.oneLeft(l)
		}
		if known && !left {
			k.differsAt = l.Agreed + 1
		}
		return known
	}
	switch {
	case l.Agreed >= limit, l.New.Over(), l.New.Ahead() && l.Old.Over():
		return true
	case k.beside && l.Agreed >= max(k.length, 1) && l.New.Begun(): // a slow game needs its vote too
		return true
	}
	// A play that lags is waited for only while its blocks are on their way. If the host
	// has too little of it to tell, its player also gets the time to call, as after an outage.
	old := k.play.copy
	expected := l.Agreed < sameStart && !old.inTouch() && r.copy.Uptime()-r.copy.loadedAt < returnTime
	return l.New.Ahead() && l.New.Due() && !old.delivering() && !expected
}

// oneLeft reports whether two seats' copies differ only in what one of them added as its
// player left, once that can be told. If the round has such last words in it already, the
// newcomer could never air there.
func (g *game) oneLeft(l *agree.Likeness) (left, known bool) {
	sides := []*agree.Side{&l.New}
	if g.fact.GetFinal() == nil && (g.referee == nil || g.referee.Length() <= l.Agreed) {
		sides = append(sides, &l.Old)
	}
	known = true
	for _, side := range sides {
		length, ended := side.Source.Length()
		switch {
		case length > l.Agreed+lastWords:
		case ended && !side.Source.(*witness).endsWhole:
			return true, true
		case !ended && !l.New.Due():
			known = false
		}
	}
	return false, known
}

// bodyStart returns the first bytes of the play's body, as far as they are known.
func (r *hostPlay) bodyStart() []byte {
	if r.start != nil || r.copy == nil {
		return r.start
	}
	w, err := newWitness(r.copy, false)
	if err != nil {
		return nil
	}
	start := []byte{}
	for chunk, ok := w.Read(); ok; chunk, ok = w.Read() {
		if start = append(start, chunk.Body[:min(len(chunk.Body), startBytes-len(start))]...); len(start) == startBytes || chunk.Last {
			r.start = start
			break
		}
	}
	return start
}

// delivering reports whether the player is sending blocks that the host lacks.
func (c *hostCopy) delivering() bool {
	have := c.Store.Have()
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.line != nil && (!c.heard || !c.theirs.Minus(have).Empty() || c.state != pb.PlayState_PLAY_STATE_LIVE && !c.confirmed)
}
