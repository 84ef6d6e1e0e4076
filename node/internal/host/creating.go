package host

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/node/internal/assets"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// lostFolder holds what is left of matches whose state was lost.
const lostFolder = "lost"

// OpenMatch creates a match, or returns the one of that name if it has the given settings.
func (h *Host) OpenMatch(name string, s ticket.Settings) (*Match, error) {
	return h.open(h.matches, name, s)
}

// OpenTournament is [Host.OpenMatch] for a tournament.
func (h *Host) OpenTournament(name string, s ticket.Settings) (*Match, error) {
	if s.Tournament != "" {
		return nil, fault.Invalid("a tournament cannot be part of another: leave that out")
	}
	return h.open(h.tournaments, name, s)
}

func (h *Host) open(r *register, name string, s ticket.Settings) (*Match, error) {
	if err := cmp.Or(s.Check(name), assets.Check(s.Assets)); err != nil {
		return nil, err
	}
	defer h.admin.Take()()
	if h.tasks.Context().Err() != nil {
		return nil, fault.ErrClosed
	}
	m := r.find(name)
	if m == nil {
		if len(s.Assets) > 0 {
			h.stocking.Store(&name)
			defer h.stocking.Store(nil)
		}
		var err error
		if m, err = h.create(r, name, s); err != nil {
			return nil, err
		}
	}
	if err := m.checkTournament(s); err != nil {
		return nil, err
	}
	if m.tournament != nil { // its casters are the tournament's, and so is its spelling of the players
		s.Casters, s.Players = nil, m.spell(s.Players)
	}
	if found := m.Settings().Differences(s, m.firstSettings()); len(found) > 0 {
		return nil, m.existsWith(found, "resume it")
	}
	if len(s.Assets) > 0 {
		if err := m.use(func(running *session) error { return running.openAssets(s.Assets) }); err != nil {
			return nil, err
		}
	}
	if s.Public && !m.Public() {
		if err := m.makePublic(); err != nil {
			return nil, err
		}
	}
	return m, m.writeTickets(h.node.Addrs())
}

// checkTournament refuses settings that ask for a match of this name in another tournament.
func (m *Match) checkTournament(s ticket.Settings) error {
	switch t := m.tournament; {
	case s.Tournament == "" || m.terms.IsTournament() || t != nil && names.Same(s.Tournament, t.Name()):
		return nil
	case t == nil:
		return fault.Invalid("the host has a match %q that stands alone, and no two share a name: give the new one another", m.Name())
	default:
		return fault.Invalid("the tournament %q has a match %q, and no two on a host share a name: give the new one another, and a title if you like", t.Name(), m.Name())
	}
}

func (m *Match) existsWith(differences []string, remedy string) error {
	return fault.Invalid("the %s %q exists with %s: %s with its own settings, or give the new %[1]s another name",
		m.terms.Noun(), m.Name(), strings.Join(differences, " and "), remedy)
}

func (h *Host) create(r *register, name string, s ticket.Settings) (*Match, error) {
	dir := filepath.Join(h.cfg.Dir, r.folder, names.File(name))
	// A state that could not be resumed is tried again, never overwritten.
	if hasState(dir) {
		return h.resume(dir, false)
	}
	head, err := h.newHead(r, name, s)
	if err != nil {
		return nil, err
	}
	if head.CreatedUnixMs = h.cfg.Machine.Now().UnixMilli(); s.Title != "" || s.BestOf != 0 {
		head.Billings = []*pb.BillingChange{{Billing: &pb.Billing{Title: s.Title, BestOf: uint32(s.BestOf)}}}
	}
	if older := r.all(); len(older) > 0 { // the newest match must be so by any clock
		head.CreatedUnixMs = max(head.CreatedUnixMs, min(older[len(older)-1].created+1, head.CreatedUnixMs+time.Second.Milliseconds()))
	}
	if err = h.rescue(dir); err == nil {
		err = store.Create(dir, head)
	}
	if err != nil {
		return nil, h.cfg.DiskError(err)
	}
	return h.resume(dir, false)
}

func hasState(dir string) bool {
	_, err := os.Stat(filepath.Join(dir, store.File))
	return !errors.Is(err, fs.ErrNotExist)
}

func (h *Host) newHead(r *register, name string, s ticket.Settings) (*pb.MatchState, error) {
	if s.Tournament != "" {
		t, err := h.Tournament(s.Tournament)
		if err != nil {
			return nil, err
		}
		return t.newMatch(name, s)
	}
	newTerms := ticket.NewTerms
	if r == h.tournaments {
		newTerms = ticket.NewTournament
	}
	terms, err := newTerms(name, s)
	head := &pb.MatchState{Terms: terms.Encode(), Secret: ticket.NewSecret(), Public: s.Public, Awaits: h.unaired(everywhere)}
	for i, name := range slices.Concat(s.Players, s.Casters) {
		head.Seats = append(head.Seats, &pb.Seat{Name: name, Key: ticket.NewSecret(), Caster: i >= len(s.Players)})
	}
	return head, err
}

// rescue moves aside what is left of a match whose state is lost, so that a new match of
// its name overwrites no archive and hands out no stale ticket.
func (h *Host) rescue(dir string) error {
	left, _ := os.ReadDir(dir) // it is usually not there
	if !slices.ContainsFunc(left, func(e fs.DirEntry) bool { return !strings.HasPrefix(e.Name(), ".") }) {
		return nil
	}
	to, err := disk.MoveAsideInto(dir, filepath.Join(h.cfg.Dir, lostFolder))
	if err == nil {
		h.cfg.Logger.Warn("An earlier match of this name has lost its state, so this is a new one, with new tickets. What was left of the old one is kept.", "folder", to)
	}
	return err
}

// resume opens the match or the tournament in a folder. One that is recovered has peers who know more of it.
func (h *Host) resume(dir string, recovered bool) (*Match, error) {
	m, err := openMatch(h, dir, recovered)
	if err != nil {
		return nil, err
	}
	if h.registerOf(m).add(m); m.tournament != nil {
		m.tournament.draw.matches.add(m)
		m.redraw()
	}
	return m, nil
}

// Is returns an error that lists the differences, unless s would create this match.
func (m *Match) Is(s ticket.Settings) error {
	if err := m.checkTournament(s); err != nil {
		return err
	}
	newTerms := ticket.NewTerms
	if m.terms.IsTournament() {
		newTerms = ticket.NewTournament
	} else if t := m.tournament; t != nil && names.Same(s.Tournament, t.Name()) {
		newTerms, s.Casters, s.Players = t.terms.NewMatch, m.Settings().Casters, m.spell(s.Players)
	}
	fresh, err := newTerms(m.Name(), s)
	if err != nil {
		return err
	}
	asked, has := fresh.Settings(), m.Settings()
	asked.Players, asked.Casters, asked.HoldPauses, asked.CountPauses, asked.Tournament = s.Players, s.Casters, s.HoldPauses, s.CountPauses, s.Tournament
	first := m.firstSettings()
	// What follows from another setting is no difference of its own.
	if s.Lead == 0 && asked.Delay != has.Delay {
		asked.Lead = 0
	}
	if s.CasterDelay == 0 && asked.Delay != has.Delay {
		asked.CasterDelay = 0
	}
	found := has.Differences(asked, first)
	for _, extra := range []struct {
		words string
		has   bool
	}{
		{"the tournament " + has.Tournament, s.Tournament == "" && has.Tournament != ""},
		{"casters " + strings.Join(has.Casters, ","), len(s.Casters) == 0 && len(has.Casters) > 0 && len(first.Casters) > 0},
		{"the same game for all seats", has.SameGame && !asked.SameGame && has.Game == asked.Game},
		{"a shield", has.Shield && !asked.Shield},
		{"direct connections", has.Direct && !asked.Direct},
		{fmt.Sprintf("the title %q", has.Title), s.Title != "" && s.Title != has.Title},
		{fmt.Sprint("a best of ", has.BestOf), s.BestOf != 0 && s.BestOf != has.BestOf},
	} {
		if extra.has {
			found = append(found, extra.words)
		}
	}
	if len(found) > 0 {
		return m.existsWith(found, "ask for it")
	}
	return nil
}

// spell returns names as the match's seats have them.
func (m *Match) spell(typed []string) (spelt []string) {
	seats := m.store.Head().Seats
	for _, name := range typed {
		if i := slices.IndexFunc(seats, func(s *pb.Seat) bool { return names.Same(s.Name, name) }); i >= 0 {
			name = seats[i].Name
		}
		spelt = append(spelt, name)
	}
	return spelt
}
