package host

import (
	"cmp"
	"fmt"
	"path/filepath"
	"sync"

	"google.golang.org/protobuf/proto"

	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/host/tournament"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A tournament is a Match without rounds. This file joins it to its matches.

// A draw is a tournament's matches.
type draw struct {
	matches *register
	changed task.Signal

	mu    sync.Mutex
	heads tournament.Draw
}

// Tournament returns the one that the match is of, or nil.
func (m *Match) Tournament() *Match { return m.tournament }

// Matches returns a tournament's, oldest first, in a list that must not be changed.
func (m *Match) Matches() []*Match {
	if m.draw == nil {
		return nil
	}
	return m.draw.matches.all()
}

// event returns whoever has the match's tickets and chat: its tournament, or itself.
func (m *Match) event() *Match { return cmp.Or(m.tournament, m) }

// redraw follows each change of a match that bears on where plays go.
func (m *Match) redraw() {
	d := m.event().draw
	if d == nil {
		return
	}
	defer d.changed.Raise()
	d.mu.Lock()
	defer d.mu.Unlock()
	d.heads = nil
	for _, match := range d.matches.all() {
		d.heads = append(d.heads, match.store.Head())
	}
}

func (d *draw) now() tournament.Draw {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.heads
}

func (d *draw) Tell(seat string, told *pb.HostPresence) { d.now().Outlook(seat, told) }

func (d *draw) Rings(c *task.Chore) (stop func()) { return d.changed.Rings(c) }

func (h *Host) tournamentOf(terms ticket.Terms) (*Match, error) {
	if t := h.tournaments.find(terms.Tournament); t != nil && t.terms.ID == terms.TournamentID {
		return t, nil
	}
	return nil, fmt.Errorf("the match %q needs its tournament %q, which is missing: restore that from a backup", terms.Name, terms.Tournament)
}

// newMatch returns the head of a tournament's new match.
func (m *Match) newMatch(name string, s ticket.Settings) (*pb.MatchState, error) {
	switch {
	case m.Closed():
		return nil, fault.Invalid("the tournament %q is closed: create a new one", m.Name())
	case len(m.Matches()) >= ticket.MaxMatches:
		return nil, fault.Invalid("the tournament has %d matches, which is the limit: delete some, or create a new one", ticket.MaxMatches)
	case s.Public && !m.Public():
		return nil, m.errPublicAlone()
	}
	terms, err := m.terms.NewMatch(name, s)
	if err != nil {
		return nil, err
	}
	head := &pb.MatchState{Terms: terms.Encode(), Secret: m.store.Head().Secret, Awaits: m.host.unaired(everywhere)}
	head.Seats, err = roster.FirstSeats(m.store.Head(), s)
	return head, err
}

func (m *Match) errPublicAlone() error {
	return fault.Invalid("a match has its tournament's ticket, so it is public only with that: publish the tournament %q", m.Name())
}

// passOnSeats has those of a tournament's matches that are awake follow it. The others do when they wake.
func (m *Match) passOnSeats() (err error) {
	for _, match := range m.Matches() {
		if s := match.running(); s != nil {
			err = cmp.Or(err, s.seats.Follow(), match.writeTickets(m.host.node.Addrs()))
		}
	}
	m.redraw()
	return err
}

// listInTournament is a step of a tournament's match.
func (s *session) listInTournament() error {
	if listed, _ := s.event.Programme.Pairing(s.Terms.ID); !s.handle.Closed() && (listed.Over() && !listed.Match.Deleted || s.event.handle.Closed()) {
		defer s.handle.redraw()
		return s.seats.CloseAsOf(listed.GetMatch().GetClosedUnixMs()) // the host had stopped halfway, or has been restored
	}
	if err := s.seats.Follow(); err != nil {
		return err
	}
	if name := s.handle.host.stocking.Load(); name != nil && *name == s.Terms.Name {
		return nil // whoever joined it now would find no assets, and not look again
	}
	forCasters, err := tournament.List(s.event.Match, s.Match)
	if forCasters.Key != "" {
		s.event.casters.Foretell(forCasters)
	}
	return err
}

func (s *session) isListedAsOver() bool {
	listed, _ := s.event.Programme.Pairing(s.Terms.ID)
	return listed.Over() && proto.Equal(listed.Billing, s.Programme.Billing())
}

func (m *Match) unlist() error {
	m.tournament.draw.matches.remove(m)
	m.redraw()
	return m.tournament.use(func(t *session) error {
		fact, err := tournament.Unlist(t.Match, m.store.Head())
		t.casters.Foretell(fact)
		return err
	})
}

// recoverMatches makes those again that a tournament's log lists and the host lacks, as after a
// restore. The caller has the turn to create matches.
func (h *Host) recoverMatches(m *Match) {
	t := m.running()
	if t == nil || m.isStopped() {
		return
	}
	for _, listed := range t.Programme.Pairings() {
		dir := filepath.Join(h.cfg.Dir, h.matches.folder, names.File(listed.Terms.Name))
		if hasState(dir) {
			continue
		}
		err := store.Create(dir, tournament.Recover(t.Match, listed))
		if err == nil {
			_, err = h.resume(dir, true)
		}
		if err != nil {
			t.Logger.Warn("The host has lost a match of the tournament, and cannot make it again.", "name", listed.Terms.Name, "error", err)
		} else {
			t.Logger.Warn("The host had lost a match of the tournament, and has made it again.", "name", listed.Terms.Name)
		}
	}
}
