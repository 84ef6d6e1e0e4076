package host

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/chatroom"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/base"
	"github.com/delaycast/delaycast/node/internal/host/billing"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/host/store"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/status"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// A Match is node.Match or node.Tournament. It is a session while it is awake, and otherwise little more than its head.
type Match struct {
	host  *Host
	dir   string
	terms ticket.Terms
	store *store.Store
	// tournament is the one that it is of, or nil. draw is nil unless it is one itself.
	tournament *Match
	draw       *draw
	created    int64
	// settledAt is the uptime by which its peers have shown what the host lacks of it.
	settledAt time.Duration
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

func openMatch(h *Host, dir string, recovered bool) (*Match, error) {
	m := &Match{host: h, dir: dir, waking: task.NewTurn(), writing: task.NewTurn()}
	var summary *pb.Summary
	var err error
	if m.store, summary, err = store.Open(dir, h.cfg.Machine.Now()); err != nil {
		return nil, err
	}
	if m.terms, err = checkHead(m.store.Head()); err != nil {
		return nil, fmt.Errorf("%s: %w", filepath.Join(dir, store.File), err)
	}
	if m.created = m.store.Head().CreatedUnixMs; recovered {
		m.settledAt = h.cfg.Machine.Uptime() + base.ReturnTime
	}
	if m.terms.IsTournament() {
		m.draw = &draw{matches: newRegister("match", "")}
	} else if m.terms.InTournament() {
		if m.tournament, err = h.tournamentOf(m.terms); err != nil {
			return nil, err
		}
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
	for _, v := range head.Voids {
		ok = ok && len(v.Plays) > 0 && !slices.ContainsFunc(v.Plays, func(p *pb.PlayEntry) bool { return len(p.Id) != 32 })
	}
	for _, seat := range head.Seats {
		ok = ok && len(seat.Key) == ed25519.SeedSize && names.Check(seat.Name) == nil
	}
	if !ok {
		return ticket.Terms{}, errors.New("its contents make no sense: restore it from a backup")
	}
	return ticket.DecodeTerms(head.Terms)
}

func (m *Match) secret() keys.Secret { return keys.Secret(m.store.Head().Secret) }

func (m *Match) admission() [32]byte { return m.terms.Admission(m.secret()) }

// Name returns the match's name.
func (m *Match) Name() string { return m.terms.Name }

// Dir returns the match's folder.
func (m *Match) Dir() string { return m.dir }

// Closed reports whether the organiser has closed the match.
func (m *Match) Closed() bool { return m.store.Head().ClosedUnixMs != 0 }

// Settings returns the match's settings, with the seats that it has now.
func (m *Match) Settings() ticket.Settings {
	head := m.store.Head()
	s, bill := roster.Settings(m.terms, head.Seats, roster.Active), billing.Latest(head)
	s.Title, s.BestOf = bill.GetTitle(), int(bill.GetBestOf())
	return s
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
	if _, err := m.SeatTicket(name); err != nil {
		return ticket.Ticket{}, err
	}
	if err := m.event().changeSeats(func(s *roster.Seats) error { return s.Reissue(name) }); err != nil {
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
		if m.redraw(); m.draw != nil {
			return cmp.Or(m.passOnSeats(), m.writeTickets(m.host.node.Addrs()))
		}
		return m.writeTickets(m.host.node.Addrs())
	})
}

// Close lets no new round start: in a tournament, in any of its matches.
func (m *Match) Close() (err error) {
	if m.draw != nil {
		defer m.host.admin.Take()() // so that it gets no match meanwhile
	}
	if !m.Closed() {
		err = m.use(func(s *session) error { return s.seats.Close() })
	}
	if m.redraw(); m.draw != nil {
		for _, match := range m.Matches() {
			err = cmp.Or(err, match.Close())
		}
	}
	return err
}

// Void strikes out a seat's round or, with no seat, that round of every seat that has it.
func (m *Match) Void(seat string, round int) error {
	seats := roster.Settings(m.terms, m.store.Head().Seats, func(*pb.Seat) bool { return true }).Players
	if found, ok := names.Find(strings.TrimSpace(seat), seats); ok {
		seats = []string{found}
	} else if seat != "" {
		return ticket.UnknownSeat(seat, seats)
	}
	if round < 1 || round > ticket.MaxPlays {
		return fault.Invalid("there can be no round %d: choose from 1 to %d", round, ticket.MaxPlays)
	}
	defer m.redraw()
	return m.use(func(s *session) error { return s.rounds.Void(m.terms.Channels(seats), round) })
}

// SetScore takes a score as it was typed.
func (m *Match) SetScore(typed string) error {
	score, err := ticket.ReadScore(typed)
	if err != nil {
		return err
	}
	return m.bill("score", func(b *pb.Billing) string {
		b.Score = score
		return fmt.Sprintf("The score is now %s.", cmp.Or(score, "none"))
	})
}

// SetTitle replaces the title and the best-of.
func (m *Match) SetTitle(title string, bestOf int) error {
	if err := ticket.CheckTitle(title, bestOf); err != nil {
		return err
	}
	return m.bill("title", func(b *pb.Billing) string {
		b.Title, b.BestOf = title, uint32(bestOf)
		return fmt.Sprintf("The title is now %q.", title)
	})
}

func (m *Match) bill(event string, edit func(*pb.Billing) string) error {
	defer m.redraw()
	return m.use(func(s *session) error {
		if err := billing.Change(s.Match, event, edit); err != nil {
			return err
		}
		s.Wake.Raise()
		return billing.Publish(s.Match)
	})
}

// Mute silences a caster or a member of the chat, or lets it speak again.
func (m *Match) Mute(name string, muted bool) error {
	return m.event().use(func(s *session) error { return s.chat.Mute(name, muted) })
}

// ChatRules returns the least time between a member's lines, and whether the chat is closed to newcomers.
func (m *Match) ChatRules() (slow time.Duration, closed bool) {
	_ = m.event().use(func(s *session) error { // a match that cannot be woken has said why
		slow, closed = s.Programme.ChatRules()
		return nil
	})
	return slow, closed
}

// SetChatRules changes them.
func (m *Match) SetChatRules(slow time.Duration, closed bool) error {
	return m.event().use(func(s *session) error { return s.chat.SetRules(slow, closed) })
}

// Listeners returns where the messages of both channels come, until ctx ends.
func (m *Match) Listeners(ctx context.Context) *chatroom.Listeners {
	s, done, err := m.event().wake()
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
