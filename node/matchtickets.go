package node

import (
	"bytes"
	"context"
	"crypto/ed25519"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	ma "github.com/multiformats/go-multiaddr"
	manet "github.com/multiformats/go-multiaddr/net"

	"github.com/delaycast/delaycast/blocks/disk"
	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/gossip/task"
	"github.com/delaycast/delaycast/node/internal/names"
	"github.com/delaycast/delaycast/node/internal/pb"
)

// WatchTicket returns the ticket for spectators.
func (m *Match) WatchTicket() Ticket {
	relays := m.net.Relays()
	return Ticket{
		kind: WatchTicket, terms: m.terms, secret: m.secret, admission: m.secret.Admission(), relays: relays[:min(len(relays), ticketRelays)],
		host: gossip.Peer{Key: m.host.public(), Addrs: m.host.node.Addrs()},
	}
}

// SeatTicket returns the ticket of a seat or a caster.
func (m *Match) SeatTicket(name string) (Ticket, error) {
	seats := m.allSeats()
	i, err := activeSeat(seats, name)
	if err != nil {
		return Ticket{}, err
	}
	return seatTicket(m.WatchTicket(), seats[i]), nil
}

func seatTicket(t Ticket, seat *pb.Seat) Ticket {
	if t.kind, t.seat, t.seatKey = PlayerTicket, seat.Name, ed25519.NewKeyFromSeed(seat.Key); seat.Caster {
		t.kind = CasterTicket
	}
	return t
}

// Tickets returns those of the seats and the casters, the relays' and, last, the
// watch ticket.
func (m *Match) Tickets() []Ticket {
	var tickets []Ticket
	watch := m.WatchTicket()
	for _, seat := range m.allSeats() {
		if !seat.Removed {
			tickets = append(tickets, seatTicket(watch, seat))
		}
	}
	return append(tickets, m.RelayTicket(), watch)
}

// TicketFile returns the file in which the host keeps one of the match's tickets.
func (m *Match) TicketFile(t Ticket) string {
	if t.kind.named() {
		return filepath.Join(m.dir, string(t.kind)+"s", names.File(t.seat)+".ticket")
	}
	return filepath.Join(m.dir, string(t.kind)+".ticket")
}

// writeTickets writes the watch ticket last, so that a script can wait for that one.
func (m *Match) writeTickets() error {
	m.writing.Lock()
	defer m.writing.Unlock()
	if m.tasks.Context().Err() != nil { // the folder may have been deleted
		return errClosed
	}
	for _, seat := range m.allSeats() {
		if !seat.Removed {
			continue
		}
		if err := os.Remove(m.TicketFile(seatTicket(Ticket{}, seat))); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return m.host.cfg.diskError(err)
		}
	}
	for _, t := range m.Tickets() {
		path, text := m.TicketFile(t), []byte(t.String()+"\n")
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			continue
		}
		if err := disk.WriteSecret(path, text); err != nil {
			return m.host.cfg.diskError(err)
		}
	}
	return nil
}

// followAddresses keeps the ticket files true when the host's addresses change.
func (m *Match) followAddresses(ctx context.Context) {
	for written := m.host.node.Addrs(); task.Pause(ctx, sampleEvery, nil); {
		if now := m.host.node.Addrs(); moved(written, now) && m.writeTickets() == nil {
			written = now
		}
	}
}

// moved reports whether a node has new addresses to give out. With the network down it has
// none but loopback, and the old ones are the best guess.
func moved(old, now []string) bool {
	return !slices.Equal(old, now) && slices.ContainsFunc(now, func(text string) bool {
		a, err := ma.NewMultiaddr(text)
		return err == nil && !manet.IsIPLoopback(a)
	})
}
