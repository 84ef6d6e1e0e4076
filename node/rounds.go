package node

import (
	"bytes"
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file moves the host's rounds through their life: numbered, announced, taken
// off the air, and put away.

const (
	// orderWait is how long a play waits for its number when the one that its player
	// recorded before it has not called yet.
	orderWait = 6 * time.Second
	// idleTime is how long a finished play stays open after it was last asked for.
	idleTime = 2 * time.Minute
)

// A hostPlay is what the host always knows of a play. The match's lock guards it.
type hostPlay struct {
	id   [32]byte
	seat string
	// seedHash lets a caller be checked without opening the play.
	seedHash [32]byte
	gameID   []byte
	number   uint32        // 0 until it is numbered
	fact     *pb.RoundFact // nil until spectators are told of it; never changed in place
	// withdrawn is a play that was marked cut short before its ticket was withdrawn. Its
	// player may still be feeding spectators, who have yet to be told.
	withdrawn bool
	cast      *pb.RoundFact // the same for casters, while any are there
	copy      *hostCopy     // nil while the play is put away
}

func (m *Match) playDir(id [32]byte) string {
	return filepath.Join(m.dir, "plays", hex.EncodeToString(id[:]))
}

func (m *Match) restoreRounds(state *pb.MatchState) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readLog()
	listed := m.programme
	for _, e := range state.Plays {
		r := &hostPlay{id: [32]byte(e.Id), seat: e.Seat, seedHash: [32]byte(e.SeedHash), gameID: e.GameId, number: e.Round}
		if l, ok := listed.find(r.seat, int(r.number)); ok {
			r.fact = l.RoundFact
		}
		for _, l := range listed.playsOf(int(r.number)) {
			if l.playID() == r.id {
				r.fact = l.RoundFact
			}
		}
		if m.terms.sameGame && r.number != 0 {
			round, _ := listed.find("", int(r.number))
			m.game(r.number).fact = round.RoundFact
		}
		m.plays = append(m.plays, r)
		if r.fact.GetEnd() != nil {
			m.checkTicket(r)
			continue
		}
		if err := m.load(r); err != nil {
			m.logger.Warn("A play cannot be read; its player can send it again.", "seat", r.seat, "round", r.number, "error", err)
			continue
		}
		r.copy.record("restart", blocks.Set{}, 0)
	}
	for _, g := range m.games {
		if g.fact.GetEnd() != nil {
			g.archived = g.state(m.playsOf(g))
		}
	}
	for _, fact := range state.CastGames {
		if n := int(fact.Number); n >= 1 && n <= len(m.games) && len(fact.Legs) > 0 {
			m.cast.games[n-1].fact = fact
		}
	}
	return m.listSeats()
}

// load opens a round's play. The caller holds m.mu.
func (m *Match) load(r *hostPlay) error {
	if r.copy != nil {
		return nil
	}
	stored, err := openStoredPlay(m.playDir(r.id))
	if err != nil {
		return err
	}
	if r.copy, err = m.newCopy(stored, r.fact); err != nil {
		return errors.Join(err, stored.store.Close())
	}
	return nil
}

func (r *hostPlay) unload() error {
	if r.copy == nil {
		return nil
	}
	c := r.copy
	r.copy = nil
	return c.close()
}

// loadForSpectator opens a finished play that a spectator asks for.
func (m *Match) loadForSpectator(channel string, play [8]byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	i := slices.IndexFunc(m.plays, func(r *hostPlay) bool {
		return r.fact != nil && m.terms.channel(r.seat) == channel && bytes.HasPrefix(r.id[:], play[:])
	})
	if i >= 0 {
		m.loadIdle(m.plays[i])
	}
}

// loadIdle opens a finished play, if there is room. The caller holds m.mu.
func (m *Match) loadIdle(r *hostPlay) {
	if m.idlePlays() < maxIdlePlays && m.crew.ctx.Err() == nil {
		_ = m.load(r) // spectators who hold it can still serve it
	}
}

func (m *Match) idlePlays() int {
	count := 0
	for _, r := range m.plays {
		if r.copy != nil && r.fact.GetEnd() != nil {
			count++
		}
	}
	return count
}

// tend runs until ctx ends. Nothing that it does is on a key's way out.
func (m *Match) tend(ctx context.Context) {
	for {
		stirred := m.stirred.next()
		due, ok := m.advance()
		for _, r := range due {
			ok = m.finish(r) && ok
		}
		if m.terms.sameGame {
			ok = m.tendGames() && ok
		}
		if ok = m.tendNews() && ok; !ok {
			stirred = nil // leave a failing disk alone for a while
		}
		if !pause(ctx, time.Second, stirred) {
			return
		}
	}
}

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

// advance takes every quick step that is due, and returns the rounds to finish.
func (m *Match) advance() (due []*hostPlay, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dropAbsentRelays()
	if err := m.number(); err != nil {
		return nil, m.report(err)
	}
	ok = true
	keep := idleTime
	if m.idlePlays() >= maxIdlePlays {
		keep = keepEvery
	}
	for _, r := range m.plays {
		if r.withdrawn && r.fact.End != nil {
			fact := proto.CloneOf(r.fact)
			fact.End.Withdrawn = true
			r.withdrawn = !m.report(m.list(r, fact))
		}
		if r.copy == nil || r.number == 0 {
			continue
		}
		r.copy.endLostPause()
		// A pause in a round that is yet to come says that this one has ended.
		r.copy.feed.Hold(r.copy.isPaused() && r.fact != nil && !m.behind(r))
		if fact := m.nextFact(r); fact != nil && !m.report(m.list(r, fact)) {
			ok = false
			continue
		}
		switch {
		case r.fact == nil:
		case r.fact.End == nil && r.copy.over():
			due = append(due, r)
		case m.terms.sameGame && (m.game(r.number).referee != nil || m.cast.games[r.number-1].referee != nil):
		case r.fact.End != nil && r.copy.unusedFor(keep, held(r.fact.End)):
			_ = r.unload() // all of it was synced when it finished
		}
	}
	return due, ok
}

// number gives rounds their numbers, in order of start as far as that is known.
func (m *Match) number() error {
	for _, r := range m.plays {
		if r.number != 0 || r.copy == nil {
			continue
		}
		var highest uint32
		waiting := r.copy.play.After != [32]byte{} && r.copy.uptime()-r.copy.loadedAt < orderWait
		for _, other := range m.plays {
			if m.terms.channel(other.seat) == m.terms.channel(r.seat) {
				highest = max(highest, other.number)
				waiting = waiting && (other.id != r.copy.play.After || other.number == 0)
			}
		}
		// Which plays overlap is told by their ages, which come with the first report.
		if waiting || m.terms.sameGame && !r.copy.wasHeard() && r.copy.uptime()-r.copy.loadedAt < orderWait {
			continue
		}
		var shared uint32
		if m.terms.sameGame {
			shared = m.gameOf(r)
		}
		r.number = cmp.Or(shared, highest+1)
		if err := m.save(m.log); err != nil {
			r.number = 0
			return err
		}
		if m.terms.sameGame {
			m.game(r.number)
		}
		m.logger.Info("A round has begun.", "seat", r.seat, "round", r.number)
		m.happened("recording", r.seat, r.number, "%s has begun to record round %d.", r.seat, r.number)
		r.copy.listed(r.number, false)
		return m.number() // one that came earlier may have waited for this one
	}
	return nil
}

// behind reports whether an earlier round of the play's channel is not yet off the air.
func (m *Match) behind(r *hostPlay) bool {
	if m.terms.sameGame {
		return r.number > 1 && m.game(r.number-1).fact.GetEnd() == nil
	}
	return slices.ContainsFunc(m.plays, func(other *hostPlay) bool {
		return other.seat == r.seat && other.number != 0 && other.number < r.number && other.fact.GetEnd() == nil
	})
}

// nextFact returns what spectators should now be told of a round, or nil.
func (m *Match) nextFact(r *hostPlay) *pb.RoundFact {
	c := r.copy
	_, spread, _ := c.progress()
	if r.fact == nil {
		// That a round has begun says that the one before it is over, so unless that
		// is off the air, the news waits at the gate like a block.
		behind := m.behind(r) || m.terms.sameGame && m.startedLate(r)
		if behind && spread == 0 && c.uptime()-c.loadedAt < m.terms.delay {
			return nil
		}
		return r.opening()
	}
	fact := proto.CloneOf(r.fact)
	fact.Conflict = max(fact.Conflict, c.conflicting())
	// "Cut short" is provisional: it is withdrawn when more blocks pass the gate.
	if fact.End != nil && !c.store.Have().Intersect(blocks.Span(1, spread)).Minus(held(fact.End)).Empty() {
		fact.End = nil
	}
	if proto.Equal(fact, r.fact) {
		return nil
	}
	return fact
}

// opening returns the first fact of a round.
func (r *hostPlay) opening() *pb.RoundFact {
	fact := &pb.RoundFact{Seat: r.seat, Number: r.number, Opening: r.copy.play.Bytes(), AirsUnixMs: r.copy.airs().UnixMilli()}
	if r.copy.terms.sameGame {
		fact.Play = r.id[:]
	}
	return fact
}

func (m *Match) list(r *hostPlay, fact *pb.RoundFact) error {
	var produced time.Time
	if r.fact == nil {
		produced = r.copy.play.Started
	}
	if err := m.publish(roundFact(fact, produced)); err != nil {
		return err
	}
	if r.fact = fact; r.copy != nil {
		r.copy.listed(r.number, true)
	}
	return nil
}

// finish writes a round's archive and tells spectators how the round ended. Only
// tend puts a play away, so the copy can be used without the lock.
func (m *Match) finish(r *hostPlay) bool {
	m.mu.Lock()
	c, fact := r.copy, proto.CloneOf(r.fact)
	name := fmt.Sprintf("%s-%d", names.File(r.seat), r.number)
	earlier := slices.DeleteFunc(slices.Clone(m.plays[:slices.Index(m.plays, r)]), func(o *hostPlay) bool { return o.seat != r.seat || o.number != r.number })
	if len(earlier) > 0 { // a seat can record one game more than once
		name += fmt.Sprint(".", len(earlier)+1)
	}
	m.mu.Unlock()
	if !c.recording().Confirmed {
		c.record("cut", blocks.Set{}, 0)
	}
	path := filepath.Join(m.dir, "archive", name+".dcast")
	problem, have, err := m.archive(path, &pb.Manifest{Round: fact.Number}, c)

	m.mu.Lock()
	defer m.mu.Unlock()
	if err == nil {
		fact.End = &pb.RoundEnd{Held: have[0].Pack(), Problem: problem, Withdrawn: c.withdrawn.Load()}
		err = m.list(r, fact)
	}
	if !m.report(err) {
		return false
	}
	if !m.terms.sameGame {
		m.logEnd(problem, "seat", r.seat, "round", r.number, "archive", path)
	}
	m.stirred.raise()
	return true
}

func (m *Match) logEnd(problem string, attrs ...any) {
	if problem == "" {
		m.logger.Info("A round is off the air, and its archive is whole.", attrs...)
	} else {
		m.logger.Warn("A round is off the air, and incomplete.", append(attrs, "problem", problem)...)
	}
}

func (r *hostPlay) status() Round {
	round := Round{Seat: r.seat, Number: int(r.number), State: Countdown}
	if r.fact != nil {
		round = describeRound(r.fact)
	}
	if r.copy != nil {
		round.Recording = r.copy.recording()
		if r.fact.GetEnd() != nil {
			round.Recording.RepairSeconds = nil
		}
		if r.fact == nil {
			round.Airs = r.copy.airs()
		}
		if round.State == OnAir && round.Recording.Released == 0 {
			round.State = Countdown
		}
	}
	return round
}
