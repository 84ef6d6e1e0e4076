package host

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file moves the host's rounds through their life: it numbers and announces them,
// and says when each is to be taken off the air and put away.

const (
	// orderWait is how long a play waits for its number when the one that its player
	// recorded before it has not called yet.
	orderWait = 6 * time.Second
	// idleTime is how long a finished play stays open after it was last asked for.
	idleTime = 2 * time.Minute
	// crowdedIdleTime takes its place while maxIdlePlays are open.
	crowdedIdleTime = 3 * time.Second
)

// tend runs until ctx ends. Nothing that it does is on a key's way out.
func (m *Match) tend(ctx context.Context) {
	for {
		stirred := m.stirred.Next()
		due, ok := m.advance()
		for _, r := range due {
			ok = m.finish(r) && ok
		}
		if m.terms.SameGame {
			ok = m.tendGames() && ok
		}
		if ok = m.tendNews() && ok; !ok {
			stirred = nil // leave a failing disk alone for a while
		}
		if !task.Pause(ctx, time.Second, stirred) {
			return
		}
	}
}

// advance takes every quick step that is due, and returns the rounds to finish.
func (m *Match) advance() (due []*hostPlay, ok bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dropAbsentRelays()
	for _, step := range []func() error{m.takeUpBranch, m.number, m.listLost} {
		if err := step(); err != nil {
			return nil, m.report(err)
		}
	}
	m.sharePauses()
	ok = true
	for _, r := range m.plays {
		if err := m.advancePlay(r); err != nil {
			ok = m.report(err)
		} else if r.copy != nil && r.fact != nil && (r.fact.End == nil || m.lacksArchive(r)) && r.copy.over() {
			due = append(due, r)
		}
	}
	m.rotateIdle()
	return due, ok
}

// advancePlay keeps what spectators are told of a play up to date.
func (m *Match) advancePlay(r *hostPlay) error {
	if r.withdrawn && r.fact.GetEnd() != nil {
		fact := proto.CloneOf(r.fact)
		fact.End.Withdrawn = true
		if err := m.list(r, fact); err != nil {
			return err
		}
		r.withdrawn = false
	}
	if r.copy == nil && r.fact != nil && r.fact.End == nil {
		return m.giveUp(r)
	}
	if r.copy == nil || r.number == 0 {
		return nil
	}
	// A pause in a round that is yet to come says that this one has ended.
	r.copy.feed.Hold(r.copy.IsPaused() && r.fact != nil && !m.behind(r))
	if r.fact.GetEnd() != nil {
		if err := m.checkCopy(r); err != nil {
			return err
		}
	}
	fact := m.nextFact(r)
	if fact == nil {
		return nil
	}
	err := m.list(r, fact)
	m.report(err)
	return err
}

// rotateIdle puts away the finished plays that nobody needs, and opens those that have
// waited for room.
func (m *Match) rotateIdle() {
	keep, compared := idleTime, map[*hostPlay]bool{}
	if m.idlePlays() >= lane.MaxIdlePlays {
		keep = crowdedIdleTime
	}
	for _, r := range m.plays {
		for other := range r.joining.others() {
			compared[other] = true
		}
	}
	for _, r := range m.plays {
		if r.copy == nil || r.fact.GetEnd() == nil || compared[r] {
			continue
		}
		judged := m.terms.SameGame && (m.game(r.number).referee != nil || m.cast.games[r.number-1].referee != nil)
		if !judged && r.copy.unusedFor(keep, programme.Stored(r.fact.End)) {
			_ = r.unload() // all of it was synced when it finished
		}
	}
	room := lane.MaxIdlePlays - m.idlePlays()
	for _, r := range m.plays {
		if r.asked && room > 0 {
			r.asked, room = false, room-1
			m.loadIdle(r)
		}
	}
}

// number gives rounds their numbers, in order of start as far as that is known.
func (m *Match) number() error {
	for _, r := range m.plays {
		if r.number != 0 || r.copy == nil || m.waitsForNumber(r) {
			continue
		}
		var shared uint32
		if m.terms.SameGame {
			var decided bool
			if shared, decided = m.gameOf(r); !decided {
				continue
			}
			if shared == 0 && r.mustJoin {
				return errors.Join(m.drop(r), m.number())
			}
		}
		r.number = cmp.Or(shared, m.highest(m.terms.Channel(r.seat))+1)
		if err := m.save(m.log); err != nil {
			r.number = 0
			return err
		}
		if r.joining = nil; m.terms.SameGame {
			m.game(r.number)
		}
		m.logger.Info("A round has begun.", "seat", r.seat, "round", r.number)
		m.happened("recording", r.seat, r.number, "%s has begun to record round %d.", r.seat, r.number)
		r.copy.listed(r.number, false)
		return m.number() // one that came earlier may have waited for this one
	}
	return nil
}

// waitsForNumber reports whether the host may soon know better which number is next.
func (m *Match) waitsForNumber(r *hostPlay) bool {
	c := r.copy
	if !m.settled() && !c.urgent() {
		return true
	}
	if c.Uptime()-c.loadedAt >= orderWait {
		return false
	}
	// Which plays overlap is told by their ages, which come with the first report.
	before := m.playOf(c.Play.After)
	return c.Play.After != [32]byte{} && (before == nil || before.number == 0) || m.terms.SameGame && !c.wasHeard()
}

// drop forgets a play that was let into a closed match, and is not one of its games.
func (m *Match) drop(r *hostPlay) error {
	r.copy.dropped.Store(true)
	m.plays = slices.DeleteFunc(slices.Clone(m.plays), func(other *hostPlay) bool { return other == r })
	return errors.Join(r.unload(), m.save(m.log), os.RemoveAll(m.playDir(r.id)))
}

// behind reports whether an earlier round of the play's channel is not yet off the air.
func (m *Match) behind(r *hostPlay) bool {
	if m.terms.SameGame {
		return r.number > 1 && m.game(r.number-1).fact.GetEnd() == nil
	}
	return slices.ContainsFunc(m.plays, func(other *hostPlay) bool {
		return other.seat == r.seat && other.number != 0 && other.number < r.number && other.fact.GetEnd() == nil
	})
}

// nextFact returns what spectators should now be told of a round, or nil.
func (m *Match) nextFact(r *hostPlay) *pb.RoundFact {
	c := r.copy
	_, spread, _ := c.Progress()
	if r.fact == nil {
		// That a round has begun says that the one before it is over, so unless that
		// is off the air, the news waits at the gate like a block.
		_, newcomer := m.newcomers[r.seat]
		behind := newcomer || m.behind(r) || m.terms.SameGame && m.startedLate(r)
		if behind && spread == 0 && c.Uptime()-c.loadedAt < m.terms.Delay {
			return nil
		}
		return r.opening()
	}
	fact := proto.CloneOf(r.fact)
	fact.Conflict = max(fact.Conflict, c.conflicting())
	// "Cut short" is provisional: it is withdrawn when more blocks pass the gate.
	if fact.End != nil && !c.Store.Have().Intersect(blocks.Span(1, spread)).Minus(programme.Stored(fact.End)).Empty() {
		fact.End = nil
	}
	if proto.Equal(fact, r.fact) {
		return nil
	}
	return fact
}

// opening returns the first fact of a round.
func (r *hostPlay) opening() *pb.RoundFact {
	fact := &pb.RoundFact{Seat: r.seat, Number: r.number, Opening: r.copy.Play.Bytes(), AirsUnixMs: r.copy.airs().UnixMilli()}
	if r.copy.Terms.SameGame {
		fact.Play = r.id[:]
	}
	return fact
}

func (m *Match) list(r *hostPlay, fact *pb.RoundFact) error {
	f := programme.RoundFact(fact)
	if r.fact == nil {
		f.Produced = r.copy.Play.Started
	}
	if err := m.publish(f); err != nil {
		return err
	}
	if r.fact = fact; r.copy != nil {
		r.copy.listed(r.number, true)
	}
	return nil
}
