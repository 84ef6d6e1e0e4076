package host

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/host/roster"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// ticketRelays of a match's relays are in its tickets.
const ticketRelays = 4

// WatchTicket returns the ticket for spectators.
func (m *Match) WatchTicket() ticket.Ticket { return m.watchTicket(m.host.node.Addrs()) }

func (m *Match) watchTicket(addrs []string) ticket.Ticket {
	if m.tournament != nil {
		t := m.tournament.watchTicket(addrs)
		t.Match = m.Name()
		return t
	}
	m.mu.Lock()
	s, relays := m.session, m.relays
	m.mu.Unlock()
	if s != nil {
		relays = s.Net.Relays()
	}
	return ticket.Ticket{
		Kind: ticket.Watch, Terms: m.terms, Secret: m.secret(), Admission: m.secret().Admission(), Relays: relays[:min(len(relays), ticketRelays)],
		Host: gossip.Peer{Key: m.host.identity.Public(), Addrs: addrs, Certs: m.host.node.Certs()},
	}
}

// RelayTicket returns the ticket for relays.
func (m *Match) RelayTicket() ticket.Ticket { return m.relayTicket(m.event().WatchTicket()) }

func (m *Match) relayTicket(t ticket.Ticket) ticket.Ticket {
	t.Kind, t.Secret, t.RelayToken = ticket.Relay, [32]byte{}, roster.RelayToken(m.host.identity.Key, m.terms.Scope())
	return t
}

// SeatTicket returns the ticket of a seat or a caster.
func (m *Match) SeatTicket(name string) (ticket.Ticket, error) {
	seat, err := roster.Find(m.store.Head().Seats, name)
	if err != nil {
		return ticket.Ticket{}, err
	} else if m.tournament != nil {
		return m.tournament.SeatTicket(seat.Name)
	}
	return seatTicket(m.WatchTicket(), seat), nil
}

func seatTicket(t ticket.Ticket, seat *pb.Seat) ticket.Ticket {
	if t.Kind, t.Seat, t.SeatKey = ticket.Player, seat.Name, ed25519.NewKeyFromSeed(seat.Key); seat.Caster {
		t.Kind = ticket.Caster
	}
	return t
}

// Tickets returns those of the seats and the casters, the relays' and, last, the watch ticket.
func (m *Match) Tickets() []ticket.Ticket {
	if m.tournament == nil {
		return m.ticketsWith(m.WatchTicket())
	}
	players := m.Settings().Players
	tickets := slices.DeleteFunc(m.tournament.Tickets(), func(t ticket.Ticket) bool {
		return t.Kind == ticket.Watch || t.Kind == ticket.Player && !slices.Contains(players, t.Seat)
	})
	return append(tickets, m.WatchTicket())
}

func (m *Match) ticketsWith(watch ticket.Ticket) (tickets []ticket.Ticket) {
	if m.tournament != nil { // that has the others
		return []ticket.Ticket{watch}
	}
	for _, seat := range m.store.Head().Seats {
		if roster.Active(seat) {
			tickets = append(tickets, seatTicket(watch, seat))
		}
	}
	return append(tickets, m.relayTicket(watch), watch)
}

// TicketFile returns the file in which the host keeps one of the match's tickets.
func (m *Match) TicketFile(t ticket.Ticket) string {
	if m.tournament != nil && t.Kind != ticket.Watch {
		return m.tournament.TicketFile(t)
	} else if t.Kind.Named() {
		return filepath.Join(m.dir, string(t.Kind)+"s", names.File(t.Seat)+".ticket")
	}
	return filepath.Join(m.dir, string(t.Kind)+".ticket")
}

func (m *Match) isWritten(t ticket.Ticket) bool {
	old, err := os.ReadFile(m.TicketFile(t))
	return err == nil && string(old) == t.String()+"\n"
}

// writeTickets writes the watch ticket last, so that a script can wait for that one.
func (m *Match) writeTickets(addrs []string) error {
	defer m.writing.Take()()
	if m.isStopped() { // the folder may have been deleted
		return fault.ErrClosed
	}
	for _, seat := range m.store.Head().Seats {
		if roster.Active(seat) || m.tournament != nil {
			continue
		}
		if err := os.Remove(m.TicketFile(seatTicket(ticket.Ticket{}, seat))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m.host.cfg.DiskError(err)
		}
	}
	for _, t := range m.ticketsWith(m.watchTicket(addrs)) {
		if m.isWritten(t) {
			continue
		}
		if err := disk.WriteSecret(m.TicketFile(t), []byte(t.String()+"\n")); err != nil {
			return m.host.cfg.DiskError(err)
		}
	}
	return nil
}

// writeTickets takes the watch ticket of a match that sleeps to speak for the others.
func (h *Host) writeTickets(addrs []string) (err error) {
	for _, m := range h.all() {
		if m.isAwake() || !m.isWritten(m.watchTicket(addrs)) {
			err = cmp.Or(err, m.writeTickets(addrs))
		}
	}
	return err
}

// followAddrs keeps the ticket files true when the host's addresses change.
func (h *Host) followAddrs(ctx context.Context, written []string) {
	for task.Pause(ctx, upkeepEvery, nil) {
		if now := h.node.Addrs(); lane.Moved(written, now) && h.writeTickets(now) == nil {
			written = now
		}
	}
}
