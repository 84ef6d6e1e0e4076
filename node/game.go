package node

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is the host's part in a same-game match. Each play lives as in any
// other match; a game is the plays of one round, and says which of them to follow.

// startTogether is how soon after a round's first play another is listed at once.
// One that starts later is news of the game, and waits at the gate.
const startTogether = 10 * time.Second

// A game is one round of a same-game match. The match's lock guards it.
type game struct {
	number uint32
	fact   *pb.RoundFact // nil until spectators are told of it; never changed in place

	// These are set while any of the game's plays can still change.
	referee *agree.Referee
	spool   *os.File
	movedAt time.Duration // when the agreed body last grew
	problem string        // why the last seat stopped, if it said

	archived string // the state of the plays when the archive was written
}

func (m *Match) playsOf(g *game) []*hostRound {
	return slices.DeleteFunc(slices.Clone(m.rounds), func(r *hostRound) bool { return r.number != g.number })
}

func (m *Match) game(number uint32) *game {
	for uint32(len(m.games)) < number {
		m.games = append(m.games, &game{number: uint32(len(m.games)) + 1})
	}
	return m.games[number-1]
}

// gameOf returns the round that a new play belongs to, or 0 if it starts one.
func (m *Match) gameOf(r *hostRound) uint32 {
	for _, other := range slices.Backward(m.rounds) {
		switch {
		case other.number == 0 || !bytes.Equal(other.gameID, r.gameID):
		case len(r.gameID) > 0:
			return other.number
		case other.copy != nil && other.copy.overlaps(r.copy) && !slices.ContainsFunc(m.rounds, func(own *hostRound) bool {
			// A seat that has finished a game is not starting it again.
			return own.number == other.number && own.seat == r.seat && (own.copy == nil || own.copy.recording().Ended)
		}):
			return other.number
		}
	}
	return 0
}

// overlaps reports whether two plays were being recorded at one time, as far as
// their ages tell.
func (c *hostCopy) overlaps(other *hostCopy) bool {
	span := func(c *hostCopy) (began, ended time.Duration) { // how long ago
		known, _, _ := c.progress()
		began = c.uptime() - c.loadedAt
		if first, err := c.store.Get(c.store.Have().Max()); err == nil {
			began = max(began, c.age(first.Number).Age+first.Time)
		} else if known > 0 {
			began = max(began, c.age(known).Age+time.Duration(known)*c.terms.interval)
		}
		if !c.connectedAs(true) {
			ended = c.age(known).Age
		}
		return began, ended
	}
	began, ended := span(c)
	otherBegan, otherEnded := span(other)
	slack := c.terms.interval + time.Second
	return ended <= otherBegan+slack && otherEnded <= began+slack
}

// hidden reports whether a same-game play must wait at the gate before it is listed.
func (m *Match) hidden(r *hostRound) bool {
	first := m.playsOf(m.game(r.number))[0]
	return r.number > 1 && m.game(r.number-1).fact.GetEnd() == nil ||
		first.copy == nil || r.copy.loadedAt-first.copy.loadedAt > startTogether
}

// judge moves every game on, and returns those whose archive is due.
func (m *Match) judge() (due []*game, err error) {
	for _, g := range m.games {
		plays := slices.DeleteFunc(m.playsOf(g), func(r *hostRound) bool { return r.fact == nil })
		settled := !slices.ContainsFunc(plays, func(r *hostRound) bool { return r.fact.End == nil })
		if len(plays) == 0 || settled && g.fact.GetEnd() != nil && g.archived == playsState(plays) {
			err = errors.Join(err, g.rest())
			continue
		}
		fact, stepErr := m.nextGameFact(g, plays)
		if stepErr == nil && !proto.Equal(fact, g.fact) {
			if stepErr = m.publish(roundFact(fact, time.Time{})); stepErr == nil {
				g.fact = fact
			}
		}
		if err = errors.Join(err, stepErr); stepErr != nil || fact.Final == nil {
			continue
		}
		last := fact.Legs[len(fact.Legs)-1].Play
		offAir := slices.ContainsFunc(plays, func(r *hostRound) bool { return bytes.Equal(r.id[:], last) && r.fact.End != nil })
		if offAir && g.referee.Length() == fact.Final.Length && (fact.End == nil || g.archived != playsState(plays)) {
			due = append(due, g)
		}
	}
	return due, err
}

// playsState changes when a game's archive should be written again.
func playsState(plays []*hostRound) (state string) {
	for _, r := range plays {
		if r.fact != nil {
			state += fmt.Sprint(r.fact.End != nil, r.fact.End.GetHeld())
		}
	}
	return state
}

// rest puts the referee away.
func (g *game) rest() error {
	if g.referee == nil {
		return nil
	}
	g.referee = nil
	return errors.Join(g.spool.Close(), os.Remove(g.spool.Name()))
}

func (m *Match) nextGameFact(g *game, plays []*hostRound) (*pb.RoundFact, error) {
	fact := proto.CloneOf(g.fact)
	if fact == nil {
		first := plays[0]
		fact = &pb.RoundFact{Number: g.number, AirsUnixMs: first.fact.AirsUnixMs, Legs: encodeLegs(agree.FirstLeg(first.id))}
	}
	if err := m.convene(g, decodeLegs(fact.Legs)); err != nil {
		return nil, err
	}
	now, before := m.host.cfg.Machine.Uptime(), g.referee.Length()
	final, err := g.referee.Step(now-g.movedAt > m.terms.grace)
	if err != nil {
		return nil, err
	}
	if g.referee.Length() != before {
		g.movedAt = now
	}
	// A leg may lead to a play whose own first block has not passed the gate.
	for _, leg := range g.referee.Legs[len(fact.Legs):] {
		for _, r := range m.playsOf(g) {
			if r.id == leg.Play && r.fact == nil {
				if err := m.list(r, r.opening()); err != nil {
					return nil, err
				}
			}
		}
		m.logger.Info("Spectators are switched to another seat.", "round", g.number, "seat", m.seatOf(leg.Play), "byte", leg.Offset)
		m.happened("switched", m.seatOf(leg.Play), g.number, "Round %d follows %s from byte %d.", g.number, m.seatOf(leg.Play), leg.Offset)
	}
	fact.Legs = encodeLegs(g.referee.Legs...)
	for _, c := range g.referee.Copies {
		known := slices.ContainsFunc(fact.Diverged, func(d *pb.Divergence) bool { return bytes.Equal(d.Play, c.Play[:]) })
		if c.Diverged && !known && c.Source.Due(c.Block) {
			d := &pb.Divergence{Play: c.Play[:], Offset: c.At, Block: c.Block, Tie: c.Tie}
			fact.Diverged = append(fact.Diverged, d)
			m.logger.Warn("A seat's copy of the game has diverged.", "round", g.number, "seat", m.seatOf(c.Play), "where", describeDivergence(d))
			m.happened("diverged", m.seatOf(c.Play), g.number, "The copy of %s diverged %s.", m.seatOf(c.Play), describeDivergence(d))
		}
	}
	// An end stands until the body has grown: that a seat is back is not news yet.
	old := fact.Final
	if old != nil && (g.referee.Length() > old.Length || final != nil && final.Whole && !old.Whole) {
		fact.Final, fact.End = nil, nil
	}
	if final != nil {
		if g.problem = final.Problem; fact.Final == nil {
			fact.Final = &pb.Final{Length: final.Length, Whole: final.Whole}
		}
	}
	return fact, nil
}

// convene makes sure that the game has a referee, with every play before it.
func (m *Match) convene(g *game, legs []agree.Leg) (err error) {
	if g.referee == nil {
		path := filepath.Join(m.dir, "plays", fmt.Sprint("body-", g.number))
		if g.spool, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600); err != nil {
			return err
		}
		g.referee, g.movedAt = agree.NewReferee(g.spool, legs), m.host.cfg.Machine.Uptime()
	}
	for _, r := range m.playsOf(g) {
		if slices.ContainsFunc(g.referee.Copies, func(c *agree.Copy) bool { return c.Play == r.id }) || m.load(r) != nil {
			continue // one that cannot be read has no vote until its player sends it again
		}
		source, err := newWitness(r.copy)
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

func (m *Match) seatOf(play [32]byte) string {
	return m.rounds[slices.IndexFunc(m.rounds, func(r *hostRound) bool { return r.id == play })].seat
}

// finishGame writes a game's archive and tells spectators how the round ended.
func (m *Match) finishGame(g *game) bool {
	m.mu.Lock()
	fact, plays := proto.CloneOf(g.fact), slices.DeleteFunc(m.playsOf(g), func(r *hostRound) bool { return r.fact == nil })
	state, digest := playsState(plays), g.referee.Digest()
	fact.Final.Digest, fact.Final.Problem = digest[:], g.problem
	var copies []*hostCopy
	for _, r := range plays {
		if r.copy != nil {
			copies = append(copies, r.copy)
		}
	}
	m.mu.Unlock()
	path := filepath.Join(m.dir, "archive", fmt.Sprintf("%s-%d.dcast", gameFile, g.number))
	problem, _, err := m.archive(path, &pb.Manifest{Round: g.number, Game: fact}, copies...)

	m.mu.Lock()
	defer m.mu.Unlock()
	if fact.End = (&pb.RoundEnd{Problem: problem}); err == nil && !proto.Equal(fact, g.fact) {
		if err = m.publish(roundFact(fact, time.Time{})); err == nil {
			m.logEnd(problem, "round", g.number, "archive", path)
		}
	}
	if err == nil {
		g.fact, g.archived = fact, state
		m.stirred.raise()
	}
	return m.report(err)
}

func (m *Match) gameStatus(g *game) Round {
	round := Round{Number: int(g.number), State: Countdown}
	if g.fact != nil {
		round = describeRound(g.fact)
	}
	for _, r := range m.playsOf(g) {
		own := r.status()
		play := RoundPlay{Seat: r.seat, Recording: own.Recording, Diverged: divergenceOf(g.fact, r.id)}
		if legs := g.fact.GetLegs(); len(legs) > 0 && bytes.Equal(legs[len(legs)-1].Play, r.id[:]) {
			play.Followed, round.Recording = true, own.Recording
			if own.State == Countdown && len(legs) == 1 {
				round.State = Countdown
			}
		}
		round.Plays = append(round.Plays, play)
	}
	return round
}
