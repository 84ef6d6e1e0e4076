package node

import (
	"github.com/delaycast/delaycast/node/internal/host"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Tournament is an event on a [Host]: players, casters, default settings and a chat, for all the
// matches that name it in [Settings.Tournament]. Each person has one ticket for all of them.
// Its seats are its players. Its methods are safe for concurrent use.
type Tournament struct{ hosted }

// OpenTournament is [Host.OpenMatch] for a tournament, which may start without players.
func (h *Host) OpenTournament(name string, s Settings) (*Tournament, error) {
	return h.wrapTournament(h.host.OpenTournament(name, ticket.Settings(s)))
}

// Tournament returns the tournament of that name, in any letter case.
func (h *Host) Tournament(name string) (*Tournament, error) {
	return h.wrapTournament(h.host.Tournament(name))
}

// Tournaments returns the host's tournaments.
func (h *Host) Tournaments() []*Tournament { return each(h.host.Tournaments(), h.tournamentFace) }

// CloseTournament closes all its matches, and allows no more.
func (h *Host) CloseTournament(name string) error { return h.close(h.host.Tournament(name)) }

// DeleteTournament deletes it with all its matches, as [Host.DeleteMatch] does.
func (h *Host) DeleteTournament(name string) error { return h.delete(h.host.Tournament(name)) }

func (h *Host) wrapTournament(t *host.Match, err error) (*Tournament, error) {
	if err != nil {
		return nil, err
	}
	return h.tournamentFace(t), nil
}

func (h *Host) tournamentFace(t *host.Match) *Tournament {
	face, _ := h.faces.LoadOrStore(t, &Tournament{hosted{h, t}})
	return face.(*Tournament)
}

// Matches returns the tournament's, oldest first.
func (t *Tournament) Matches() []*Match { return each(t.match.Matches(), t.host.face) }

// Tournament returns the one that the match is of, or nil.
func (m *Match) Tournament() *Tournament {
	if t := m.match.Tournament(); t != nil {
		return m.host.tournamentFace(t)
	}
	return nil
}
