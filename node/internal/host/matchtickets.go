package host

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/fault"
	"github.com/delaycast/delaycast/node/internal/lane"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// WatchTicket returns the ticket for spectators.
func (m *Match) WatchTicket() ticket.Ticket {
	relays := m.net.Relays()
	return ticket.Ticket{
		Kind: ticket.Watch, Terms: m.terms, Secret: m.secret, Admission: m.secret.Admission(), Relays: relays[:min(len(relays), ticketRelays)],
		Host: gossip.Peer{Key: m.host.Public(), Addrs: m.host.node.Addrs()},
	}
}

// SeatTicket returns the ticket of a seat or a caster.
func (m *Match) SeatTicket(name string) (ticket.Ticket, error) {
	seats := m.allSeats()
	i, err := activeSeat(seats, name)
	if err != nil {
		return ticket.Ticket{}, err
	}
	return seatTicket(m.WatchTicket(), seats[i]), nil
}

func seatTicket(t ticket.Ticket, seat *pb.Seat) ticket.Ticket {
	if t.Kind, t.Seat, t.SeatKey = ticket.Player, seat.Name, ed25519.NewKeyFromSeed(seat.Key); seat.Caster {
		t.Kind = ticket.Caster
	}
	return t
}

// Tickets returns those of the seats and the casters, the relays' and, last, the
// watch ticket.
func (m *Match) Tickets() []ticket.Ticket {
	var tickets []ticket.Ticket
	watch := m.WatchTicket()
	for _, seat := range m.allSeats() {
		if !seat.Removed {
			tickets = append(tickets, seatTicket(watch, seat))
		}
	}
	return append(tickets, m.RelayTicket(), watch)
}

// TicketFile returns the file in which the host keeps one of the match's tickets.
func (m *Match) TicketFile(t ticket.Ticket) string {
	if t.Kind.Named() {
		return filepath.Join(m.dir, string(t.Kind)+"s", names.File(t.Seat)+".ticket")
	}
	return filepath.Join(m.dir, string(t.Kind)+".ticket")
}

// writeTickets writes the watch ticket last, so that a script can wait for that one.
func (m *Match) writeTickets() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.tasks.Context().Err() != nil { // the folder may have been deleted
		return fault.ErrClosed
	}
	for _, seat := range m.allSeats() {
		if !seat.Removed {
			continue
		}
		if err := os.Remove(m.TicketFile(seatTicket(ticket.Ticket{}, seat))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m.host.cfg.DiskError(err)
		}
	}
	for _, t := range m.Tickets() {
		path, text := m.TicketFile(t), []byte(t.String()+"\n")
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			continue
		}
		if err := disk.WriteSecret(path, text); err != nil {
			return m.host.cfg.DiskError(err)
		}
	}
	return nil
}

// followAddresses keeps the ticket files true when the host's addresses change.
func (m *Match) followAddresses(ctx context.Context) {
	for written := m.host.node.Addrs(); task.Pause(ctx, sampleEvery, nil); {
		if now := m.host.node.Addrs(); lane.Moved(written, now) && m.writeTickets() == nil {
			written = now
		}
	}
}
