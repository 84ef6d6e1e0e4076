package samegame

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/plays"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// An Audience is those whom a judge decides for: the spectators, or the casters.
type Audience interface {
	// Round returns what they have been told of a round, and Told of a play; nil if nothing.
	Round(number uint32) *pb.RoundFact
	Told(*plays.Play) *pb.RoundFact
	// Tell gives them a round's next fact.
	Tell(*pb.RoundFact)
	// Introduce tells them of a play that a leg leads to, whether or not it is time.
	Introduce(*plays.Play)
	// Open gives a play its copy, if it can be had.
	Open(*plays.Play)
}

// A Judge puts the plays of each round before a referee, and makes facts of its decisions, for one
// audience. It belongs to one goroutine.
type Judge struct {
	match    *base.Match
	table    *plays.Table
	audience Audience
	// early is set for casters, whose votes are taken on their own delay.
	early bool

	// unsettled are the rounds to look at, besides those of the live plays.
	unsettled map[uint32]bool
	sittings  map[uint32]*sitting
	// ended is the state of a round's plays when it last ended, incomplete.
	ended map[uint32]string
}

// A sitting is a round while any of its plays can still change.
type sitting struct {
	referee *agree.Referee
	spool   *os.File
	pinned  []*plays.Play
	movedAt time.Duration // when the agreed body last grew
	problem string        // why the last seat stopped, if it said
}

// An Ending is a round whose last leg is off the air. Its fact lacks only the end.
type Ending struct {
	Fact  *pb.RoundFact
	state string
}

// NewJudge returns a judge that knows of no round yet.
func NewJudge(m *base.Match, t *plays.Table, audience Audience, early bool) *Judge {
	return &Judge{match: m, table: t, audience: audience, early: early, unsettled: map[uint32]bool{}, sittings: map[uint32]*sitting{}, ended: map[uint32]string{}}
}

// Adopt takes over a round as its audience has been told of it.
func (j *Judge) Adopt(number uint32) {
	if fact := j.audience.Round(number); fact.GetEnd() == nil {
		j.unsettled[number] = true
	} else if j.ended[number] == "" && !isWhole(fact) {
		j.ended[number] = j.state(number)
	}
}

// Forget drops what has been judged of a round.
func (j *Judge) Forget(number uint32) {
	_ = j.adjourn(number) // its spool is overwritten when it is next needed
	delete(j.ended, number)
}

// Close lets go of every play. The judge can still be used.
func (j *Judge) Close() (err error) {
	for number := range j.sittings {
		err = errors.Join(err, j.adjourn(number))
	}
	return err
}

// Judging reports whether a round is before a referee.
func (j *Judge) Judging(number uint32) bool { return j.sittings[number] != nil }

// numberOf returns a play's round. What spectators are told is saved together with that, and
// what casters are told is not.
func (j *Judge) numberOf(p *plays.Play) uint32 {
	if j.early {
		return p.SavedNumber()
	}
	return p.Number()
}

func isWhole(fact *pb.RoundFact) bool {
	return fact.GetFinal().GetWhole() && fact.End != nil && fact.End.Problem == ""
}

// state changes when a round that has ended should be judged again.
func (j *Judge) state(number uint32) (state string) {
	for _, p := range j.table.At("", number) {
		if fact := j.audience.Told(p); fact != nil {
			state += fmt.Sprint(fact.End != nil, programme.Aired(fact.End))
		}
	}
	return state
}

// Step moves every round on, and returns those that are due for [Judge.End].
func (j *Judge) Step() (due []Ending, err error) {
	for _, p := range j.table.Live() {
		if number := j.numberOf(p); number != 0 && p.Copy() != nil {
			j.unsettled[number] = true
		}
	}
	for _, number := range slices.Sorted(maps.Keys(j.unsettled)) {
		ends, stepErr := j.step(number)
		if err = errors.Join(err, stepErr); ends {
			due = append(due, j.Ending(number))
		}
	}
	return due, err
}

func (j *Judge) step(number uint32) (ends bool, err error) {
	old := j.audience.Round(number)
	told := slices.DeleteFunc(slices.Clone(j.table.At("", number)), func(p *plays.Play) bool { return j.audience.Told(p) == nil })
	settled := !slices.ContainsFunc(told, func(p *plays.Play) bool { return j.audience.Told(p).End == nil })
	// Casters who have heard nothing of a finished round are given the spectators' version.
	public, _ := j.match.Programme.Find("", int(number))
	if len(told) == 0 || isWhole(old) || old.GetEnd() != nil && settled && j.ended[number] == j.state(number) || j.early && old == nil && public.GetEnd() != nil {
		delete(j.unsettled, number)
		return false, j.adjourn(number)
	}
	fact := proto.CloneOf(old)
	if len(fact.GetLegs()) == 0 { // it is new, or was listed as lost
		fact = &pb.RoundFact{Number: number, AirsUnixMs: j.audience.Told(told[0]).AirsUnixMs, Legs: programme.EncodeLegs(agree.FirstLeg(told[0].ID))}
		if j.early && len(public.GetLegs()) > 0 {
			fact.Legs = public.Legs
		}
	}
	s, err := j.sit(fact)
	if err == nil {
		err = j.decide(s, fact)
	}
	if err != nil {
		return false, err
	}
	if settled && j.needsLostPlay(fact) {
		fact.Final, fact.End, j.ended[number] = nil, programme.LostEnd(), j.state(number)
	}
	if !proto.Equal(fact, old) {
		j.audience.Tell(fact)
	}
	if fact.Final == nil {
		return false, nil
	}
	last := fact.Legs[len(fact.Legs)-1].Play
	offAir := slices.ContainsFunc(told, func(p *plays.Play) bool { return bytes.Equal(p.ID[:], last) && j.audience.Told(p).End != nil })
	return offAir && s.referee.Length() == fact.Final.Length && (fact.End == nil || j.ended[number] != j.state(number)), nil
}

// Ending returns how a round ends, as far as it has been judged.
func (j *Judge) Ending(number uint32) Ending {
	fact := proto.CloneOf(j.audience.Round(number))
	if s := j.sittings[number]; s != nil { // or else it ended before a restore
		digest := s.referee.Digest()
		fact.Final.Digest, fact.Final.Problem = digest[:], s.problem
	}
	return Ending{fact, j.state(number)}
}

// End takes a round off the air with what it lacks, and reports whether that is news.
func (j *Judge) End(e Ending, problem string) bool {
	e.Fact.End, j.ended[e.Fact.Number] = &pb.RoundEnd{Problem: problem}, e.state
	if isWhole(e.Fact) {
		delete(j.ended, e.Fact.Number)
	}
	if proto.Equal(e.Fact, j.audience.Round(e.Fact.Number)) {
		return false
	}
	j.audience.Tell(e.Fact)
	return true
}

// needsLostPlay reports whether a round cannot be ended for want of a play that it follows.
func (j *Judge) needsLostPlay(fact *pb.RoundFact) bool {
	legs := programme.DecodeLegs(fact.Legs)
	if fact.Final != nil && !fact.Final.Whole {
		legs = legs[len(legs)-1:]
	}
	return slices.ContainsFunc(legs, func(l agree.Leg) bool {
		p := j.table.Get(l.Play)
		return p == nil || p.Copy() == nil
	})
}
