package host

import (
	"bytes"
	"encoding/hex"
	"errors"
	"path/filepath"
	"slices"
	"time"

	"github.com/delaycast/delaycast/blocks"
	"github.com/delaycast/delaycast/node/internal/holder"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/programme"
)

// This file is the host's list of plays, and which of them are open.

// A hostPlay is what the host always knows of a play. The match's lock guards it.
type hostPlay struct {
	id   [32]byte
	seat string
	// seedHash lets a caller be checked without opening the play. It is zero if the host
	// has only been told of the play.
	seedHash [32]byte
	gameID   []byte
	number   uint32        // 0 until it is numbered
	fact     *pb.RoundFact // nil until spectators are told of it; never changed in place
	// withdrawn is a play that was marked cut short before its ticket was withdrawn. Its
	// player may still be feeding spectators, who have yet to be told.
	withdrawn bool
	cast      *pb.RoundFact // the same for casters, while any are there
	copy      *hostCopy     // nil while the play is put away
	knownAt   time.Duration // the uptime when this entry was made
	// asked is a finished play that somebody waits for, until there is room to open it.
	asked bool
	// takenUp is a play whose number was given before the host was restored.
	takenUp bool
	// mustJoin is a play that began too late to start a round.
	mustJoin bool

	// In a same-game match, joining is set until the play has a round, and start once
	// the first bytes of its body are known.
	joining *joining
	start   []byte
}

// playOf returns nil for a play that the host does not know.
func (m *Match) playOf(id [32]byte) *hostPlay {
	if i := slices.IndexFunc(m.plays, func(r *hostPlay) bool { return r.id == id }); i >= 0 {
		return m.plays[i]
	}
	return nil
}

// playsAt returns the plays of one round of a channel.
func (m *Match) playsAt(channel string, number uint32) []*hostPlay {
	var plays []*hostPlay
	for _, r := range m.plays {
		if r.number == number && m.terms.Channel(r.seat) == channel {
			plays = append(plays, r)
		}
	}
	return plays
}

// highest returns the last number that has been given in a channel.
func (m *Match) highest(channel string) (number uint32) {
	for _, r := range m.plays {
		if m.terms.Channel(r.seat) == channel {
			number = max(number, r.number)
		}
	}
	return number
}

func (m *Match) playDir(id [32]byte) string {
	return filepath.Join(m.dir, "plays", hex.EncodeToString(id[:]))
}

func (m *Match) restoreRounds(state *pb.MatchState) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.readLog()
	for _, e := range state.Plays {
		m.addPlay(&hostPlay{
			id: [32]byte(e.Id), seat: e.Seat, seedHash: [32]byte(e.SeedHash), gameID: e.GameId, number: e.Round, mustJoin: e.MustJoin, takenUp: e.TakenUp,
		})
	}
	m.adoptListed()
	for _, r := range m.plays {
		if r.copy != nil {
			r.copy.record("restart", blocks.Set{}, 0)
		}
	}
	for _, fact := range state.CastGames {
		if n := int(fact.Number); n >= 1 && n <= len(m.games) && len(fact.Legs) > 0 {
			m.cast.games[n-1].fact = fact
		}
	}
	m.report(m.takeUpArchives()) // or else the next start does
	return m.listSeats()
}

func (m *Match) addPlay(r *hostPlay) {
	r.knownAt, m.plays = m.host.cfg.Machine.Uptime(), append(m.plays, r)
	if m.terms.SameGame && r.number != 0 {
		m.game(r.number)
	}
}

// adoptListed brings the plays and the games in line with the log, and opens the plays
// that are not off the air. The caller holds m.mu.
func (m *Match) adoptListed() {
	byID, byRound := map[[32]byte]*hostPlay{}, map[roundKey]*hostPlay{}
	for _, r := range m.plays {
		if byID[r.id] = r; !m.terms.SameGame && r.number != 0 {
			byRound[roundKey{r.seat, int(r.number)}] = r
		}
	}
	all, _ := m.programme.Listings(0)
	for _, l := range all {
		r := byRound[roundKey{l.Seat, int(l.Number)}]
		if len(l.Play) > 0 {
			r = byID[l.PlayID()]
		}
		if r == nil {
			r = m.adoptPlay(l, byID)
		}
		if r != nil && (r.copy == nil || len(l.Opening) > 0) {
			r.number, r.fact, r.joining = l.Number, l.RoundFact, nil
		}
		if m.terms.SameGame && l.Seat == "" {
			m.game(l.Number).fact = l.RoundFact
		}
	}
	for _, r := range m.plays {
		switch {
		case r.copy != nil:
			r.copy.listed(r.number, r.fact != nil)
		// One that is listed as lost, and has a seed's hash, has been sent again since.
		case r.fact.GetEnd() != nil && (len(r.fact.Opening) > 0 || r.seedHash == [32]byte{}):
			m.checkTicket(r)
		default:
			if err := m.load(r); err != nil && r.seedHash != [32]byte{} {
				m.logger.Warn("A play cannot be read; its player can send it again.", "seat", r.seat, "round", r.number, "error", err)
			}
		}
	}
	for _, g := range m.games {
		if g.fact.GetEnd() != nil && g.archived == "" {
			g.archived = g.state(m.playsOf(g))
		}
	}
}

// adoptPlay returns the entry of a listed play that has no number here, making one if
// need be. It returns nil if the listing is not of one play.
func (m *Match) adoptPlay(l programme.Listing, byID map[[32]byte]*hostPlay) *hostPlay {
	play, err := blocks.ParsePlay(l.Opening)
	if err != nil {
		return nil
	}
	if byID[play.ID] == nil {
		byID[play.ID] = &hostPlay{id: play.ID, seat: l.Seat, gameID: play.GameID, number: l.Number, takenUp: true}
		m.addPlay(byID[play.ID])
	}
	return byID[play.ID]
}

// load opens a round's play, and mends it from its archive. The caller holds m.mu.
func (m *Match) load(r *hostPlay) error {
	if r.copy != nil {
		return nil
	}
	stored, err := holder.Open(m.playDir(r.id))
	if gone(err) {
		stored, err = m.rebuild(r)
	}
	if err != nil {
		return err
	}
	// After a restore, the archive can be newer than the state and the copy.
	if end := r.fact.GetEnd(); end == nil && r.number != 0 || !programme.Aired(end).Minus(stored.Store.Have()).Empty() {
		err = m.refill(r, stored.Store)
	}
	if r.fact != nil && len(r.fact.Opening) == 0 { // it was listed as lost
		r.fact, r.cast = nil, nil
	}
	if err == nil {
		r.copy, err = m.newCopy(stored, r.fact)
	}
	if err != nil {
		return errors.Join(err, stored.Store.Close())
	}
	r.copy.listed(r.number, r.fact != nil)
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
		return len(r.fact.GetOpening()) > 0 && m.terms.Channel(r.seat) == channel && bytes.HasPrefix(r.id[:], play[:])
	})
	if i >= 0 {
		m.loadIdle(m.plays[i])
	}
}

// loadIdle opens a finished play, at once if there is room. The caller holds m.mu.
func (m *Match) loadIdle(r *hostPlay) {
	if r.copy != nil || r.fact.GetEnd() == nil || m.tasks.Context().Err() != nil {
		return
	}
	if r.asked = m.idlePlays() >= lane.MaxIdlePlays; r.asked {
		return
	}
	err := m.load(r)
	if err == nil || gone(err) {
		err = m.checkCopy(r)
	}
	if err != nil {
		m.logger.Warn("A finished round cannot be opened just now.", "seat", r.seat, "round", r.number, "error", err)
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
