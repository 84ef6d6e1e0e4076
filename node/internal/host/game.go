package host

import (
	"fmt"
	"os"
	"time"

	"github.com/delaycast/delaycast/node/internal/agree"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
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

// whole reports whether the game's audience has been told that it ends, and where. Nothing
// changes that.
func (g *game) whole() bool { return g.fact.GetFinal().GetWhole() }

func (m *Match) playsOf(g *game) []*hostPlay { return m.playsAt("", g.number) }

func (m *Match) game(number uint32) *game {
	for uint32(len(m.games)) < number {
		m.games = append(m.games, &game{number: uint32(len(m.games)) + 1})
		m.cast.games = append(m.cast.games, &game{number: uint32(len(m.games)), early: true})
	}
	return m.games[number-1]
}

// overlaps reports whether two plays were being recorded at one time, as far as
// their ages tell.
func (c *hostCopy) overlaps(other *hostCopy) bool {
	span := func(c *hostCopy) (began, ended time.Duration) { // how long ago
		known, _, _ := c.Progress()
		began = c.Uptime() - c.loadedAt
		if first, err := c.Store.Get(c.Store.Have().Max()); err == nil {
			began = max(began, c.Age(first.Number).Age+first.Time)
		} else if known > 0 {
			began = max(began, c.Age(known).Age+time.Duration(known)*c.Terms.Interval)
		}
		if !c.connectedAs(true) {
			ended = c.Age(known).Age
		}
		return began, ended
	}
	began, ended := span(c)
	otherBegan, otherEnded := span(other)
	slack := c.Terms.Interval + time.Second
	return ended <= otherBegan+slack && otherEnded <= began+slack
}

// startedLate reports whether a play joined its round so late that this is news of the game.
func (m *Match) startedLate(r *hostPlay) bool {
	first := m.playsOf(m.game(r.number))[0]
	return first.copy == nil || r.copy.loadedAt-first.copy.loadedAt > startTogether
}

// state changes when a game's archive should be written again.
func (g *game) state(plays []*hostPlay) (state string) {
	for _, r := range plays {
		if fact := g.told(r); fact != nil {
			state += fmt.Sprint(fact.End != nil, programme.Aired(fact.End))
		}
	}
	return state
}
