package tickettest

import (
	"bytes"
	"crypto/ed25519"
	"time"

	"github.com/delaycast/delaycast/gossip"
	"github.com/delaycast/delaycast/keys"
	"github.com/delaycast/delaycast/node/internal/ticket"
)

// What every ticket here is made of.
var (
	SeatKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{4}, 32))
	HostKey = ed25519.NewKeyFromSeed(bytes.Repeat([]byte{5}, 32))
	Terms   = ticket.Terms{ID: [16]byte{6}, Name: "Grand final", Delay: 3 * time.Minute, Lead: 30 * time.Second, Interval: 10 * time.Second, Grace: time.Minute, Game: ticket.RawGame}
)

// Ticket returns the same ticket of a kind each time.
func Ticket(kind ticket.Kind) ticket.Ticket {
	t := ticket.Ticket{Kind: kind, Terms: Terms, Secret: keys.Secret{3}, Admission: keys.Secret{3}.Admission(), Host: gossip.Peer{
		Key: ed25519.PublicKey(HostKey[ed25519.SeedSize:]), Addrs: []string{"/ip4/127.0.0.1/udp/7347/quic-v1", "/ip6/::1/tcp/7347"},
	}}
	if kind == ticket.Relay {
		t.Secret, t.RelayToken, t.Relays = keys.Secret{}, []byte("token"), []gossip.Peer{t.Host}
	}
	if kind == ticket.Player {
		t.Seat, t.SeatKey = "[AB]c 火", SeatKey
	}
	return t
}

// OfTournament returns such a ticket of a tournament.
func OfTournament(kind ticket.Kind) ticket.Ticket {
	t := Ticket(kind)
	t.Terms.TournamentID, t.Terms.Tournament = t.Terms.ID, t.Terms.Name
	return t
}
