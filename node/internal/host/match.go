package host

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Match is node.Match. It is a session while it is awake, and otherwise little more than its head.
type Match struct {
	host  *Host
	dir   string
	terms ticket.Terms
	store *store.Store
	// waking is the turn to start or stop the session, and writing that to write the tickets.
	waking, writing task.Turn

	mu      sync.Mutex
	session *session // nil while it sleeps
	users   int      // those that keep it awake
	stopped bool
	failure error // why it could not be woken
	// While it sleeps, these are what it had then. The status is read when it is first asked for.
	relays []gossip.Peer
	status *status.Match
}

func openMatch(h *Host, dir string) (*Match, error) {
	m := &Match{host: h, dir: dir, waking: task.NewTurn(), writing: task.NewTurn()}
	var summary *pb.Summary
	var err error
	if m.store, summary, err = store.Open(dir, h.cfg.Machine.Now()); err != nil {
		return nil, err
	}
	if m.terms, err = checkHead(m.store.Head()); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, store.File), err)
	}
	last, err := ticket.Parse(summary.GetWatchTicket())
	if err != nil { // it was not asleep
		return m, m.start(true)
	}
	m.relays = last.Relays
	m.awaitCallers()
	return m, nil
}

func checkHead(head *pb.MatchState) (ticket.Terms, error) {
	ok := len(head.Secret) == len(keys.Secret{})
	for _, seat := range head.Seats {
		ok = ok && len(seat.Key) == ed25519.SeedSize && names.Check(seat.Name) == nil
	}
	if !ok {
		return ticket.Terms{}, errors.New("its contents make no sense: restore it from a backup")
	}
	return ticket.DecodeTerms(head.Terms)
}

func (m *Match) secret() keys.Secret { return keys.Secret(m.store.Head().Secret) }

// Name returns the match's name.
func (m *Match) Name() string { return m.terms.Name }

// Dir returns the match's folder.
func (m *Match) Dir() string { return m.dir }

// Closed reports whether the organiser has closed the match.
func (m *Match) Closed() bool { return m.store.Head().ClosedUnixMs != 0 }

// Settings returns the match's settings, with the seats that it has now.
func (m *Match) Settings() ticket.Settings {
	return roster.Settings(m.terms, m.store.Head().Seats, roster.Active)
}

func (m *Match) firstSettings() ticket.Settings {
	return roster.Settings(m.terms, m.store.Head().Seats, func(seat *pb.Seat) bool { return !seat.Added })
}

// AddSeat gives the match another seat or caster, and returns its ticket.
func (m *Match) AddSeat(name string, caster bool) (ticket.Ticket, error) {
	if err := m.changeSeats(func(s *roster.Seats) error { return s.Add(name, caster) }); err != nil {
		return ticket.Ticket{}, err
	}
	return m.SeatTicket(name)
}

// RemoveSeat withdraws the ticket of a seat or a caster.
func (m *Match) RemoveSeat(name string) error {
	return m.changeSeats(func(s *roster.Seats) error { return s.Remove(name) })
}

// ReissueSeat returns a new ticket for a seat or a caster, and withdraws the old one.
func (m *Match) ReissueSeat(name string) (ticket.Ticket, error) {
	if err := m.changeSeats(func(s *roster.Seats) error { return s.Reissue(name) }); err != nil {
		return ticket.Ticket{}, err
	}
	return m.SeatTicket(name)
}

func (m *Match) changeSeats(change func(*roster.Seats) error) error {
	return m.use(func(s *session) error {
		if err := change(s.seats); err != nil {
			return err
		}
		s.joinSwarms()
		return m.writeTickets(m.host.node.Addrs())
	})
}

// Mute silences a caster or a member of the chat, or lets it speak again.
func (m *Match) Mute(name string, muted bool) error {
	return m.use(func(s *session) error { return s.chat.Mute(name, muted) })
}

// Listeners returns where the messages of both channels come, until ctx ends.
func (m *Match) Listeners(ctx context.Context) *chatroom.Listeners {
	s, done, err := m.wake()
	if err != nil {
		nobody := chatroom.NewListeners(time.Now)
		nobody.Close()
		return nobody
	}
	context.AfterFunc(ctx, done)
	return s.chat.Listeners
}

// Events returns the match's events with numbers above after.
func (m *Match) Events(after uint64) []status.Event {
	found := []status.Event{}
	_ = m.use(func(s *session) error { // a match that cannot be woken has said why
		found, _ = s.Events.After(after)
		return nil
	})
	return found
}

// WaitEvents is [Match.Events] once there are any.
func (m *Match) WaitEvents(ctx context.Context, after uint64) (found []status.Event, err error) {
	err = m.use(func(s *session) error {
		for {
			var grew <-chan struct{}
			if found, grew = s.Events.After(after); len(found) > 0 {
				return nil
			}
			select {
			case <-grew:
			case <-ctx.Done():
				return ctx.Err()
			case <-s.Tasks.Context().Done():
				return fault.ErrClosed
			}
		}
	})
	return found, err
}

// Is returns an error that lists the differences, unless s would create this match.
func (m *Match) Is(s ticket.Settings) error {
	fresh, err := ticket.NewTerms(m.Name(), s)
	if err != nil {
		return err
	}
	asked, has := fresh.Settings(), m.Settings()
	asked.Players, asked.Casters, asked.HoldPauses, asked.CountPauses = s.Players, s.Casters, s.HoldPauses, s.CountPauses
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
		{"casters " + strings.Join(has.Casters, ","), len(s.Casters) == 0 && len(has.Casters) > 0 && len(first.Casters) > 0},
		{"the same game for all seats", has.SameGame && !asked.SameGame && has.Game == asked.Game},
		{"a shield", has.Shield && !asked.Shield},
		{"direct connections", has.Direct && !asked.Direct},
	} {
		if extra.has {
			found = append(found, extra.words)
		}
	}
	if len(found) > 0 {
		return fault.Invalid("the match %q exists with %s: ask for it with its own settings, or give the new match another name",
			m.Name(), strings.Join(found, " and "))
	}
	return nil
}
