package samegame

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/plays"
)

// This file decides which round a play of a same-game match belongs to. A game's id, or
// without one an overlap in time, only says which rounds it may be: ids are used again,
// and one game's recording can outlast the start of the next. The bodies decide.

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
}

// A candidate is one such round.
type candidate struct {
	number uint32
	kin    []*kin
	// together says that the play was recorded beside the round's, by a seat that is new to it.
	together bool
	ruledOut bool
}

// A kin is one play of a candidate.
type kin struct {
	play *plays.Play
	own  bool // it is of the same seat
	// beside says that another seat was recording it when the newcomer came, and had
	// length bytes. The newcomer need match no more than those.
	beside   bool
	length   uint64
	likeness *agree.Likeness // nil until the starts have been found alike
	// differsAt is where the bodies part, plus one; 0 while they do not.
	differsAt uint64
}

// A Joiner places the new plays of one match. It belongs to the goroutine of the spectators' judge.
type Joiner struct {
	judge    *Judge
	joinings map[*plays.Play]*joining
}

// NewJoiner returns a joiner that goes by what a judge has decided.
func NewJoiner(judge *Judge) *Joiner { return &Joiner{judge, map[*plays.Play]*joining{}} }

// Place returns the round that a new play belongs to, or 0 if it starts one, once that
// can be told.
func (j *Joiner) Place(p *plays.Play) (round uint32, decided bool) {
	state := j.joinings[p]
	if state == nil {
		state = &joining{rounds: map[uint32]*candidate{}, live: p.Copy().Punctual() && p.Copy().ConnectedAs(true)}
		j.joinings[p] = state
	}
	for _, number := range j.candidates(p, state) {
		c := state.rounds[number]
		if c == nil {
			c = j.newCandidate(p, number)
			state.rounds[number] = c
		}
		if c.ruledOut {
			continue
		}
		same, decided := j.compare(p, c)
		if !decided && c.together {
			p.SetAdds(number)
		} else if !decided {
			p.SetAdds(0)
		}
		if same || !decided {
			return number, decided
		}
		c.kin, c.ruledOut = nil, true
	}
	return 0, true
}

// Compared returns the plays that new ones are being compared with, which must stay open.
func (j *Joiner) Compared() map[*plays.Play]bool {
	maps.DeleteFunc(j.joinings, func(p *plays.Play, _ *joining) bool { return p.Number() != 0 || p.Copy() == nil })
	compared := map[*plays.Play]bool{}
	for _, state := range j.joinings {
		for _, c := range state.rounds {
			for _, k := range c.kin {
				compared[k.play] = true
			}
		}
	}
	return compared
}

// candidates returns the rounds that a play may belong to, newest first.
func (j *Joiner) candidates(p *plays.Play, state *joining) []uint32 {
	table, anonymous := j.judge.table, len(p.GameID) == 0
	// A play without an id that comes late may have overlapped any round.
	others, found := table.WithGameID(p.GameID), map[uint32]bool{}
	if anonymous && state.live {
		others = slices.DeleteFunc(slices.Clone(table.Live()), func(other *plays.Play) bool {
			return len(other.GameID) > 0 || other.Copy() == nil || other.Number() == 0 || !other.Copy().Overlaps(p.Copy())
		})
	}
	for number := range state.rounds {
		found[number] = true
	}
	for _, other := range slices.Backward(others) {
		if found[other.Number()] = true; state.live && len(found) > 4*maxCandidates {
			break
		}
	}
	rounds := slices.DeleteFunc(slices.Sorted(maps.Keys(found)), func(number uint32) bool {
		if v := table.VoidAt("", number); v != nil && p.Copy().Began().UnixMilli() >= v.UnixMs { // it is the remake
			return true
		}
		// Without an id, a seat that has finished a game is not starting it again.
		return number == 0 || anonymous && slices.ContainsFunc(table.At("", number), func(other *plays.Play) bool {
			return other.Seat == p.Seat && len(other.GameID) == 0 && ended(other)
		})
	})
	slices.Reverse(rounds)
	if len(rounds) <= maxCandidates || state.live {
		return rounds[:min(len(rounds), maxCandidates)]
	}
	// A journal's ages stop while no recorder runs, and its player's clock may be wrong.
	byAges, byClock := p.Copy().Airs(), p.Copy().Play.Started.Add(p.Copy().Terms.Delay)
	apart := func(n uint32) time.Duration {
		airs := time.UnixMilli(j.judge.audience.Round(n).GetAirsUnixMs())
		return min(airs.Sub(byAges).Abs(), airs.Sub(byClock).Abs())
	}
	slices.SortStableFunc(rounds[maxCandidates:], func(a, b uint32) int { return cmp.Compare(apart(a), apart(b)) })
	return rounds[:min(len(rounds), 2*maxCandidates)]
}
