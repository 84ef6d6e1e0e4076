package node

import (
	"bytes"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// This file is the host's list of plays, and which of them are open.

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

// playOf returns nil for a play that the host does not know.
func (m *Match) playOf(id [32]byte) *hostPlay {
	if i := slices.IndexFunc(m.plays, func(r *hostPlay) bool { return r.id == id }); i >= 0 {
		return m.plays[i]
	}
	return nil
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
