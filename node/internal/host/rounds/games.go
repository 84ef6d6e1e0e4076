package rounds

import (
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/archives"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/host/samegame"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// This file is the spectators' side of judging a same-game match.

// spectators are the audience of the match log.
type spectators struct{ *Rounds }

func (s spectators) Round(number uint32) *pb.RoundFact { return s.game(number) }

func (spectators) Told(p *plays.Play) *pb.RoundFact { return p.Fact() }

func (s spectators) Open(p *plays.Play) { _ = s.table.Open(p) } // the judge goes on without it

func (s spectators) Introduce(p *plays.Play) {
	if p.Fact() == nil {
		s.tell(p, p.Opening(p.Copy()))
	}
}

func (s spectators) Tell(fact *pb.RoundFact) {
	m, old := s.match, s.game(fact.Number)
	for _, leg := range programme.DecodeLegs(fact.Legs[max(len(old.GetLegs()), 1):]) {
		seat := s.table.Get(leg.Play).Seat
		m.Logger.Info("Spectators are switched to another seat.", "round", fact.Number, "seat", seat, "byte", leg.Offset)
		s.batch.Events.Private("switched", seat, fact.Number, "Round %d follows %s from byte %d.", fact.Number, seat, leg.Offset)
	}
	for _, d := range fact.Diverged[len(old.GetDiverged()):] {
		seat, where := s.table.Get([32]byte(d.Play)).Seat, programme.DescribeDivergence(d)
		m.Logger.Warn("A seat's copy of the game has diverged.", "round", fact.Number, "seat", seat, "where", where)
		s.batch.Events.Private("diverged", seat, fact.Number, "The copy of %s diverged %s.", seat, where)
	}
	s.publish(fact, time.Time{})
}

// game returns the fact of a same-game round, or nil.
func (r *Rounds) game(number uint32) *pb.RoundFact {
	l, _ := r.draft.Find("", int(number))
	return l.RoundFact
}

// judgeGames returns the rounds that are due for their archives.
func (r *Rounds) judgeGames() ([]samegame.Ending, error) {
	if !r.match.Terms.SameGame {
		return nil, nil
	}
	due, err := r.judge.Step()
	due = slices.DeleteFunc(due, func(e samegame.Ending) bool { return !r.legsAreOut(e.Fact) })
	resent := map[uint32]bool{}
	for _, p := range r.table.Live() {
		if n := p.Number(); p.TakenUp && p.Copy() != nil && p.Copy().WasHeard() && !resent[n] && !r.judge.Judging(n) {
			if resent[n] = true; r.gameLacksArchive(n) {
				due = append(due, r.judge.Ending(n))
			}
		}
	}
	return due, err
}

// legsAreOut reports whether every key is out that the legs before the last need. After a
// restart one play's keys can be later than another's, and an archive holds no block early.
func (r *Rounds) legsAreOut(fact *pb.RoundFact) bool {
	legs := programme.DecodeLegs(fact.Legs)
	for i, next := range legs[1:] {
		if p := r.table.Get(legs[i].Play); p != nil && p.Copy() != nil && !p.Finished() {
			if _, _, released := p.Copy().Progress(); released < next.Left {
				return false
			}
		}
	}
	return true
}

// gameLacksArchive reports whether a round that ended whole before a restore has no archive, once
// the plays that it follows are open and have their keys out.
func (r *Rounds) gameLacksArchive(number uint32) bool {
	fact := r.game(number)
	if !fact.GetFinal().GetWhole() || fact.End == nil || !archives.Absent(archives.Path(r.match, ticket.GameFile, number, 1)) {
		return false
	}
	return !slices.ContainsFunc(programme.DecodeLegs(fact.Legs), func(l agree.Leg) bool {
		p := r.table.Get(l.Play)
		if p == nil || r.table.Open(p) != nil || !p.Finished() {
			return true
		}
		_, _, released := p.Copy().Progress()
		return !programme.Aired(p.Fact().End).Minus(p.Copy().Store.Have().Intersect(blocks.Span(1, released))).Empty()
	})
}
