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
	// early marks the round's twin for casters, which is judged on their delay. Its
	// facts are kept out of the log.
	early bool
	fact  *pb.RoundFact // nil until spectators are told of it; never changed in place

	// These are set while any of the game's plays can still change.
	referee *agree.Referee
	spool   *os.File
	movedAt time.Duration // when the agreed body last grew
	problem string        // why the last seat stopped, if it said

	archived string // the state of the plays when the archive was written
}

// told returns what the game's audience has been told of one of its plays.
func (g *game) told(r *hostPlay) *pb.RoundFact {
	if g.early {
		return r.cast
	}
	return r.fact
}

func (m *Match) playsOf(g *game) []*hostPlay {
	return slices.DeleteFunc(slices.Clone(m.plays), func(r *hostPlay) bool { return r.number != g.number })
}

func (m *Match) game(number uint32) *game {
	for uint32(len(m.games)) < number {
		m.games = append(m.games, &game{number: uint32(len(m.games)) + 1})
		m.cast.games = append(m.cast.games, &game{number: uint32(len(m.games)), early: true})
	}
	return m.games[number-1]
}

// gameOf returns the round that a new play belongs to, or 0 if it starts one.
func (m *Match) gameOf(r *hostPlay) uint32 {
	for _, other := range slices.Backward(m.plays) {
		switch {
		case other.number == 0 || !bytes.Equal(other.gameID, r.gameID):
		case len(r.gameID) > 0:
			return other.number
		case other.copy != nil && other.copy.overlaps(r.copy) && !slices.ContainsFunc(m.plays, func(own *hostPlay) bool {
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

// startedLate reports whether a play joined its round so late that this is news of the game.
func (m *Match) startedLate(r *hostPlay) bool {
	first := m.playsOf(m.game(r.number))[0]
	return first.copy == nil || r.copy.loadedAt-first.copy.loadedAt > startTogether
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
		if len(plays) == 0 || settled && g.fact.GetEnd() != nil && g.archived == g.state(plays) {
			err = errors.Join(err, g.rest())
			continue
		}
		fact, stepErr := m.nextGameFact(g, plays)
		if stepErr == nil && !proto.Equal(fact, g.fact) {
			stepErr = m.tellGame(g, fact)
		}
		if err = errors.Join(err, stepErr); stepErr != nil || fact.Final == nil {
			continue
		}
		last := fact.Legs[len(fact.Legs)-1].Play
		offAir := slices.ContainsFunc(plays, func(r *hostPlay) bool { return bytes.Equal(r.id[:], last) && g.told(r).End != nil })
		if offAir && g.referee.Length() == fact.Final.Length && (fact.End == nil || g.archived != g.state(plays)) {
			due = append(due, g)
		}
	}
	return due, err
}

// tellGame makes a fact the game's, once it is on the disk.
func (m *Match) tellGame(g *game, fact *pb.RoundFact) (err error) {
	old := g.fact
	if g.fact = fact; g.early {
		m.cast.facts = nil
		err = m.save(m.log)
	} else {
		err = m.publish(roundFact(fact, time.Time{}))
	}
	if err != nil {
		g.fact = old
	}
	return err
}

// state changes when a game's archive should be written again.
func (g *game) state(plays []*hostPlay) (state string) {
	for _, r := range plays {
		if fact := g.told(r); fact != nil {
			state += fmt.Sprint(fact.End != nil, fact.End.GetHeld())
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

func (m *Match) nextGameFact(g *game, plays []*hostPlay) (*pb.RoundFact, error) {
	fact := proto.CloneOf(g.fact)
	if fact == nil {
		first := plays[0]
		fact = &pb.RoundFact{Number: g.number, AirsUnixMs: g.told(first).AirsUnixMs, Legs: encodeLegs(agree.FirstLeg(first.id))}
		if public := m.game(g.number).fact; public != nil {
			fact.Legs = public.Legs
		}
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
	fact.Legs = encodeLegs(g.referee.Legs...)
	for _, c := range g.referee.Copies {
		known := slices.ContainsFunc(fact.Diverged, func(d *pb.Divergence) bool { return bytes.Equal(d.Play, c.Play[:]) })
		if c.Diverged && !known && c.Source.Due(c.Block) {
			d := &pb.Divergence{Play: c.Play[:], Offset: c.At, Block: c.Block, Tie: c.Tie}
			if fact.Diverged = append(fact.Diverged, d); g.early {
				continue
			}
			seat := m.playOf(c.Play).seat
			m.logger.Warn("A seat's copy of the game has diverged.", "round", g.number, "seat", seat, "where", describeDivergence(d))
			m.happened("diverged", seat, g.number, "The copy of %s diverged %s.", seat, describeDivergence(d))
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
		if g.early {
			path += "-cast"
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

// playOf returns nil for a play that the host does not know.
func (m *Match) playOf(id [32]byte) *hostPlay {
	if i := slices.IndexFunc(m.plays, func(r *hostPlay) bool { return r.id == id }); i >= 0 {
		return m.plays[i]
	}
	return nil
}

// finishGame writes a game's archive and tells spectators how the round ended.
func (m *Match) finishGame(g *game) bool {
	m.mu.Lock()
	fact, plays := proto.CloneOf(g.fact), slices.DeleteFunc(m.playsOf(g), func(r *hostPlay) bool { return r.fact == nil })
	state, digest := g.state(plays), g.referee.Digest()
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
	// A gap reaches spectators only in the followed copy, and only if no other can take over.
	covered := slices.ContainsFunc(round.Plays, func(p RoundPlay) bool {
		return p.Diverged == "" && p.Recording != nil && !p.Recording.Ended && p.Recording.Connected && p.Recording.Missing == ""
	})
	for _, p := range round.Plays {
		if p.Recording != nil && (covered || !p.Followed) {
			p.Recording.RepairSeconds = nil
		}
	}
	return round
}
