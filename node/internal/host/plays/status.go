package plays

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/status"
)

// Status returns the present of every round, which spectators must not see.
func (t *Table) Status() []status.Round {
	rounds := []status.Round{}
	if !t.match.Terms.SameGame {
		for _, p := range t.All() {
			if !p.starting.Load() {
				rounds = append(rounds, t.markVoid(p.status()))
			}
		}
		return rounds
	}
	for number := range t.Highest()[""] {
		rounds = append(rounds, t.markVoid(t.gameStatus(number+1)))
	}
	return rounds
}

// UnderWay is [Table.Status] for only the rounds that are not off the air.
func (t *Table) UnderWay() []status.Round {
	rounds, games := []status.Round{}, map[uint32]bool{0: true}
	for _, p := range t.Live() {
		if p.starting.Load() { // it has no copy to tell of
			continue
		}
		if !t.match.Terms.SameGame {
			rounds = append(rounds, t.markVoid(p.status()))
		} else if number := p.Number(); !games[number] {
			rounds, games[number] = append(rounds, t.markVoid(t.gameStatus(number))), true
		}
	}
	return slices.DeleteFunc(rounds, func(r status.Round) bool { return r.State != status.Countdown && r.State != status.OnAir })
}

func (p *Play) status() status.Round {
	round, fact, c := status.Round{Seat: p.Seat, Number: int(p.SavedNumber()), State: status.Countdown}, p.Fact(), p.Copy()
	if fact != nil {
		round = programme.DescribeRound(fact)
	}
	if c == nil {
		return round
	}
	if round.Recording = c.Recording(); fact.GetEnd() != nil {
		round.Recording.RepairSeconds = nil
	}
	if fact == nil {
		round.Airs = c.Airs()
	}
	if round.State == status.OnAir && round.Recording.Released == 0 {
		round.State = status.Countdown
	}
	return round
}

func (t *Table) gameStatus(number uint32) status.Round {
	round, all := status.Round{Number: int(number), State: status.Countdown}, t.At("", number)
	game, listed := t.match.Programme.Find("", int(number))
	if listed {
		round = programme.DescribeRound(game.RoundFact)
	}
	if game.GetEnd() == nil {
		for _, p := range t.Live() {
			if p.Adds() == number {
				all = with(slices.Clip(all), p)
			}
		}
	}
	for _, p := range all {
		own := p.status()
		play := status.RoundPlay{Seat: p.Seat, Recording: own.Recording, Diverged: programme.DivergenceOf(game.RoundFact, p.ID)}
		if legs := game.GetLegs(); len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, p.ID[:]) {
			play.Followed, round.Recording = true, own.Recording
			if own.State == status.Countdown && len(legs) == 1 {
				round.State = status.Countdown
			}
		}
		// The log's word on a whole round never changes, but its word on the plays does.
		if round.State == status.Whole && strings.HasPrefix(own.Problem, programme.LostProblem) && programme.Follows(game.RoundFact, p.ID) {
			round.State, round.Problem = status.Incomplete, own.Problem
		}
		round.Plays = append(round.Plays, play)
	}
	// A gap reaches spectators only in the followed copy, and only if no other can take over.
	covered := slices.ContainsFunc(round.Plays, func(p status.RoundPlay) bool {
		return p.Diverged == "" && p.Recording != nil && !p.Recording.Ended && p.Recording.Connected && p.Recording.Missing == ""
	})
	for _, p := range round.Plays {
		if p.Recording != nil && (covered || !p.Followed) {
			p.Recording.RepairSeconds = nil
		}
	}
	return round
}

// Gaps returns, for each seat that is in touch about a play, how many blocks the host lacks.
func (t *Table) Gaps() map[string]*uint64 {
	gaps := map[string]*uint64{}
	for _, p := range t.Live() {
		if c := p.Copy(); c != nil && c.InTouch() {
			gaps[p.Seat] = cmp.Or(gaps[p.Seat], new(uint64))
			*gaps[p.Seat] += c.Missing().Len()
		}
	}
	return gaps
}
